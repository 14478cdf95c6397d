// Finds an owner's place among the others: those of its policy, and those that it depends on.
import type { Resource } from '../../adapter.ts';
import { resourceKey } from '../../api/keys.ts';
import type { ResyncStatus } from '../../api/resync.ts';
import { awaitedDependency } from '../../rollout/dependencies.ts';
import { isWaiter, membersOf, type Participant, type Waiter } from '../../rollout/member.ts';
import type { RolloutPolicy } from '../../rollout/policy.ts';
import { Rollout } from '../../rollout/rollout.ts';
import { callAdapter } from '../adapter-calls.ts';
import type { Changes, OtherOwners, PlanInput } from '../input.ts';

/** An owner's undelivered change of one source. */
export interface Wait {
  rollout: Rollout;
  waiter: Waiter;
}

export interface Order {
  policy: RolloutPolicy | undefined;
  waits: Wait[];
  /** Every owner has been placed in its wave. */
  isPlaced: boolean;
  /** The warnings are about dependencies that are not waited for. */
  dependencies: { awaited?: Resource; warnings: string[] };
}

export function orderOf(input: PlanInput, owner: Resource, { status, participant }: Changes): Order {
  return {
    ...placeInRollouts(participant, status, input.others.rollouts),
    dependencies: dependenciesOf(input, owner, status),
  };
}

export function placeInRollouts(
  participant: Participant | undefined,
  status: ResyncStatus,
  rollouts: OtherOwners['rollouts'],
): Omit<Order, 'dependencies'> {
  const isPlaced = rollouts.isComplete;
  if (!participant) return { policy: undefined, waits: [], isPlaced };
  const { policy } = participant.placement;
  const waits = [...membersOf({ ...participant, status })].flatMap(([source, waiter]) =>
    isWaiter(waiter)
      ? [{ rollout: rollouts.get(policy, source) ?? new Rollout(policy, source), waiter }]
      : [],
  );
  return { policy, waits, isPlaced };
}

export function dependenciesOf(
  { type: { kind }, cluster: { view }, others }: PlanInput,
  owner: Resource,
  status: ResyncStatus,
): Order['dependencies'] {
  if (!kind.dependsOn || status.request?.startedAt) return { warnings: [] };
  const goesLater = (dependency: Resource) =>
    (others.rollouts.of(resourceKey(owner)) ?? []).some(({ members }) => {
      const [own, other] = [members.get(resourceKey(owner)), members.get(resourceKey(dependency))];
      return own && other && other.wave > own.wave;
    });
  return callAdapter(() =>
    awaitedDependency(owner, status, { kind, view, statusOf: others.awaitedStatusOf, goesLater }),
  );
}
