import { randomUUID } from 'node:crypto';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';

/** Time and chance. The program takes both from here alone, so that a simulation can supply them. */
export interface Clock {
  /** Milliseconds since 1970. It can jump, and replicas can disagree on it. */
  now(): number;
  /** Milliseconds since some moment of this process. */
  monotonic(): number;
  /** Returns the function that cancels the timer. */
  setTimer(delay: number, fire: () => void): () => void;
  /** Resolves early when the signal is aborted. */
  sleep(delay: number, signal?: AbortSignal): Promise<void>;
  /** Lets waiting I/O go first. */
  yield(): Promise<void>;
  /** From 0 up to, but not including, 1. */
  random(): number;
  uuid(): string;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  setTimer(delay, fire) {
    const timer = setTimeout(fire, delay);
    return () => clearTimeout(timer);
  },
  sleep: (delay, signal) => sleep(delay, undefined, { signal }).catch(() => undefined),
  yield: () => setImmediate(),
  random: () => Math.random(),
  uuid: () => randomUUID(),
};
