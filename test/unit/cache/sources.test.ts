// Which reads of a source share an answer.
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { Digester } from '../../../src/api/digest.ts';
import { SourceCache } from '../../../src/cache/sources.ts';
import { systemClock } from '../../../src/runtime/clock.ts';

const source = { kind: 'Secret', namespace: 'shop', name: 'db' } as const;
const metadata = { namespace: 'shop', name: 'db', resourceVersion: '90' };
const digester = new Digester(Buffer.alloc(32));

/** Gives where each GET was answered from. */
async function readsFor(wanted) {
  const reads: string[] = [];
  const client = {
    list: async () => ({ page: { metadata: { resourceVersion: '100' }, items: [{ metadata }] }, bytes: 1 }),
    watch: async () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }),
    async find(_, { query }) {
      reads.push(query?.resourceVersion ?? 'etcd');
      return { metadata, data: {} };
    },
  };
  const listener = { onChange() {}, onHealth() {} };
  const log = pino({ enabled: false });
  const cache = new SourceCache({ client, clock: systemClock, log, cluster: '', marks: [], listener });
  const running = new AbortController();
  onTestFinished(() => running.abort());
  void cache.run(running.signal);
  await expect.poll(() => cache.whyUnwatched(source), { interval: 1 }).toBeUndefined();
  for (const freshness of wanted) await cache.snapshot(source, digester, freshness);
  return reads;
}

test.each([
  ['a baseline and a later look share one consistent read', [{ notBefore: 0 }, {}], ['etcd']],
  ['a read that began too early is made again', [{}, { notBefore: Infinity }], ['etcd', 'etcd']],
])('%s', async (_, wanted, reads) => expect(await readsFor(wanted)).toEqual(reads));
