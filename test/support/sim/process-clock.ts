// The clock of one simulated process. Everything reaches the process by its timers, so they alone stop it.
import type { Clock } from '../../../src/runtime/clock.ts';
import type { Random } from '../checker/random.ts';
import type { VirtualClock } from './virtual-clock.ts';

export class ProcessClock implements Clock {
  readonly #time: VirtualClock;
  readonly #random: Random;
  readonly #startedAt: number;
  #shift: number;
  #state: 'running' | 'frozen' | 'dead' = 'running';
  #overdue: (() => void)[] = [];

  constructor(time: VirtualClock, random: Random, shift = 0) {
    this.#time = time;
    this.#random = random;
    this.#startedAt = time.now();
    this.#shift = shift;
  }

  now() {
    return this.#time.now() + this.#shift;
  }

  /** Sets the wall clock forward, or back. */
  step(milliseconds: number) {
    this.#shift += milliseconds;
  }

  /** A real process has been starting for a moment when its code runs. */
  monotonic() {
    return this.#time.now() - this.#startedAt + 100;
  }

  setTimer(delay: number, fire: () => void) {
    let cancelled = false;
    const guarded = () => {
      if (cancelled || this.#state === 'dead') return;
      if (this.#state === 'frozen') this.#overdue.push(guarded);
      else fire();
    };
    const cancel = this.#time.setTimer(delay, guarded);
    return () => {
      cancelled = true;
      cancel();
    };
  }

  sleep(delay: number, signal?: AbortSignal) {
    return new Promise<void>((resolve) => {
      const wake = () => {
        cancel();
        signal?.removeEventListener('abort', wake);
        resolve();
      };
      const cancel = this.setTimer(signal?.aborted ? 0 : delay, wake);
      signal?.addEventListener('abort', wake);
    });
  }

  yield() {
    return this.sleep(0);
  }

  random() {
    return this.#random.fraction();
  }

  uuid() {
    const part = () =>
      this.#random
        .below(2 ** 32)
        .toString(16)
        .padStart(8, '0');
    return `${part()}-${part()}`;
  }

  freeze() {
    if (this.#state === 'running') this.#state = 'frozen';
  }

  thaw() {
    if (this.#state === 'frozen') this.#state = 'running';
    for (const fire of this.#overdue.splice(0)) this.#time.setTimer(0, fire);
  }

  kill() {
    this.#state = 'dead';
    this.#overdue = [];
  }
}
