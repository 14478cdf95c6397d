import { jsonEqual } from '../runtime/equal.ts';
import { failureOf, isBusy, type Member } from './member.ts';
import type { Obstacle, Rollout } from './rollout.ts';

/** An owner that waits in these rollouts, and in one of them for an obstacle unless it waits for something else. */
export interface Waiting {
  rollouts: Rollout[];
  behind?: { rollout: Rollout; obstacle: Obstacle };
}

/** Everyone that a failure would stop. */
const RUNNING = 'running';
/** Any member of an earlier wave could yet turn out to be a healthy canary. */
const CANARY = 'canary';

function topicOf(obstacle: Obstacle, wave: number | undefined): string {
  switch (obstacle.type) {
    case 'slot':
      return `slot ${wave}`;
    case 'wave':
    case 'unready':
      return `${obstacle.type} ${obstacle.wave}`;
    case 'untried':
    case 'gone':
    case 'empty':
      return CANARY;
    case 'halted':
      return `member ${obstacle.halt.owner}`;
    default:
      return `member ${obstacle.member.key}`;
  }
}

/** The first member of a wave has got a change, which the later waves must note whatever they wait for. */
function beginsWave({ waves }: Rollout, before: Member | undefined, after: Member | undefined): boolean {
  if (!after || !isBusy(after) || (before && isBusy(before))) return false;
  return waves[after.wave]?.busy.size === 1 && after.wave < waves.length - 1;
}

/** Wakes the owners whose wait may be over, and no others: waking all at every step would take quadratic time. */
export class WaitQueues {
  readonly #topics = new WeakMap<Rollout, Map<string, Set<string>>>();
  readonly #entries = new Map<string, { rollout: Rollout; topic: string }[]>();
  readonly #wake: (owner: string) => void;

  constructor(wake: (owner: string) => void) {
    this.#wake = wake;
  }

  /** Replaces what the owner waits for. A slot that it was offered and has not taken goes to the next one. */
  set(owner: string, waiting: Waiting | undefined): void {
    const { rollouts = [], behind } = waiting ?? {};
    const entries =
      behind?.obstacle.type === 'halted' ? [] : rollouts.map((rollout) => ({ rollout, topic: RUNNING }));
    if (behind) {
      const { rollout, obstacle } = behind;
      entries.push({ rollout, topic: topicOf(obstacle, rollout.members.get(owner)?.wave) });
    }
    const before = this.#entries.get(owner) ?? [];
    for (const { rollout, topic } of before) this.#leave(rollout, topic, owner);
    for (const { rollout, topic } of entries) this.#join(rollout, topic, owner);
    if (entries.length > 0) this.#entries.set(owner, entries);
    else this.#entries.delete(owner);
    for (const { rollout, topic } of before)
      if (topic.startsWith('offered ')) this.#offerSlots(rollout, Number(topic.slice('offered '.length)));
  }

  onChange(rollout: Rollout, before: Member | undefined, after: Member | undefined): void {
    const failure = after && failureOf(after);
    const hasNewFailure = failure && !failure.until && !jsonEqual(failure, before && failureOf(before));
    if (hasNewFailure || beginsWave(rollout, before, after)) this.#wakeAll(rollout, RUNNING);
    const roleOf = (member: Member | undefined) =>
      member && [member.wave, member.entry?.changedAt, member.entry?.unproven];
    if (!jsonEqual(roleOf(before), roleOf(after))) this.wakeDoubters(rollout);
    for (const member of [before, after]) {
      if (!member) continue;
      this.#wakeAll(rollout, `member ${member.key}`);
      if (rollout.waves[member.wave]?.busy.size === 0) this.#wakeAll(rollout, `wave ${member.wave}`);
      if (rollout.waves[member.wave]?.unready.size === 0) this.#wakeAll(rollout, `unready ${member.wave}`);
      this.#offerSlots(rollout, member.wave);
    }
  }

  /** Wakes those that wait for an approval because no canary has shown anything. */
  wakeDoubters(rollout: Rollout): void {
    this.#wakeAll(rollout, CANARY);
  }

  #offerSlots(rollout: Rollout, wave: number): void {
    const topics = this.#topics.get(rollout);
    const [queue, offered] = [`slot ${wave}`, `offered ${wave}`];
    const taken = (rollout.waves[wave]?.underWay.size ?? 0) + (topics?.get(offered)?.size ?? 0);
    let free = rollout.slots(wave) - taken;
    for (const owner of topics?.get(queue) ?? []) {
      if (free-- <= 0) return;
      this.#leave(rollout, queue, owner);
      this.#join(rollout, offered, owner);
      this.#entries.get(owner)?.push({ rollout, topic: offered });
      this.#wake(owner);
    }
  }

  #wakeAll(rollout: Rollout, topic: string): void {
    const topics = this.#topics.get(rollout);
    const owners = topics?.get(topic) ?? [];
    topics?.delete(topic);
    for (const owner of owners) this.#wake(owner);
  }

  #join(rollout: Rollout, topic: string, owner: string): void {
    const topics = this.#topics.get(rollout) ?? new Map<string, Set<string>>();
    this.#topics.set(rollout, topics.set(topic, (topics.get(topic) ?? new Set<string>()).add(owner)));
  }

  #leave(rollout: Rollout, topic: string, owner: string): void {
    const topics = this.#topics.get(rollout);
    if (topics?.get(topic)?.delete(owner) && topics.get(topic)?.size === 0) topics.delete(topic);
  }
}
