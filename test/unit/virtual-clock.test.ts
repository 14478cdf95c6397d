import { setTimeout as realDelay } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { VirtualClock } from '../support/sim/virtual-clock.ts';

test('a simulation that waits for real I/O does not poll, and goes on afterwards', async ({
  onTestFinished,
}) => {
  const turns = vi.spyOn(globalThis, 'setImmediate');
  onTestFinished(() => turns.mockRestore());
  const clock = new VirtualClock();
  const start = clock.now();
  await clock.run(async () => {
    await realDelay(20);
    await clock.sleep(60_000);
    await realDelay(20);
  });
  expect(clock.now() - start).toBe(60_000);
  expect(turns.mock.calls.length).toBeLessThan(5);
});
