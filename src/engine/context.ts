import type { Digester } from '../api/digest.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { Cache, OwnerCluster } from '../cache/cache.ts';
import type { ClusterPool } from '../cache/clusters/pool.ts';
import type { DependencyIndex } from '../cache/dependencies.ts';
import type { VersionOrder } from '../cache/version-order.ts';
import type { RecorderOptions } from '../controller/recorder.ts';
import type { Policy } from '../plan/policy.ts';
import type { Clock } from '../runtime/clock.ts';
import type { KeyedLock } from '../runtime/keyed-lock.ts';
import type { FairTokenBucket } from '../runtime/token-bucket.ts';
import type { Priority } from '../runtime/workqueue.ts';
import type { TargetBatch } from '../scheduler/batch.ts';
import type { TriggerInterval } from '../scheduler/interval.ts';

/** What is kept of an owner between passes. Losing it loses no change. */
export interface Memory {
  /** A status that is ahead of the record, which is then at version `basedOn`. */
  draft?: { status: ResyncStatus; basedOn: string | undefined };
  /** Our own write to the record is on its way. */
  saving?: boolean;
  /** The token of the request whose last write was accepted. */
  written?: string;
  /** The token of the request of which a write got no answer, and none has been accepted since. */
  unanswered?: string;
  /** What was last reported, so that it is not reported again. */
  trouble?: string;
  warned?: string;
  /** The other cluster that holds its sources, and the object that its trigger shares with others. */
  cluster?: string;
  target?: string;
  /** The adapter's name, while its sources are in a cluster that nobody watches. */
  unwatched?: string;
}

/** What the passes over all owners share, for one term as leader. */
export interface Context {
  clock: Clock;
  locks: KeyedLock;
  policy: Policy;
  cache: Cache;
  remotes: ClusterPool;
  digester: Digester;
  index: DependencyIndex;
  memories: Map<string, Memory>;
  pace: TriggerInterval;
  rate: FairTokenBucket;
  gathering: TargetBatch;
  order: VersionOrder;
  audienceOf(ownerCluster: OwnerCluster): RecorderOptions;
  laneOf(owner: string): string;
  wake(owner: string, priority: Priority): void;
}

/** Ends a round: look at the owner again now, at a time, or when something changes. */
export type Next = 'again' | number | undefined;
