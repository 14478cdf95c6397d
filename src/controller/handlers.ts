import type { Resource, Source } from '../adapter.ts';
import { type OwnerId, ownerKey, resourceKey } from '../api/keys.ts';
import type { StoredRecord } from '../api/resync.ts';
import type { Cache, CacheListener } from '../cache/cache.ts';
import type { ClusterPool } from '../cache/clusters/pool.ts';
import { type DependencyIndex, dependencyKey } from '../cache/dependencies.ts';
import type { Clock } from '../runtime/clock.ts';
import type { WorkQueue } from '../runtime/workqueue.ts';
import type { Scheduler } from '../scheduler/scheduler.ts';

/** Watches come back in groups, and one look at every owner serves them all. */
const SWEEP_DELAY = 100;

export interface HandlersOptions {
  cache: Cache;
  clock: Clock;
  index: DependencyIndex;
  pool: ClusterPool;
  scheduler: Scheduler;
  queue: WorkQueue;
  /** The owner has been reconciled in this term. */
  isKnown(owner: string): boolean;
  isWritingRecordOf(owner: string): boolean;
}

/** Turns what the caches see into keys in the queue. */
export class Handlers implements CacheListener {
  readonly #options: HandlersOptions;
  #cancelSweep: (() => void) | undefined;

  constructor(options: HandlersOptions) {
    this.#options = options;
  }

  stop(): void {
    this.#cancelSweep?.();
  }

  onChange(cluster: string, source: Source, listing: boolean): void {
    const { index, scheduler, queue, pool } = this.#options;
    for (const owner of index.readersOf(dependencyKey.source(cluster, source))) {
      scheduler.expect(owner);
      queue.add(owner, 'urgent');
    }
    if (cluster) return;
    if (listing) for (const dependency of index.listingsOf(source)) this.#addReaders(dependency);
    pool.localSourceChanged(source);
  }

  onHealth(cluster: string): void {
    if (cluster) return this.#addReaders(dependencyKey.cluster(cluster));
    this.#cancelSweep ??= this.#options.clock.setTimer(SWEEP_DELAY, () => this.addEverything());
  }

  onResource(resource: Resource, indexKeys: string[]): void {
    const { cache, queue } = this.#options;
    const key = resourceKey(resource);
    if (cache.placeOf(resource.type)) queue.add(key, 'routine');
    this.#addReaders(key);
    for (const indexKey of indexKeys) this.#addReaders(dependencyKey.index(resource.type, indexKey));
  }

  onRecord(before: StoredRecord | undefined, after: StoredRecord | undefined): void {
    const { cache, queue } = this.#options;
    // By the record as it was, since an edit may have made it name another owner.
    const owner = (before && cache.ownerOf(before)) ?? (after && cache.ownerOf(after));
    if (!owner) return;
    const key = ownerKey(owner);
    // Our own writes must not cut a back-off short.
    const ours =
      after && (this.#options.isWritingRecordOf(key) || before?.resourceVersion === after.resourceVersion);
    if (!ours || after.damaged || before?.trigger !== after.trigger || before?.approval !== after.approval)
      queue.add(key, 'routine');
    if (before?.resourceVersion !== after?.resourceVersion) this.#addPeers(owner);
  }

  addEverything(): void {
    const { cache, scheduler, queue } = this.#options;
    this.#cancelSweep = undefined;
    for (const { informer } of cache.ownerClusters.flatMap(({ objects }) => objects.ownerTypes)) {
      for (const [, owner] of informer.entries()) {
        const key = resourceKey(owner);
        if (!this.#options.isKnown(key)) scheduler.expect(key);
        queue.add(key, 'routine');
      }
    }
    for (const { records } of cache.ownerClusters) {
      for (const record of records.all()) {
        const owner = cache.ownerOf(record);
        if (owner) this.#addRecorded(ownerKey(owner), record);
      }
    }
  }

  /** Until its first reconcile, only an owner's record says what it reads and whether a change waits. */
  #addRecorded(key: string, { status, trigger }: StoredRecord): void {
    const { cache, index, queue } = this.#options;
    if (!status || this.#options.isKnown(key)) return queue.add(key, 'routine');
    let behind = status.request !== undefined || (trigger !== undefined && trigger !== status.handledTrigger);
    for (const reference of status.references) {
      index.add(key, dependencyKey.source('', reference));
      const version = cache.sources.metadata(reference)?.resourceVersion;
      behind ||= version !== undefined && version !== reference.resourceVersion;
    }
    queue.add(key, behind ? 'urgent' : 'routine');
  }

  #addPeers(id: OwnerId): void {
    const { cache, index, queue } = this.#options;
    const owner = cache.placeOf(id)?.type.informer.get(id.namespace, id.name);
    if (!owner?.indexKeys) return;
    const key = ownerKey(id);
    for (const indexKey of owner.indexKeys) {
      for (const peer of index.readersOf(dependencyKey.index(owner.type, indexKey)))
        if (peer !== key) queue.addUnlessFailing(peer);
    }
  }

  #addReaders(dependency: string): void {
    const { index, queue } = this.#options;
    for (const owner of index.readersOf(dependency)) queue.add(owner, 'routine');
  }
}
