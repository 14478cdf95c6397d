import type { Clock } from './clock.ts';

/** Milliseconds. */
export interface BackoffLimits {
  first?: number;
  longest: number;
}

const FIRST_DELAY = 100;

/** The milliseconds that the other side has asked us to wait, if the error tells. */
export function retryAfterOf(error: unknown): number {
  return error instanceof Error && 'retryAfter' in error ? Number(error.retryAfter) : 0;
}

/** The wait after the nth failure in a row: doubling, with jitter, and no shorter than `Retry-After`. */
export function backoff(clock: Clock, failures: number, limits: BackoffLimits, error?: unknown): number {
  const { first = FIRST_DELAY, longest } = limits;
  const delay = Math.min(first * 2 ** (failures - 1), longest) * (0.75 + clock.random() / 4);
  return Math.max(delay, retryAfterOf(error));
}

export interface RetryOptions extends BackoffLimits {
  /** Told of each failure. False gives up, with that error. */
  shouldRetry(error: unknown, failures: number): boolean;
  /** Gives up too. */
  signal?: AbortSignal;
}

/** Repeats `attempt` with back-off until it succeeds. */
export async function retry<T>(clock: Clock, options: RetryOptions, attempt: () => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (options.signal?.aborted || !options.shouldRetry(error, failures)) throw error;
      await clock.sleep(backoff(clock, failures, options, error), options.signal);
      options.signal?.throwIfAborted();
    }
  }
}
