import { ownerKey } from '../api/keys.ts';
import { labelOf, type Owner } from '../inspect/owner.ts';
import { hasFailed } from '../rollout/entries.ts';
import { isBusy, isSameChange, isWaiter, type Member, type Waiter } from '../rollout/member.ts';
import type { Rollout } from '../rollout/rollout.ts';
import { Rollouts } from '../rollout/rollouts.ts';

export const MEMBER_STATES = ['waiting', 'underWay', 'soaking', 'done', 'failed', 'unchanged'] as const;
type State = (typeof MEMBER_STATES)[number];

export type RolloutProgress = ReturnType<typeof progressOf>;

/** The rollouts that are not over, and that one of `chosen` takes part in. */
export function rolloutsOf(all: Owner[], chosen: Owner[]): RolloutProgress[] {
  const rollouts = new Rollouts();
  const owners = new Map(all.map((owner) => [ownerKey(owner.id), owner]));
  for (const [key, { participant }] of owners) rollouts.update(key, participant);
  const ofChosen = [...new Set(chosen.flatMap(({ id }) => rollouts.of(ownerKey(id)) ?? []))];
  return ofChosen
    .filter((rollout) => !isPartOfWider(rollout, rollouts))
    .flatMap((rollout) => {
      const active = [...rollout.members.values()].filter(
        (member): member is Waiter => isWaiter(member) || isBusy(member),
      );
      const latest = active.sort((a, b) => a.entry.changedAt.localeCompare(b.entry.changedAt)).at(-1);
      return latest ? progressOf(rollout, latest, owners) : [];
    });
}

/** A source's rollout is shown as part of its credential's, which has the readers of the other sources too. */
function isPartOfWider(rollout: Rollout, rollouts: Rollouts): boolean {
  const changed = [...rollout.members.values()].filter((member) => isWaiter(member) || isBusy(member));
  return (changed[0]?.entry?.credentials ?? []).some((credential) => {
    const wider = rollouts.get(rollout.policy, credential);
    const ownSource = changed[0]?.entry?.source === rollout.source;
    return ownSource && wider && changed.every(({ key }) => wider.members.has(key));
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
    // The last wave takes whoever is left, so nobody expects members in it.
    const skipped = (wave.size === 0 && index < waves.length - 1) || undefined;
    return { wave: index + 1, ...states, skipped };
  });
  return {
    policy: policy.name,
    source,
    /** What holds it, or else its next owner. */
    reason: (gated.find(({ phase }) => phase === 'Blocked') ?? gated[0])?.reason,
    waves: rows.filter(({ skipped }, index) => skipped ?? waves[index]?.size),
  };
}
