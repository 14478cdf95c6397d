import { now, sleep } from './time.ts';

/** Ends a wait at once, for a condition that can no longer come true. */
export class Hopeless extends Error {}

/**
 * Calls `check` until it neither throws nor returns `false` or `null`, and gives its result.
 * `undefined` passes, so that a block of `expect` calls does; use `until` to wait for a value.
 */
export async function eventually<T>(check: () => T | Promise<T>, { timeout = 60_000 } = {}): Promise<T> {
  const deadline = now() + timeout;
  for (let pause = 20; ; pause = Math.min(pause * 1.5, 250)) {
    const isLast = now() > deadline;
    try {
      const result = await check();
      if (result !== false && result !== null) return result;
    } catch (error) {
      if (error instanceof Hopeless || isLast) throw error;
    }
    if (isLast) throw new Error(`Still not true after ${timeout} ms: ${check.toString()}`);
    await sleep(pause);
  }
}

/** Waits for a truthy value. */
export function until<T>(find: () => T | Promise<T>, options?: { timeout?: number }) {
  return eventually(async () => {
    const found = await find();
    if (!found) throw new Error(`Still nothing from: ${find.toString()}`);
    return found;
  }, options);
}

/**
 * Repeats a call until it is rejected, and gives the error. `expect(...).rejects` will not do in a wait: Vitest can
 * blame a try that failed on another test that ends at that moment.
 */
export function untilRejected(call: () => Promise<unknown>) {
  return until(() =>
    call().then(
      () => undefined,
      (error: Error) => error,
    ),
  );
}
