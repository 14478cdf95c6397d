import { LRUCache } from 'lru-cache';

const LONGEST_BACKOFF = 300_000;
const SHORTEST_RETRY = 1000;
/** Sources flap from this many triggers in a row that each had to wait for the interval, */
const PRESSED_IN_A_ROW = 3;
/** or from this many with no quiet spell between them, which is more than a person's few edits. */
const RESTLESS_IN_A_ROW = 6;
/** A source that flips between two values each minute asks for a trigger only every other minute. */
const QUIET_SPELL = 150_000;
const MOST_TARGETS = 50_000;

interface Asked {
  changedAt: number;
  /** A trigger has been written since. */
  served: boolean;
}

interface History {
  triggeredAt: number;
  /** The later of the last trigger and the last change that asked for one. */
  activeAt: number;
  /** Someone has asked for a trigger before the interval was over. */
  pressed: boolean;
  /** A change has asked for a trigger since the last, with no quiet spell before it. */
  restless: boolean;
  pressedInARow: number;
  restlessInARow: number;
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

const CALM = { asked: undefined, repeated: false, warned: false };

function historyFrom(triggeredAt: number): History {
  return {
    triggeredAt,
    activeAt: triggeredAt,
    pressed: false,
    restless: false,
    pressedInARow: 0,
    restlessInARow: 0,
    retriesInARow: 0,
    ...CALM,
  };
}

function doublingsOf({ pressedInARow, restlessInARow }: History): number {
  return Math.max(0, pressedInARow - PRESSED_IN_A_ROW + 1, restlessInARow - RESTLESS_IN_A_ROW + 1);
}

function openingOf(history: History, interval: number, retry: boolean): number {
  const doublings = retry ? history.retriesInARow : doublingsOf(history);
  const base = retry ? Math.max(interval, SHORTEST_RETRY) : interval;
  return history.triggeredAt + Math.max(base, Math.min(base * 2 ** doublings, LONGEST_BACKOFF));
}

function noteAsking(history: History, owner: string, changedAt: number): void {
  const last = (history.asked ??= new Map<string, Asked>()).get(owner);
  if (last?.served && last.changedAt !== changedAt) history.repeated = true;
  history.asked.set(owner, { changedAt, served: false });
}

/** Spaces the triggers on each object written, which many owners can share. */
export class TriggerInterval {
  readonly #histories = new LRUCache<string, History>({ maxSize: MOST_TARGETS, sizeCalculation: () => 1 });

  /** Takes in a trigger from before this process led, unless a wrong clock has put it in the future. */
  remember(target: string, triggeredAt: number, now: number): void {
    if (triggeredAt > now || triggeredAt <= (this.#histories.get(target)?.triggeredAt ?? 0)) return;
    this.#histories.set(target, historyFrom(triggeredAt));
  }

  /** Asks for a trigger now, and returns the earliest time at which it may be written. */
  ask(target: string, { owner, interval, retry, changedAt }: Asking, now: number): number {
    const history = this.#histories.get(target);
    if (!history) return now;
    if (!retry && changedAt !== undefined && interval > 0) {
      history.restless =
        changedAt - history.activeAt <= Math.max(QUIET_SPELL, interval) &&
        (history.restless || history.activeAt === history.triggeredAt);
      history.activeAt = Math.max(history.activeAt, changedAt);
      if (!history.restless) Object.assign(history, { pressedInARow: 0, restlessInARow: 0, ...CALM });
      if (owner === target) history.repeated = true;
      else noteAsking(history, owner, changedAt);
    }
    const opensAt = openingOf(history, interval, retry);
    if (now < opensAt && !retry) history.pressed = true;
    return opensAt;
  }

  /** As `ask`, for somebody else's sake: it leaves no trace. */
  opensAt(target: string, interval: number): number {
    const history = this.#histories.peek(target);
    return history ? openingOf(history, interval, false) : 0;
  }

  /** Records a trigger. True if it is the one that shows the target's sources to be flapping, which no quiet one does. */
  triggered(target: string, retry: boolean, now: number, how?: 'quietly'): boolean {
    const before = this.#histories.get(target) ?? historyFrom(now);
    const count = (goesOn: boolean, inARow: number) => (goesOn ? Math.min(inARow + 1, 64) : 0);
    const after = {
      ...historyFrom(now),
      pressedInARow: count(before.pressed, before.pressedInARow),
      restlessInARow: count(before.restless, before.restlessInARow),
      retriesInARow: count(retry, before.retriesInARow),
    };
    const { asked, repeated } = before;
    for (const each of asked?.values() ?? []) each.served = true;
    const warned = how ? before.warned : repeated && doublingsOf(after) > 0;
    this.#histories.set(target, { ...after, asked, repeated, warned });
    return warned && !before.warned;
  }
}
