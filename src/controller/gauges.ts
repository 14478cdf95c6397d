import { REASONS } from '../api/reasons.ts';
import { type Phase, PHASES } from '../api/resync.ts';
import type { Cache } from '../cache/cache.ts';
import type { OwnerMemory } from '../plan/action.ts';
import type { GaugeValues } from '../telemetry/metrics.ts';
import type { Controller } from './controller.ts';

/** The policy asks for these, however long they take. */
const PLANNED_WAITS: string[] = [REASONS.awaitingWave, REASONS.outsideWindow];

/** Counts what the gauges show. Without a controller this replica is a standby. */
export function readGauges(cache: Cache, controller: Controller | undefined): GaugeValues {
  const gauges: GaugeValues = {
    leader: controller !== undefined,
    queueDepth: controller?.queueDepth ?? 0,
    owners: [],
    unwatched: [],
    stoppedRollouts: [],
    oldestUndeliveredSeconds: 0,
    clusters: [{ name: 'local', healthy: cache.problems().length === 0 }],
  };
  if (!controller) return gauges;

  const { memories, pool } = controller;
  for (const { cluster, sources, outage } of pool.all()) {
    gauges.clusters.push({ name: cluster.name, healthy: Boolean(sources?.synced && !outage) });
  }
  gauges.stoppedRollouts = controller.tracker.countStops();
  const counts = new Map<string | undefined, Counts>();
  for (const { adapter } of cache.ownerClusters.flatMap(({ objects }) => objects.ownerTypes)) {
    counts.set(adapter.name, { unwatched: 0, Current: 0, Pending: 0, Resyncing: 0, Blocked: 0, Failed: 0 });
  }
  gauges.oldestUndeliveredSeconds = countOwners(memories.values(), counts, cache.sourceOptions.clock.now());
  for (const [adapter = '', count] of counts) {
    gauges.unwatched.push({ adapter, count: count.unwatched });
    gauges.owners.push(...PHASES.map((phase) => ({ adapter, phase, count: count[phase] })));
  }
  return gauges;
}

type Counts = Record<Phase | 'unwatched', number>;

/** Returns the age in seconds of the oldest undelivered change. It runs for every owner at every scrape. */
function countOwners(
  memories: Iterable<OwnerMemory>,
  counts: Map<string | undefined, Counts>,
  now: number,
): number {
  let oldest = now;
  for (const { adapter, draft, recorded, refusal, unwatched } of memories) {
    const count = counts.get(adapter);
    // The draft is what a failing write would have said. A first record counts once it is written or refused.
    const status = draft && (refusal ?? recorded ?? draft.basedOn) ? draft.status : recorded;
    if (count && unwatched) count.unwatched++;
    if (!count || !status || unwatched) continue;
    count[refusal ? 'Blocked' : status.phase]++;
    if (status.request && !PLANNED_WAITS.includes(status.reason))
      oldest = Math.min(oldest, Date.parse(status.request.since));
  }
  return (now - oldest) / 1000;
}
