// Holds single redeploys to the Bundle's `rolloutStrategy`, as Fleet holds those of a raise.
import { nameOf, type Wait } from '../../src/adapter.ts';
import type { RolloutStrategy } from './kinds.ts';
import type { Deployment, FleetMemo } from './outcome.ts';
import { limitOf, type Partition, partitionsOf } from './partitions.ts';
import { deploymentsOf, isOwn, peerOf, type Situation } from './situation.ts';

/** Undefined if it is this BundleDeployment's turn. */
export function awaitRollout(situation: Situation): Wait | undefined {
  const { deployment, bundle } = situation;
  const { rollout } = bundle.state;
  if (!rollout) return undefined;
  const all = deploymentsOf(bundle, situation);
  const wait = (why: string, until?: number): Wait => ({
    ...{ action: 'wait', indefinite: true, until, reason: 'RolloutLimit' },
    message: `The rolloutStrategy of ${nameOf(bundle)} ${why}.`,
  });
  if (!hasRoom({ members: all, maxUnavailable: limitOf(all.length, rollout.maxUnavailable) }, deployment))
    return wait('lets no more of its clusters be unavailable');
  // Where the members of partitions are not known, one cluster at a time keeps within all of their limits.
  const partitions = partitionsOf(all, rollout, situation) ?? [
    { name: 'of any cluster', members: all, maxUnavailable: 1 },
  ];
  const own = partitions.find(({ members }) => members.some((member) => isOwn(member, situation)));
  if (own && !hasRoom(own, deployment))
    return wait(`lets no more clusters be unavailable in partition ${own.name}`);
  const earlier = own ? partitions.slice(0, partitions.indexOf(own)) : partitions;
  const unfinished = firstUnfinished(earlier, partitions.length, rollout, situation);
  if (unfinished) return wait(`has partition ${unfinished.name} finish first`);
  const { now, dueBy } = situation.change;
  const unstarted = now < dueBy ? earlier.find((partition) => isAboutToGo(partition, situation)) : undefined;
  return unstarted && wait(`has partition ${unstarted.name} go first`, dueBy);
}

function isUnavailable({ state }: Deployment): boolean {
  return state.unapplied || !state.ready || !state.monitored;
}

/** One that is unavailable already costs nothing. A limit of 0 would never let a change through, and counts as 1. */
function hasRoom({ members, maxUnavailable }: Omit<Partition, 'name'>, deployment: Deployment): boolean {
  return isUnavailable(deployment) || members.filter(isUnavailable).length < Math.max(1, maxUnavailable);
}

/** When it may go, if it has a change that it has not been redeployed for. */
function dueAtOf(deployment: Deployment, situation: Situation): number | undefined {
  const { request } = peerOf({ deployment, bundle: situation.bundle }, situation);
  const memo = request?.memo as Partial<FleetMemo> | undefined;
  const redeployed = memo !== undefined && memo.release !== deployment.state.release;
  return request && !redeployed ? (request.dueAt ?? Infinity) : undefined;
}

/** Fleet stops once too many partitions have more clusters than their limit that are unavailable or out of date. */
function firstUnfinished(
  earlier: Partition[],
  count: number,
  { maxUnavailablePartitions = 0 }: RolloutStrategy,
  situation: Situation,
): Partition | undefined {
  const lags = (member: Deployment) =>
    isUnavailable(member) || member.state.staged || dueAtOf(member, situation) !== undefined;
  const unfinished = earlier.filter(
    ({ members, maxUnavailable }) =>
      members.length > maxUnavailable && members.filter(lags).length > maxUnavailable,
  );
  return unfinished.length > limitOf(count, maxUnavailablePartitions) ? unfinished[0] : undefined;
}

/** Fleet releases the clusters of earlier partitions first, even where no limit holds the later ones. */
function isAboutToGo(partition: Partition, situation: Situation): boolean {
  return partition.members.some(
    (member) =>
      !member.state.gate &&
      (dueAtOf(member, situation) ?? Infinity) <= situation.change.dueBy &&
      hasRoom(partition, member),
  );
}
