import { LRUCache } from 'lru-cache';

const LONGEST_BACKOFF = 300_000;
const SHORTEST_RETRY = 1000;
/** Sources flap from this many triggers in a row that each had to wait for the interval, */
const THROTTLED_IN_A_ROW = 3;
/** or from this many with no quiet spell between them, which is more than a person's few edits. */
const FLAPPING_IN_A_ROW = 6;
/** A source that flips between two values each minute asks for a trigger only every other minute. */
const QUIET_SPELL = 150_000;
const MOST_TARGETS = 50_000;

interface Asked {
  changedAt: number;
  /** A trigger has been written since. */
  served: boolean;
}

interface TargetPace {
  triggeredAt: number;
  /** The later of the last trigger and the last change that asked for one. */
  activeAt: number;
  /** Someone has asked for a trigger before the interval was over. */
  throttled: boolean;
  /** A change has asked for a trigger since the last, with no quiet spell before it. */
  flapping: boolean;
  throttledInARow: number;
  flappingInARow: number;
  retriesInARow: number;
  /** On a shared target: what each owner has last asked for in this run of triggers. */
  asked?: Map<string, Asked>;
  /** One owner has come back with another change. Until then, many sources have merely changed in a row. */
  repeated: boolean;
  warned: boolean;
}

export interface Asking {
  owner: string;
  interval: number;
  /** It repeats a trigger that failed. */
  retry: boolean;
  /** Undefined if a person has asked. */
  changedAt?: number;
}

const QUIET = { asked: undefined, repeated: false, warned: false };

function paceFrom(triggeredAt: number): TargetPace {
  return {
    triggeredAt,
    activeAt: triggeredAt,
    throttled: false,
    flapping: false,
    throttledInARow: 0,
    flappingInARow: 0,
    retriesInARow: 0,
    ...QUIET,
  };
}

function doublingsOf({ throttledInARow, flappingInARow }: TargetPace): number {
  return Math.max(0, throttledInARow - THROTTLED_IN_A_ROW + 1, flappingInARow - FLAPPING_IN_A_ROW + 1);
}

function openingOf(pace: TargetPace, interval: number, retry: boolean): number {
  const doublings = retry ? pace.retriesInARow : doublingsOf(pace);
  const base = retry ? Math.max(interval, SHORTEST_RETRY) : interval;
  return pace.triggeredAt + Math.max(base, Math.min(base * 2 ** doublings, LONGEST_BACKOFF));
}

function noteAsking(pace: TargetPace, owner: string, changedAt: number): void {
  const last = (pace.asked ??= new Map<string, Asked>()).get(owner);
  if (last?.served && last.changedAt !== changedAt) pace.repeated = true;
  pace.asked.set(owner, { changedAt, served: false });
}

/** Spaces the triggers on each object written, which many owners can share. */
export class TriggerInterval {
  readonly #paces = new LRUCache<string, TargetPace>({ maxSize: MOST_TARGETS, sizeCalculation: () => 1 });

  /** Takes in a trigger from before this process led, unless a wrong clock has put it in the future. */
  remember(target: string, triggeredAt: number, now: number): void {
    if (triggeredAt > now || triggeredAt <= (this.#paces.get(target)?.triggeredAt ?? 0)) return;
    this.#paces.set(target, paceFrom(triggeredAt));
  }

  /** Asks for a trigger now, and returns the earliest time at which it may be written. */
  ask(target: string, { owner, interval, retry, changedAt }: Asking, now: number): number {
    const pace = this.#paces.get(target);
    if (!pace) return now;
    if (!retry && changedAt !== undefined && interval > 0) {
      pace.flapping =
        changedAt - pace.activeAt <= Math.max(QUIET_SPELL, interval) &&
        (pace.flapping || pace.activeAt === pace.triggeredAt);
      pace.activeAt = Math.max(pace.activeAt, changedAt);
      if (!pace.flapping) Object.assign(pace, { throttledInARow: 0, flappingInARow: 0, ...QUIET });
      if (owner === target) pace.repeated = true;
      else noteAsking(pace, owner, changedAt);
    }
    const opensAt = openingOf(pace, interval, retry);
    if (now < opensAt && !retry) pace.throttled = true;
    return opensAt;
  }

  /** As `ask`, for somebody else's sake: it leaves no trace. */
  opensAt(target: string, interval: number): number {
    const pace = this.#paces.peek(target);
    return pace ? openingOf(pace, interval, false) : 0;
  }

  /** Records a trigger. True if it is the one that shows the target's sources to be flapping, which no quiet one does. */
  triggered(target: string, retry: boolean, now: number, how?: 'quietly'): boolean {
    const before = this.#paces.get(target) ?? paceFrom(now);
    const count = (goesOn: boolean, inARow: number) => (goesOn ? Math.min(inARow + 1, 64) : 0);
    const after = {
      ...paceFrom(now),
      throttledInARow: count(before.throttled, before.throttledInARow),
      flappingInARow: count(before.flapping, before.flappingInARow),
      retriesInARow: count(retry, before.retriesInARow),
    };
    const { asked, repeated } = before;
    for (const each of asked?.values() ?? []) each.served = true;
    const warned = how ? before.warned : repeated && doublingsOf(after) > 0;
    this.#paces.set(target, { ...after, asked, repeated, warned });
    return warned && !before.warned;
  }
}
