import type { Clock } from '../runtime/clock.ts';

/** The longest time between two looks, for what no watch shows. */
const WAIT_POLL = 1000;

/** Lets a command wait for a condition, and look at it again when something has changed. */
export class Changes {
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  readonly #waiters = new Set<() => void>();

  constructor(clock: Clock, signal: AbortSignal) {
    this.#clock = clock;
    this.#signal = signal;
  }

  announce(): void {
    for (const wake of this.#waiters) wake();
  }

  /** False if the time ran out first. Two looks are at least `shortest` and at most `pause` apart. */
  async until(
    done: () => boolean | Promise<boolean>,
    pace: { timeout: number; shortest: number; pause?: number; signal?: AbortSignal },
  ): Promise<boolean> {
    const { timeout, shortest, pause = WAIT_POLL } = pace;
    const signal = AbortSignal.any([this.#signal, ...(pace.signal ? [pace.signal] : [])]);
    const deadline = timeout > 0 ? this.#clock.monotonic() + timeout : Infinity;
    let changed = new AbortController();
    const wake = () => changed.abort();
    this.#waiters.add(wake);
    signal.addEventListener('abort', wake);
    try {
      for (; ; changed = new AbortController()) {
        signal.throwIfAborted();
        if (await done()) return true;
        const left = deadline - this.#clock.monotonic();
        if (left <= 0) return false;
        await Promise.all([
          this.#clock.sleep(Math.min(pause, left), changed.signal),
          this.#clock.sleep(Math.min(shortest, left), signal),
        ]);
      }
    } finally {
      this.#waiters.delete(wake);
      signal.removeEventListener('abort', wake);
    }
  }
}
