import type { Resource } from '../../adapter.ts';
import { approvalOf } from '../../api/approval.ts';
import { resourceKey, sourceKey } from '../../api/keys.ts';
import { isReported } from '../../api/references.ts';
import type { ResyncStatus } from '../../api/resync.ts';
import type { RolloutEntry } from '../../api/rollout-entry.ts';
import { isUndelivered } from '../../api/stored-reference.ts';
import { compareVersions } from '../../kube/resource-version.ts';
import { ancestorsOf, isActive, isLetThrough } from '../../rollout/chain.ts';
import { awaitedDependency } from '../../rollout/dependencies.ts';
import { isOpen } from '../../rollout/entries.ts';
import type { Wait } from '../../rollout/evidence.ts';
import { isWaiter, membersOf, type Participant, type Waiter } from '../../rollout/member.ts';
import type { Placement } from '../../rollout/policy.ts';
import { Rollout } from '../../rollout/rollout.ts';
import { callAdapter } from '../adapter-calls.ts';
import { distinct } from '../changes/request.ts';
import type { Changes, OtherOwners, PlanInput } from '../input.ts';
import type { Tracking } from '../tracking.ts';
// Finds an owner's place among the others: in the rollouts of policies, and behind those that it depends on.

export interface Place {
  waits: Wait[];
  /** The sources whose change follows from the deploy of an owner whose own change was approved. */
  approvedAbove: string[];
  /** A member that has rendered one of its sources from content that did not pass, and has yet to do so again. */
  awaitedRenderer?: string;
  underPolicy: boolean;
  /** Every owner has been placed in its wave. */
  isPlaced: boolean;
  populationOf: (placement: Placement) => number;
}

/** A member whose deploy has changed a source, in each of its rollouts. */
type Root = { rollout: Rollout; waiter: Waiter }[];

export function findPlace(
  input: PlanInput,
  owner: Resource,
  { status, participant, tracking, stopwatch }: Changes,
): Place {
  const { rollouts } = input.others;
  const waited = ({ entry }: Waiter) => stopwatch.since(`changed ${entry.source}`, entry.changedAt);
  const own = participant && status.request ? ownWaits({ ...participant, status }, rollouts) : [];
  const roots = rootsOf(input, owner, status, tracking);
  const followed = [...roots].flatMap(([source, [nearest]]) => (nearest ? [{ source, nearest }] : []));
  const isOpened = (root: Root) => root.some(({ waiter }) => waiter.reserved || isLetThrough(waiter.entry));

  // A member that was let through waits for this owner, which therefore must not wait for that member's wave.
  const opened = new Set(
    followed.flatMap(({ nearest }) => (isOpened(nearest) ? nearest.map(({ rollout }) => rollout) : [])),
  );
  const left = own.filter(
    ({ rollout, waiter }) => !opened.has(rollout) && !roots.get(waiter.entry.source)?.length,
  );
  const inherited = followed.flatMap(({ source, nearest }) =>
    (isOpened(nearest) ? [] : nearest)
      .filter(
        (root) =>
          !left.some(({ rollout, waiter }) => rollout === root.rollout && waiter.wave <= root.waiter.wave),
      )
      .map(({ rollout, waiter }) => ({
        rollout,
        waiter: { ...waiter, approval: approvalOf(status, source) ?? waiter.approval },
        inherited: true,
      })),
  );
  return {
    waits: [...left, ...inherited].map((wait) => ({ ...wait, waited: waited(wait.waiter) })),
    approvedAbove: [...roots]
      .filter(([, all]) => all.flat().some(({ waiter }) => waiter.approval))
      .map(([source]) => source),
    awaitedRenderer: followed.flatMap(({ source, nearest }) =>
      nearest.filter(({ waiter }) => isOutdated(status, source, waiter.entry)),
    )[0]?.waiter.name,
    underPolicy: participant !== undefined,
    isPlaced: rollouts.isComplete,
    populationOf: (placement) => rollouts.populationOf(placement),
  };
}

function isOutdated({ references }: ResyncStatus, source: string, entry: RolloutEntry): boolean {
  const { version, unprovenSince } = entry;
  const rendered = references.find((reference) => sourceKey(reference) === source)?.resourceVersion;
  return Boolean(
    isOpen(entry) && unprovenSince && version && rendered && compareVersions(rendered, version) < 0,
  );
}

function ownWaits(participant: Participant, rollouts: OtherOwners['rollouts']): Root {
  const { policy } = participant.placement;
  return [...membersOf(participant)].flatMap(([source, waiter]) =>
    isWaiter(waiter)
      ? [{ rollout: rollouts.get(policy, source) ?? new Rollout(policy, source), waiter }]
      : [],
  );
}

/** For each source that the owner waits with: the members whose rollouts its change belongs to, nearest first. */
function rootsOf(
  { others, settings }: PlanInput,
  owner: Resource,
  status: ResyncStatus,
  tracking: Tracking,
): Map<string, Root[]> {
  const { estate, rollouts } = others;
  const roots = new Map<string, Root[]>();
  if (!estate || !settings.rolloutPolicies?.length || !status.request || tracking.description.cluster)
    return roots;
  const self = resourceKey(owner);
  const activeIn = (
    ancestors: string[],
    wanted: (rollout: Rollout, member: Waiter) => boolean = () => true,
  ) =>
    ancestors
      .filter((key) => key !== self)
      .map((key) =>
        (rollouts.of(key) ?? []).flatMap((rollout) => {
          const waiter = rollout.members.get(key) as Waiter | undefined;
          return waiter?.entry && isActive(waiter.entry) && wanted(rollout, waiter)
            ? [{ rollout, waiter }]
            : [];
        }),
      )
      .filter((root) => root.length > 0);
  const { placement, description } = tracking;
  for (const source of distinct([...status.request.causes, ...status.references.filter(isUndelivered)])) {
    if (isReported(source)) continue;
    const rendering = activeIn(ancestorsOf(estate, source));
    // A workload goes with the member that renders it, unless the policy puts it before that member.
    const sharing = activeIn(
      description.template ? ancestorsOf(estate, self) : [],
      ({ policy }, { entry, wave }) =>
        entry.source === sourceKey(source) && !(placement?.policy === policy && placement.wave < wave),
    );
    roots.set(sourceKey(source), [...rendering, ...sharing]);
  }
  return roots;
}

export function dependenciesOf(
  { type: { kind }, cluster: { view, quietView }, others }: PlanInput,
  owner: Resource,
  status: ResyncStatus,
): ReturnType<typeof awaitedDependency> {
  if (!kind.dependsOn || status.request?.startedAt) return { warnings: [] };
  const key = resourceKey(owner);
  const waveIn = ({ members }: Rollout, member: string) => members.get(member)?.wave ?? -1;
  const leading = (others.rollouts.of(key) ?? []).filter(
    (rollout) =>
      rollout.members.get(key)?.entry &&
      rollout.waves.slice(waveIn(rollout, key) + 1).some(({ size }) => size > 0),
  );
  const goesLater = (other: Resource) =>
    leading.some((rollout) => waveIn(rollout, resourceKey(other)) > waveIn(rollout, key));
  const { cycles, awaitedStatusOf: statusOf } = others;
  return callAdapter(() =>
    awaitedDependency(owner, status, {
      kind,
      view,
      quietView,
      cycles,
      statusOf,
      goesLater: leading.length > 0 ? goesLater : undefined,
    }),
  );
}
