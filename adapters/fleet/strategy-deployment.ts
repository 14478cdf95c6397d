// Strategy `deployment`: makes the agent of one cluster run Helm again for one BundleDeployment.
import { describeCommand, type Request, type Step } from '../../src/adapter.ts';
import { type Deployment, type FleetMemo, outcomeOf, underWay, waitFor } from './outcome.ts';

export function resetStep(
  deployment: Deployment,
  { memo, written, overdue }: Request<FleetMemo>,
): Step<FleetMemo> {
  const { state } = deployment;
  // It is cleared only while applied, so any of these shows that the write is there.
  if (memo.reset === 'sending' && (written || state.unapplied || state.release !== memo.release)) {
    return { action: 'progress', memo: { ...memo, reset: 'sent' } };
  }
  const outcome = outcomeOf(deployment, memo);
  if (overdue && memo.reset === 'sent' && state.unapplied && !state.gate && !state.failure)
    return notTakenUp(deployment);
  if (outcome) return outcome;
  if (state.gate) return waitFor(state.gate);
  // A cleared deployment counts as unavailable, which would let it jump a held rollout.
  if (state.staged) return waitFor('RolloutHeld');
  if (state.unapplied) return awaitRun(deployment, memo);
  if (!state.hasSyncGeneration) return prepare(deployment);
  return {
    action: 'write',
    target: deployment,
    subresource: 'status',
    patch: { status: { appliedDeploymentID: null, ...wakeAgent(deployment) } },
    summary: 'Asked the Fleet agent to redeploy this BundleDeployment alone',
    memo: { id: state.id, release: state.release, wasReady: memo.wasReady, reset: 'sending' },
  };
}

function notTakenUp(deployment: Deployment): Step<FleetMemo> {
  const message = `The Fleet agent has not finished this redeploy within --confirm-timeout; a late outcome still counts. If the agent is running and does not take it up, set gitops-resync.io/fleet-strategy: owner. See: ${describeCommand(deployment)}`;
  return { action: 'failed', reason: 'NotTakenUp', message };
}

/** After a failed deploy the field is unset. It is set first, so that the clear can unset it: see `wakeAgent`. */
function prepare(deployment: Deployment): Step<FleetMemo> {
  return {
    action: 'write',
    target: deployment,
    subresource: 'status',
    patch: { status: wakeAgent(deployment) },
    summary: 'Prepared the Fleet agent for a redeploy',
    followUp: true,
  };
}

/** A run that is under way may have read the old content, and would overwrite the clear. */
function awaitRun(deployment: Deployment, memo: FleetMemo): Step<FleetMemo> {
  const { failure } = deployment.state;
  if (!failure || failure === 'final') {
    return {
      action: 'wait',
      reason: 'DeployUnderWay',
      message: 'The Fleet agent has not finished an earlier deploy.',
    };
  }
  if (memo.nudged || failure === 'dependency') return underWay(deployment, memo);
  return {
    action: 'write',
    target: deployment,
    subresource: 'status',
    patch: { status: wakeAgent(deployment) },
    summary: 'Woke the Fleet agent, which was backing off from a failed deploy',
    memo: { ...memo, nudged: true },
  };
}

/**
 * The agent ignores status changes, except to this field. While it is set, though, every write
 * wakes the agent, and one that lands in mid-deploy can cost a second Helm revision: so unset it.
 */
function wakeAgent({ state }: Deployment) {
  return { syncGeneration: state.hasSyncGeneration ? null : -1 };
}
