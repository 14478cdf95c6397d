import { LRUCache } from 'lru-cache';

const LONGEST_BACKOFF = 300_000;
const SHORTEST_RETRY = 1000;
/** This many triggers in a row that each had to wait for the interval are flapping. */
const FLAPPING_AFTER = 3;
const MOST_TARGETS = 50_000;

interface History {
  triggeredAt: number;
  /** Someone has asked for a trigger before the interval was over. */
  pressed: boolean;
  pressedInARow: number;
  retriesInARow: number;
}

/** Spaces the triggers on each object written, which many owners can share. */
export class TriggerInterval {
  readonly #histories = new LRUCache<string, History>({ maxSize: MOST_TARGETS, sizeCalculation: () => 1 });

  /** Takes in a trigger from before this process led, unless a wrong clock has put it in the future. */
  remember(target: string, triggeredAt: number, now: number): void {
    if (triggeredAt > now || triggeredAt <= (this.#histories.get(target)?.triggeredAt ?? 0)) return;
    this.#histories.set(target, { triggeredAt, pressed: false, pressedInARow: 0, retriesInARow: 0 });
  }

  /** Asks for a trigger now, and returns the earliest time at which it may be written. */
  ask(target: string, interval: number, retry: boolean, now: number): number {
    const history = this.#histories.get(target);
    if (!history) return now;
    const doublings = retry ? history.retriesInARow : Math.max(0, history.pressedInARow - FLAPPING_AFTER + 1);
    const base = retry ? Math.max(interval, SHORTEST_RETRY) : interval;
    const opensAt = history.triggeredAt + Math.max(base, Math.min(base * 2 ** doublings, LONGEST_BACKOFF));
    if (now < opensAt && !retry) history.pressed = true;
    return opensAt;
  }

  /** Records a trigger. True if it is the one that shows the target's sources to be flapping. */
  triggered(target: string, retry: boolean, now: number): boolean {
    const history = this.#histories.get(target);
    const pressedInARow = history?.pressed ? Math.min(history.pressedInARow + 1, 64) : 0;
    const retriesInARow = retry ? Math.min((history?.retriesInARow ?? 0) + 1, 64) : 0;
    this.#histories.set(target, { triggeredAt: now, pressed: false, pressedInARow, retriesInARow });
    return pressedInARow === FLAPPING_AFTER;
  }
}
