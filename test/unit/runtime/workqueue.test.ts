import { expect, it, onTestFinished, vi } from 'vitest';
import { ApiError } from '../../../src/kube/errors.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { WorkQueue } from '../../../src/runtime/workqueue.ts';

/** A key's lane is its first letter. */
function queueOf(work) {
  const ran = [];
  const errors = [];
  const queue = new WorkQueue({
    clock: systemClock,
    work: async (key) => (ran.push(key), work(key)),
    laneOf: (key) => key[0],
    onError: (_key, _error, failures) => errors.push(failures),
  });
  onTestFinished(() => void queue.stop());
  const hasRun = (keys) => vi.waitFor(() => expect(ran).toEqual(keys), 30_000);
  return { queue, ran, errors, hasRun };
}

const never = new Promise(() => {});

it('runs a key that is added during its run once more, and never twice at a time', async () => {
  let release;
  const running = new Promise((resolve) => (release = resolve));
  const { queue, hasRun } = queueOf((key) => (key === 'a' ? running : undefined));
  queue.add('a', 'routine');
  queue.add('a', 'urgent');
  await hasRun(['a']);
  for (const key of ['a', 'a', 'b']) queue.add(key, 'urgent');
  await hasRun(['a', 'b']);
  release();
  await hasRun(['a', 'b', 'a']);
});

it('serves other lanes while one hangs', async () => {
  const { queue, ran } = queueOf((key) => (key[0] === 'a' ? never : undefined));
  for (let i = 0; i < 500; i++) queue.add(`a${i}`, 'urgent');
  queue.add('b', 'routine');
  await vi.waitFor(() => expect(ran).toContain('b'), 30_000);
});

it('takes urgent keys first', async () => {
  const { queue, ran } = queueOf(() => undefined);
  for (let i = 0; i < 50; i++) queue.add(`a${i}`, 'routine');
  queue.add('a49', 'urgent');
  await vi.waitFor(() => expect(ran).toHaveLength(50), 30_000);
  expect(ran[0]).toBe('a49');
});

it('gets to a routine key while urgent ones keep coming', async () => {
  let turns = 0;
  const { queue, ran } = queueOf(() => {
    if (turns++ < 1000) queue.add(`a${turns + 100}`, 'urgent');
  });
  for (let n = 0; n < 20; n++) queue.add(`a${n}`, 'urgent');
  queue.add('a-routine', 'routine');
  await vi.waitFor(() => expect(ran).toContain('a-routine'), 30_000);
  expect(ran.indexOf('a-routine')).toBeLessThan(100);
});

it('waits for Retry-After, whatever adds the key meanwhile', async () => {
  const times = [];
  const { queue, errors, hasRun } = queueOf(() => {
    if (times.push(performance.now()) === 1) throw new ApiError(429, undefined, '1');
  });
  queue.add('a', 'routine');
  await vi.waitFor(() => expect(errors).toEqual([1]), 30_000);
  queue.add('a', 'urgent');
  await hasRun(['a', 'a']);
  expect(times[1] - times[0]).toBeGreaterThan(990);
});

it('retries a key until it succeeds, and runs it again when it asks', async () => {
  const answers = [new Error('no'), new Error('no'), Date.now(), undefined];
  const { queue, errors, hasRun } = queueOf(() => {
    const answer = answers.shift();
    if (answer instanceof Error) throw answer;
    return answer;
  });
  queue.add('a', 'routine');
  await hasRun(['a', 'a', 'a', 'a']);
  expect(errors).toEqual([1, 2]);
});
