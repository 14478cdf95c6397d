// Strategy `owner`: raises `forceSyncGeneration`, unless a raise that will cover this deployment is on its way.
import {
  type Explanation,
  type Forecast,
  nameOf,
  type Request,
  type Step,
  type View,
} from '../../src/adapter.ts';
import { commitWarning, countBystanders, orphaned, USE_AUTO, whyBlocked } from './guards.ts';
import { reachOf } from './lineage.ts';
import { type Deployment, type FleetMemo, outcomeOf, waitFor } from './outcome.ts';
import { awaitSiblings, isDue, jobHasWork, raise, raiseFor } from './raise.ts';
import { isMasked, peerOf, reachedByRaise, type Situation } from './situation.ts';

export function ownerStep(
  deployment: Deployment,
  situation: Situation | undefined,
  request: Request<FleetMemo>,
  view: View,
): Step<FleetMemo> {
  const { state } = deployment;
  const outcome = outcomeOf(deployment, request.memo);
  if (outcome) return outcome;
  if (!situation) return { action: 'blocked', ...orphaned(deployment, view) };
  if (state.gate ?? situation.top.state.paused) return waitFor(state.gate ?? 'Paused');
  if (state.staged) return waitFor('RolloutHeld');
  // The cache may show the Bundle's new number before this deployment's.
  if (isMasked(state, situation.bundle.state) && !request.isLive(deployment))
    return { action: 'read', kind: deployment.type, namespace: deployment.namespace, name: deployment.name };
  const earlier = raiseFor(situation, request);
  if (earlier.type === 'on-its-way') return earlier.step;
  if (earlier.type === 'reverted') return reverted(situation, request.memo, earlier.number);
  return raiseIfAllowed(situation, request, earlier.type === 'lost' ? earlier.why : undefined);
}

export function ownerForecast(
  deployment: Deployment,
  situation: Situation | undefined,
  view: View,
): Forecast {
  if (!situation) return { ...orphaned(deployment, view), blocked: true };
  const { top } = situation;
  const blocked = whyBlocked(situation);
  if (blocked) return { ...blocked, blocked: true, target: top };
  const warning = commitWarning(situation);
  return {
    reason: 'Raise',
    message: `Strategy owner raises forceSyncGeneration of ${nameOf(top)}.`,
    target: top,
    reach: reachOf(situation),
    warning: warning && { ...warning, message: `${warning.message}.` },
  };
}

function raiseIfAllowed(
  situation: Situation,
  request: Request<FleetMemo>,
  retrying?: Explanation,
): Step<FleetMemo> {
  const { repo } = situation;
  const blocked = whyBlocked(situation);
  if (blocked) return { action: 'blocked', ...blocked };
  if (repo && !repo.state.jobFailed && !request.overdue && jobHasWork(situation)) {
    const message = `The Job of ${nameOf(repo)} is running, and a resync would kill it.`;
    return { action: 'wait', reason: 'JobRunning', message };
  }
  const { lastDueAt, idleClusters } = surveySiblings(situation);
  const until = Math.min(lastDueAt, request.dueBy);
  if (!request.started && !isDue(until, situation)) return awaitSiblings(situation, until);
  return { ...raise(situation, request.memo, sideEffectsOf(situation, idleClusters)), retrying };
}

function surveySiblings(situation: Situation): { lastDueAt: number; idleClusters: number } {
  let lastDueAt = 0;
  const changed = new Map<string, boolean>();
  for (const sibling of reachedByRaise(situation)) {
    const { namespace } = sibling.deployment;
    const { request } = peerOf(sibling, situation);
    const dueAt = request?.dueAt ?? 0;
    if (dueAt <= situation.change.dueBy) lastDueAt = Math.max(lastDueAt, dueAt);
    changed.set(namespace, Boolean(changed.get(namespace) || request));
  }
  changed.delete(situation.deployment.namespace);
  return { lastDueAt, idleClusters: [...changed.values()].filter((has) => !has).length };
}

function sideEffectsOf(situation: Situation, idleClusters: number): string {
  const bystanders = countBystanders(situation);
  const others = [
    bystanders > 0 &&
      `${bystanders === 1 ? '1 Bundle that does' : `${bystanders} Bundles that do`} not read the source`,
    idleClusters > 0 &&
      `${idleClusters === 1 ? '1 cluster that has' : `${idleClusters} clusters that have`} no change`,
  ].filter(Boolean);
  const reach = others.length > 0 ? `, which also redeploys ${others.join(' and ')}` : '';
  const advice =
    commitWarning(situation)?.message ?? (reach && `To redeploy only what has changed, ${USE_AUTO}`);
  return reach + (advice && `. ${advice}`);
}

/** The memo keeps what only this process knows, so that no restart raises the number again. */
function reverted({ top }: Situation, memo: FleetMemo, awaited: number): Step<FleetMemo> {
  if (memo.awaited === undefined) return { action: 'progress', memo: { ...memo, awaited } };
  const message = `Something put forceSyncGeneration of ${nameOf(top)} back before Fleet had acted on it. Remove the field from the manifest that sets it and run gitops-resync trigger, or ${USE_AUTO}.`;
  return { action: 'failed', reason: 'Reverted', message };
}
