import type { Clock } from './clock.ts';

/** Runs `work` with a signal that is aborted after `limit` milliseconds, and then fails with a clear error. */
export async function withDeadline<T>(
  clock: Clock,
  limit: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const cancel = clock.setTimer(limit, () =>
    deadline.abort(new Error(`not finished within ${limit / 1000} s`)),
  );
  try {
    return await work(deadline.signal);
  } catch (error) {
    throw deadline.signal.aborted ? deadline.signal.reason : error;
  } finally {
    cancel();
  }
}
