import type { Clock } from './clock.ts';

/** A token bucket over all triggers. Those who must wait hold no worker, and lanes are served in turn. */
export class FairTokenBucket {
  readonly #clock: Clock;
  readonly #perMillisecond: number;
  readonly #burst: number;
  #tokens: number;
  #filledAt: number;
  /** In order of service: a lane that was served goes to the back. */
  readonly #lanes = new Map<string, Map<string, () => void>>();
  /** Tokens set aside for those who were woken, and tokens in the hands of a running reconcile. */
  readonly #reserved = new Set<string>();
  readonly #granted = new Set<string>();
  #cancelTimer: (() => void) | undefined;

  /** A rate of 0 is unlimited. */
  constructor(clock: Clock, perSecond: number, burst: number) {
    this.#clock = clock;
    this.#filledAt = clock.monotonic();
    this.#perMillisecond = perSecond / 1000;
    this.#burst = burst;
    this.#tokens = burst;
  }

  /** True if `key` holds a token. Otherwise `wake` is called once it does. */
  take(key: string, lane: string, wake: () => void): boolean {
    this.claim(key);
    if (this.#perMillisecond === 0 || this.#granted.has(key)) return true;
    this.#fill();
    if (this.#lanes.size === 0 && this.#tokens >= 1) {
      this.#tokens--;
      this.#granted.add(key);
      return true;
    }
    this.#lanes.set(lane, (this.#lanes.get(lane) ?? new Map<string, () => void>()).set(key, wake));
    this.#arm();
    return false;
  }

  /** Picks up the token that `key` was woken for, if there is one. */
  claim(key: string): void {
    if (this.#reserved.delete(key)) this.#granted.add(key);
  }

  spend(key: string): void {
    this.#granted.delete(key);
  }

  /** Returns a token that was not needed after all. */
  giveBack(key: string): void {
    if (!this.#granted.delete(key)) return;
    this.#tokens++;
    this.#serve();
  }

  #fill(): void {
    const now = this.#clock.monotonic();
    this.#tokens = Math.min(this.#burst, this.#tokens + (now - this.#filledAt) * this.#perMillisecond);
    this.#filledAt = now;
  }

  #serve(): void {
    this.#fill();
    // A Map's iterator also visits what is put back at its end.
    for (const [name, waiting] of this.#lanes) {
      const [first] = waiting;
      if (!first || this.#tokens < 1) break;
      const [key, wake] = first;
      waiting.delete(key);
      this.#lanes.delete(name);
      if (waiting.size > 0) this.#lanes.set(name, waiting);
      this.#tokens--;
      this.#reserved.add(key);
      wake();
    }
    this.#arm();
  }

  #arm(): void {
    this.#cancelTimer?.();
    if (this.#lanes.size === 0) return;
    const delay = Math.min(Math.ceil((1 - this.#tokens) / this.#perMillisecond), 60_000);
    this.#cancelTimer = this.#clock.setTimer(Math.max(delay, 1), () => this.#serve());
  }
}
