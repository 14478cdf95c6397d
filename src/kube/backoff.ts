import { setTimeout } from 'node:timers/promises';
import { ApiError } from './errors.ts';

const FIRST_DELAY = 100;

/** The wait after the nth failure in a row: doubling, with jitter, and no shorter than `Retry-After`. */
export function backoff(failures: number, longest: number, error?: unknown): number {
  const delay = Math.min(FIRST_DELAY * 2 ** (failures - 1), longest) * (0.75 + Math.random() / 4);
  return Math.max(delay, error instanceof ApiError ? error.retryAfter : 0);
}

/** Sleeps, and returns early when the signal is aborted. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => undefined);
}
