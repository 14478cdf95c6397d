import { jsonEqual } from '../runtime/equal.ts';
import { failureOf, type Member } from './member.ts';
import type { Obstacle, Rollout } from './rollout.ts';

/** An owner that waits in these rollouts, and in one of them for an obstacle unless it waits for something else. */
export interface Waiting {
  rollouts: Rollout[];
  behind?: { rollout: Rollout; obstacle: Obstacle };
}

/** Everyone that a failure would stop. */
const RUNNING = 'running';

function topicOf(obstacle: Obstacle, wave: number | undefined): string {
  if (obstacle.type === 'slot') return `slot ${wave}`;
  if (obstacle.type === 'wave') return `wave ${obstacle.wave}`;
  // Any member of an earlier wave could yet turn out to be a healthy canary.
  if (obstacle.type === 'untried') return 'canary';
  return `member ${obstacle.type === 'halted' ? obstacle.halt.owner : obstacle.member.key}`;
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
    if (failure && !failure.until && !jsonEqual(failure, before && failureOf(before)))
      this.#wakeAll(rollout, RUNNING);
    if (after?.entry?.changedAt !== before?.entry?.changedAt) this.#wakeAll(rollout, 'canary');
    for (const member of [before, after]) {
      if (!member) continue;
      this.#wakeAll(rollout, `member ${member.key}`);
      if (rollout.waves[member.wave]?.busy.size === 0) this.#wakeAll(rollout, `wave ${member.wave}`);
      this.#offerSlots(rollout, member.wave);
    }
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
