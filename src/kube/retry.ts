// Which requests the client sends again, and when. The rules are client-go's, but for a write that got a 5xx.
import { backoff } from '../runtime/backoff.ts';
import type { Clock } from '../runtime/clock.ts';
import { ApiError, ConnectionLost } from './errors.ts';

const MOST_RETRIES = 10;
/** Milliseconds after the first attempt. Past them the caller gets the error, and decides again. */
const PATIENCE = 20_000;
const BACKOFF = { first: 25, longest: 500 };

export interface Failure {
  error: unknown;
  isRead: boolean;
  /** This one included. */
  failures: number;
  /** Milliseconds since the first attempt. */
  elapsed: number;
}

/** The milliseconds to wait before the request is sent again. Undefined if it must not be. */
export function retryDelay(clock: Clock, { error, isRead, failures, elapsed }: Failure): number | undefined {
  if (failures > MOST_RETRIES) return undefined;
  if (error instanceof ConnectionLost && (error.refused || isRead)) {
    // A connection that is closed in the normal course is simply replaced, so the first repeat goes at once.
    const delay = failures === 1 ? 0 : backoff(clock, failures, BACKOFF);
    return failures === 1 || elapsed + delay <= PATIENCE ? delay : undefined;
  }
  if (!(error instanceof ApiError) || error.retryAfter === 0) return undefined;
  // A write that got a 5xx may have been made. Its repeat would conflict, and so pass for one that was not.
  const mayRepeat = error.code === 429 || (isRead && error.code >= 500);
  return mayRepeat && elapsed + error.retryAfter <= PATIENCE ? error.retryAfter : undefined;
}
