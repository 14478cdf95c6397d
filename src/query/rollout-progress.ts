import { ownerKey } from '../api/keys.ts';
import { hasFailed } from '../rollout/entries.ts';
import { isBusy, isSameChange, isWaiter, type Member, type Waiter } from '../rollout/member.ts';
import type { Rollout } from '../rollout/rollout.ts';
import { Rollouts } from '../rollout/rollouts.ts';
import { labelOf, type Owner } from '../inspect/owner.ts';

export const MEMBER_STATES = ['waiting', 'underWay', 'soaking', 'done', 'failed', 'unchanged'] as const;
type State = (typeof MEMBER_STATES)[number];

export type RolloutProgress = ReturnType<typeof progressOf>;

/** The rollouts that are not over, and that one of `chosen` takes part in. */
export function rolloutsOf(all: Owner[], chosen: Owner[]): RolloutProgress[] {
  const rollouts = new Rollouts();
  const owners = new Map(all.map((owner) => [ownerKey(owner.id), owner]));
  for (const [key, { participant }] of owners) rollouts.update(key, participant);
  return [...new Set(chosen.flatMap(({ id }) => rollouts.of(ownerKey(id)) ?? []))].flatMap((rollout) => {
    const active = [...rollout.members.values()].filter(
      (member): member is Waiter => isWaiter(member) || isBusy(member),
    );
    const latest = active.sort((a, b) => a.entry.changedAt.localeCompare(b.entry.changedAt)).at(-1);
    return latest ? progressOf(rollout, latest, owners) : [];
  });
}

function stateOf(member: Member, latest: Waiter, skew: number): State {
  const { entry } = member;
  if (!entry || entry.undone) return 'unchanged';
  const isPast = !isWaiter(member) && !isBusy(member);
  if (isPast && !isSameChange(latest, member, entry, skew)) return 'unchanged';
  if (hasFailed(entry)) return 'failed';
  if (entry.endedAt) return entry.soaked ? 'done' : 'soaking';
  return entry.startedAt ? 'underWay' : 'waiting';
}

function progressOf({ policy, source, waves, members }: Rollout, latest: Waiter, owners: Map<string, Owner>) {
  const gated = [...members.values()]
    .filter(isWaiter)
    .sort((a, b) => a.wave - b.wave)
    .flatMap(({ key }) => owners.get(key)?.record?.status ?? [])
    .filter(({ stage }) => stage === 'gated');
  const rows = waves.map((wave, index) => {
    const states: Record<State, string[]> = {
      waiting: [],
      underWay: [],
      soaking: [],
      done: [],
      failed: [],
      unchanged: [],
    };
    for (const member of wave.members()) {
      const owner = owners.get(member.key);
      if (owner) states[stateOf(member, latest, policy.skew)].push(labelOf(owner.id));
    }
    return { wave: index + 1, ...states };
  });
  return {
    policy: policy.name,
    source,
    /** What holds it, or else its next owner. */
    reason: (gated.find(({ phase }) => phase === 'Blocked') ?? gated[0])?.reason,
    waves: rows.filter((_, index) => waves[index]?.size),
  };
}
