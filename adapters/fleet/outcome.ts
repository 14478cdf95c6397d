import {
  describeCommand,
  type Health,
  type Progress,
  type Resource,
  type Step,
  type Stop,
  type Wait,
} from '../../src/adapter.ts';
import type { DeploymentState } from './state.ts';

export type Deployment = Resource<DeploymentState>;

/** The BundleDeployment as it was just after the sources were read. Any other `id` means a later Helm run. */
export interface FleetMemo {
  id: string;
  release: string;
  /** The failure that it showed then, which says nothing about the new content. */
  failedAt?: string;
  /** It was retrying values that cannot render, so a success must have read the new ones. */
  healing?: boolean;
  /** Our own trigger: `sending` before the write, `sent` once it is known to be there. */
  reset?: 'sending' | 'sent';
  nudged?: boolean;
  bumped?: boolean;
  /** The number that we are writing, and the one that was seen on its way here. */
  raising?: number;
  awaited?: number;
  /** Under strategy `auto`: it is redeployed by itself, whatever its siblings do from now on. */
  alone?: boolean;
  /** Its workloads were ready before the change. Records of the first release do not say. */
  wasReady?: boolean;
}

export function note({ state }: Deployment, previous: FleetMemo | undefined): FleetMemo {
  // After a second change, a run that succeeds may have read the first.
  const healing =
    state.unapplied && state.failure === 'values' && state.failureIsCurrent && !previous?.healing;
  // A correction must make good what the change before it broke.
  const wasReady = state.ready || previous?.wasReady === true;
  return {
    id: state.id,
    release: state.release,
    failedAt: state.failedAt,
    healing: healing || undefined,
    wasReady,
  };
}

export function mayHaveRead({ state }: Deployment, memo: FleetMemo): boolean {
  return state.id !== memo.id || state.release !== memo.release || (state.unapplied && !state.gate);
}

export function health({ state: { failure, unapplied, monitored, ready } }: Deployment): Health {
  if (failure && failure !== 'dependency') return 'unhealthy';
  if (unapplied || !monitored) return 'progressing';
  return ready ? 'healthy' : 'unhealthy';
}

const GATES = {
  Paused: 'It is paused. The change is delivered when it is resumed.',
  OffSchedule: "Its cluster's Schedule is closed. The change is delivered when it opens.",
  WaitingForValues: 'Fleet waits for its own options Secret. The change is delivered after that.',
  RolloutHeld: 'A rollout has not reached this cluster yet. It will read the new content when it does.',
  DependencyNotReady: 'It waits for a Bundle that it depends on.',
};

export function waitFor(reason: keyof typeof GATES): Wait {
  return { action: 'wait', indefinite: true, reason, message: GATES[reason] };
}

/** How the Helm run that follows the change stands. Undefined while nothing has caused one. */
export function outcomeOf(deployment: Deployment, memo: FleetMemo): Step<FleetMemo> | undefined {
  const { state } = deployment;
  const caused = state.id !== memo.id || memo.reset === 'sent';
  if (state.unapplied) return caused ? underWay(deployment, memo) : undefined;
  if (!caused && !memo.healing) return undefined;
  if (state.failure) return failureOf(deployment);
  // Equal IDs prove nothing: the ID may have been put back before the agent looked.
  if (!state.release || state.release === memo.release) return undefined;
  return readinessOf(deployment, memo);
}

function readinessOf(deployment: Deployment, { wasReady }: FleetMemo): Step<FleetMemo> {
  const { release, ready, monitored } = deployment.state;
  const deployed = `Fleet deployed Helm release ${release}`;
  const done = { action: 'done', reason: 'Deployed', revision: release.split(':').at(-1) } as const;
  if (ready && monitored) return { ...done, message: `${deployed}, and it is ready.` };
  if (wasReady)
    return { action: 'progress', reason: 'NotReady', message: `${deployed}, but it is not ready again yet.` };
  const why = wasReady === false ? 'It was not ready before the change, so readiness is' : 'Readiness was';
  return { ...done, message: `${deployed}. ${why} not waited for.` };
}

export function underWay(deployment: Deployment, memo: FleetMemo): Step<FleetMemo> {
  const { gate, failure, failedAt } = deployment.state;
  if (gate) return waitFor(gate);
  if (failure === 'dependency') return waitFor('DependencyNotReady');
  if (failure === 'values' || failure === 'retried') {
    if (failedAt !== memo.failedAt) return failureOf(deployment);
    const message = `Fleet is retrying, and still shows its failure from before the change. See: ${describeCommand(deployment)}`;
    return { action: 'progress', reason: 'StillRetrying', message };
  }
  return agentHasIt(memo);
}

export function agentHasIt(memo: FleetMemo): Progress<FleetMemo> {
  if (memo.bumped || memo.reset) return { action: 'progress' };
  return {
    action: 'progress',
    reason: 'Redeploying',
    message: 'Fleet is redeploying it, and reads the new content as it does.',
  };
}

function failureOf(deployment: Deployment): Stop {
  const final = deployment.state.failure === 'final';
  const verdict = final
    ? 'Installed=False, and does not try again until a source changes'
    : 'Deployed=False, and keeps trying';
  const message = `Fleet reports ${verdict}. See: ${describeCommand(deployment)}`;
  return { action: 'failed', reason: final ? 'InstallFailed' : 'DeployFailed', message };
}
