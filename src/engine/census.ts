import type { Census } from '../telemetry/metrics.ts';
import type { Caches } from './caches.ts';
import type { Engine } from './engine.ts';
import { ownerKey, PHASES } from './record.ts';

/** Counts what the gauges show. Without an engine this replica is a standby. */
export function takeCensus(caches: Caches, engine: Engine | undefined): Census {
  const census: Census = {
    leader: engine !== undefined,
    queueDepth: engine?.queueDepth ?? 0,
    owners: [],
    unwatched: [],
    oldestUndeliveredSeconds: 0,
    clusters: [{ name: 'local', healthy: caches.problems().length === 0 }],
  };
  if (!engine) return census;

  const { memories, remotes } = engine.context;
  for (const { cluster, watch, outage } of remotes.all()) {
    census.clusters.push({ name: cluster.name, healthy: Boolean(watch?.synced && !outage) });
  }
  for (const { adapter } of caches.sites.flatMap((site) => site.catalog.ownerTypes)) {
    census.unwatched.push({ adapter: adapter.name, count: 0 });
    census.owners.push(...PHASES.map((phase) => ({ adapter: adapter.name, phase, count: 0 })));
  }
  for (const { unwatched } of memories.values()) {
    const row = census.unwatched.find(({ adapter }) => adapter === unwatched);
    if (row) row.count++;
  }
  countRecords(census, caches, engine);
  return census;
}

function countRecords(census: Census, caches: Caches, { context: { memories } }: Engine): void {
  for (const record of caches.sites.flatMap((site) => [...site.records.all()])) {
    const owner = caches.ownerOf(record);
    const memory = owner && memories.get(ownerKey(owner));
    // The draft is what a failing write would have said.
    const status = memory?.draft?.status ?? record.status;
    if (!owner || !memory || memory.unwatched || !status) continue;
    const name = caches.placeOf(owner)?.type.adapter.name;
    const row = census.owners.find(({ adapter, phase }) => adapter === name && phase === status.phase);
    if (row) row.count++;
    const age = status.request ? (Date.now() - Date.parse(status.request.since)) / 1000 : 0;
    census.oldestUndeliveredSeconds = Math.max(census.oldestUndeliveredSeconds, age);
  }
}
