// Which reads of a source may come from the server's cache, and which of them share an answer.
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { Digester } from '../../../src/api/digest.ts';
import { SourceCache } from '../../../src/cache/sources.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { systemClock } from '../../../src/runtime/clock.ts';

const source = { kind: 'Secret', namespace: 'shop', name: 'db' } as const;
const metadata = { namespace: 'shop', name: 'db', resourceVersion: '90' };
const digester = new Digester(Buffer.alloc(32));

/** The source has version 90, and its watch has reached 100. Gives where each GET was answered from. */
async function readsFor(wanted, cacheLags = false) {
  const reads: string[] = [];
  const client = {
    list: async () => ({ page: { metadata: { resourceVersion: '100' }, items: [{ metadata }] }, bytes: 1 }),
    watch: async () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }),
    async find(_, { query }) {
      reads.push(query?.resourceVersion ?? 'etcd');
      if (cacheLags && query?.resourceVersion) throw new ApiError(504, undefined);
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

const baseline = (version?: string) => ({ notBefore: 0, version });
const recorded = (version?: string) => ({ version });

test.each([
  ['a baseline of an owner that the watch has passed', [baseline('100')], ['90']],
  ['a baseline of a newer owner', [baseline('101')], ['etcd']],
  ['a baseline of an owner whose version does not compare', [baseline()], ['etcd']],
  ['a change', [recorded('80')], ['etcd']],
  ['a cached baseline, and a look at its record', [baseline('50'), recorded('90')], ['90']],
  ['a cached baseline, and a newer owner', [baseline('50'), baseline('101')], ['90', 'etcd']],
  ['a cached baseline, and a record that is ahead', [baseline('50'), recorded('101')], ['90', 'etcd']],
  ['a cached baseline, and a record of its absence', [baseline('50'), recorded()], ['90', 'etcd']],
  ['a consistent read, and all others', [recorded(), baseline('50'), recorded('101')], ['etcd']],
])('%s', async (_, wanted, reads) => expect(await readsFor(wanted)).toEqual(reads));

test('a cache that has not reached the version is passed over', async () =>
  expect(await readsFor([baseline('50')], true)).toEqual(['90', 'etcd']));
