/** A new template starts an Argo Rollout's update again from its first step, and lifts an abort. */
import type { Resource, Step } from '../../src/adapter.ts';
import { isObserved, type WorkloadObject } from './progress.ts';
import type { Workload } from './state.ts';

export interface Update {
  /** `unobserved`: Argo Rollouts has yet to say whether the spec starts one. */
  state: 'unobserved' | 'running' | 'aborted' | 'failed';
  podHash?: string;
}

/** The update that our trigger started: the generation that it wrote, and the pods that this led to. */
export interface OwnUpdate {
  generation: number;
  podHash?: string;
}

export function updateOf(rollout: WorkloadObject): Update | undefined {
  const { abort, phase, stableRS, currentPodHash: podHash } = rollout.status ?? {};
  // One that was never observed has no stable pods to be updated from.
  if (!isObserved(rollout)) return rollout.status?.observedGeneration ? { state: 'unobserved' } : undefined;
  if (abort) return { state: 'aborted', podHash };
  if (!stableRS || stableRS === podHash) return undefined;
  return { state: phase === 'Degraded' ? 'failed' : 'running', podHash };
}

export function abortedStep({ name, namespace }: Resource<Workload>): Step<never> {
  const message = `Its update was aborted, and a trigger would put the rejected version back into the canary. The stable pods keep the old content until you undo or correct the template, or run: kubectl argo rollouts retry rollout ${name} -n ${namespace}`;
  return { action: 'blocked', reason: 'RolloutAborted', message };
}

/** What keeps a trigger back. Our own update has nothing in it but older content, so that may be replaced. */
export function obstacleOf(
  owner: Resource<Workload>,
  holder: Resource<Workload>,
  own: OwnUpdate | undefined,
): Step<never> | undefined {
  const { update, borrows } = owner.state;
  if (own?.generation === holder.state.generation) return undefined;
  if (
    update?.state === 'unobserved' ||
    (borrows?.observedGeneration && borrows.observedGeneration < holder.state.generation)
  ) {
    const message = 'Argo Rollouts has yet to take up its latest spec, which may start an update.';
    return { action: 'wait', reason: 'UpdateUnderWay', message };
  }
  // One that has run into its deadline may well have done so for want of this change.
  if (!update || update.state === 'failed' || (own?.podHash && own.podHash === update.podHash))
    return undefined;
  if (update.state === 'aborted') return abortedStep(owner);
  const message =
    'An update is under way, which a trigger would send back to its first step. The trigger follows it.';
  return { action: 'wait', indefinite: true, reason: 'UpdateUnderWay', message };
}

/** Scaling raises the generation too, so the pods are noted once they are known. */
export function withPodHash(
  own: OwnUpdate | undefined,
  owner: Resource<Workload>,
  holder: Resource<Workload>,
) {
  const { update, borrows } = owner.state;
  const seen = borrows ? borrows.observedGeneration : owner.state.generation;
  const isOurs = own?.generation === holder.state.generation && own.generation === seen;
  return isOurs && !own.podHash && update?.podHash ? { ...own, podHash: update.podHash } : undefined;
}
