import { parseOwnerKey } from '../api/keys.ts';
import { PHASES } from '../api/resync.ts';
import type { Cache } from '../cache/cache.ts';
import type { OwnerMemory } from '../plan/action.ts';
import type { GaugeValues } from '../telemetry/metrics.ts';
import type { Controller } from './controller.ts';

/** Counts what the gauges show. Without a controller this replica is a standby. */
export function readGauges(cache: Cache, controller: Controller | undefined): GaugeValues {
  const gauges: GaugeValues = {
    leader: controller !== undefined,
    queueDepth: controller?.queueDepth ?? 0,
    owners: [],
    unwatched: [],
    oldestUndeliveredSeconds: 0,
    clusters: [{ name: 'local', healthy: cache.problems().length === 0 }],
  };
  if (!controller) return gauges;

  const { memories, pool } = controller;
  for (const { cluster, watch, outage } of pool.all()) {
    gauges.clusters.push({ name: cluster.name, healthy: Boolean(watch?.synced && !outage) });
  }
  for (const { adapter } of cache.ownerClusters.flatMap((ownerCluster) => ownerCluster.objects.ownerTypes)) {
    gauges.unwatched.push({ adapter: adapter.name, count: 0 });
    gauges.owners.push(...PHASES.map((phase) => ({ adapter: adapter.name, phase, count: 0 })));
  }
  for (const { unwatched } of memories.values()) {
    const row = gauges.unwatched.find(({ adapter }) => adapter === unwatched);
    if (row) row.count++;
  }
  countOwners(gauges, cache, memories);
  return gauges;
}

function countOwners(gauges: GaugeValues, cache: Cache, memories: Map<string, OwnerMemory>): void {
  const now = cache.sourceOptions.clock.now();
  for (const [key, { draft, recorded, refusal, unwatched }] of memories) {
    // The draft is what a failing write would have said. A first record counts once it is written or refused.
    const status = draft && (refusal ?? recorded ?? draft.basedOn) ? draft.status : recorded;
    if (!status || unwatched) continue;
    const adapter = cache.placeOf(parseOwnerKey(key))?.type.adapter.name;
    const phase = refusal ? 'Blocked' : status.phase;
    const row = gauges.owners.find((each) => each.adapter === adapter && each.phase === phase);
    if (row) row.count++;
    const age = status.request ? (now - Date.parse(status.request.since)) / 1000 : 0;
    gauges.oldestUndeliveredSeconds = Math.max(gauges.oldestUndeliveredSeconds, age);
  }
}
