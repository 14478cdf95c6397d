import type { Resource, Source } from '../adapter.ts';
import type { Digester } from '../api/digest.ts';
import { ownerKey, parseOwnerKey, resourceKey } from '../api/keys.ts';
import type { Cache, CacheListener, OwnerCluster } from '../cache/cache.ts';
import { ClusterPool } from '../cache/clusters/pool.ts';
import type { ClientFactory } from '../cache/clusters/remote-cluster.ts';
import { DependencyIndex, dependencyKey } from '../cache/dependencies.ts';
import type { StoredRecord } from '../cache/records.ts';
import { VersionOrder } from '../cache/version-order.ts';
import type { Context } from '../engine/context.ts';
import { Pass } from '../engine/pass.ts';
import { EventRecorder } from '../kube/event-recorder.ts';
import type { Policy } from '../plan/policy.ts';
import { messageOf } from '../runtime/errors.ts';
import { KeyedLock } from '../runtime/keyed-lock.ts';
import { FairTokenBucket } from '../runtime/token-bucket.ts';
import { WorkQueue } from '../runtime/workqueue.ts';
import { TargetBatch } from '../scheduler/batch.ts';
import { TriggerInterval } from '../scheduler/interval.ts';
import type { RecorderOptions } from './recorder.ts';

/** Watches come back in groups, and one look at every owner serves them all. */
const SWEEP_DELAY = 100;
const EVENT_YIELD = { step: 50, longest: 10_000 };

export interface ControllerOptions {
  cache: Cache;
  policy: Policy;
  digester: Digester;
  rate: number;
  burst: number;
  audience: Omit<RecorderOptions, 'events'>;
  /** For the clients of downstream clusters. */
  createClient: ClientFactory;
}

/** One term as leader: turns what the caches see into keys in the queue, and keys into passes. */
export class Controller implements CacheListener {
  readonly context: Context;
  readonly #queue: WorkQueue;
  readonly #audiences: Map<OwnerCluster, RecorderOptions>;
  #cancelSweep: (() => void) | undefined;

  constructor({ cache, policy, digester, rate, burst, audience, createClient }: ControllerOptions) {
    const { client, clock, namespaces } = cache.sourceOptions;
    const eventsOf = (ownerCluster: OwnerCluster) =>
      new EventRecorder(ownerCluster.client, clock, audience.log, (since) => this.#yield(since));
    this.#audiences = new Map(
      cache.ownerClusters.map((ownerCluster) => [
        ownerCluster,
        { ...audience, events: policy.dryRun ? undefined : eventsOf(ownerCluster) },
      ]),
    );
    this.context = {
      clock,
      locks: new KeyedLock(),
      policy,
      cache,
      digester,
      remotes: new ClusterPool(cache.sourceOptions, createClient),
      index: new DependencyIndex(),
      memories: new Map(),
      pace: new TriggerInterval(),
      rate: new FairTokenBucket(clock, rate, burst),
      gathering: new TargetBatch(),
      order: new VersionOrder(client, namespaces?.[0]),
      audienceOf: (ownerCluster) => this.#audiences.get(ownerCluster) ?? audience,
      laneOf: (owner) => this.context.memories.get(owner)?.cluster ?? parseOwnerKey(owner).namespace,
      wake: (owner, priority) => this.#queue.add(owner, priority),
    };
    this.#queue = new WorkQueue({
      clock,
      work: (key) => this.#work(key),
      laneOf: (key) => this.context.laneOf(key),
      onError: (key, error, failures) => {
        const { kind, namespace, name } = parseOwnerKey(key);
        const fields = { owner: `${kind} ${namespace}/${name}`, failures, error: messageOf(error) };
        audience.log.warn(fields, 'pass failed, will retry');
      },
    });
  }

  get queueDepth(): number {
    return this.#queue.depth;
  }

  start(): void {
    this.context.cache.listener = this;
    this.#addEverything();
  }

  async stop(): Promise<void> {
    const { cache, remotes } = this.context;
    if (cache.listener === this) cache.listener = undefined;
    this.#cancelSweep?.();
    await this.#queue.stop();
    remotes.close();
    for (const { events } of this.#audiences.values()) await events?.flush();
  }

  onChange(cluster: string, source: Source, listing: boolean): void {
    const { index, gathering, remotes } = this.context;
    for (const owner of index.readersOf(dependencyKey.source(cluster, source))) {
      gathering.expect(owner);
      this.#queue.add(owner, 'urgent');
    }
    if (cluster) return;
    if (listing) this.#addReaders(dependencyKey.sourceNames(source.kind, source.namespace));
    remotes.localSourceChanged(source);
  }

  onHealth(cluster: string): void {
    if (cluster) return this.#addReaders(dependencyKey.cluster(cluster));
    this.#cancelSweep ??= this.context.clock.setTimer(SWEEP_DELAY, () => this.#addEverything());
  }

  onResource(resource: Resource, indexKeys: string[]): void {
    const key = resourceKey(resource);
    if (this.context.cache.placeOf(resource.type)) this.#queue.add(key, 'routine');
    this.#addReaders(key);
    for (const indexKey of indexKeys) this.#addReaders(dependencyKey.index(resource.type, indexKey));
  }

  onRecord(before: StoredRecord | undefined, after: StoredRecord | undefined): void {
    const record = after ?? before;
    const owner = record && this.context.cache.ownerOf(record);
    if (!owner) return;
    const key = ownerKey(owner);
    const memory = this.context.memories.get(key);
    // Our own writes must not cut a back-off short.
    const ours = after && (memory?.saving || before?.resourceVersion === after.resourceVersion);
    if (!ours || before?.trigger !== after.trigger) this.#queue.add(key, 'routine');
  }

  #work(key: string): Promise<number | undefined> {
    const place = this.context.cache.placeOf(parseOwnerKey(key));
    return place
      ? new Pass(this.context, key, place.ownerCluster, place.type).run()
      : Promise.resolve(undefined);
  }

  #addReaders(thing: string): void {
    for (const owner of this.context.index.readersOf(thing)) this.#queue.add(owner, 'routine');
  }

  #addEverything(): void {
    const { cache, gathering, memories } = this.context;
    this.#cancelSweep = undefined;
    for (const { informer } of cache.ownerClusters.flatMap(
      (ownerCluster) => ownerCluster.objects.ownerTypes,
    )) {
      for (const [, owner] of informer.entries()) {
        const key = resourceKey(owner);
        if (!memories.has(key)) gathering.expect(key);
        this.#queue.add(key, 'routine');
      }
    }
    for (const { records } of cache.ownerClusters) {
      for (const record of records.all()) {
        const owner = cache.ownerOf(record);
        if (owner) this.#queue.add(ownerKey(owner), 'routine');
      }
    }
  }

  /** Triggers go before Events, but do not starve them. */
  async #yield(since: number): Promise<void> {
    while (this.#queue.hasUrgentWork && this.context.clock.monotonic() - since < EVENT_YIELD.longest) {
      await this.context.clock.sleep(EVENT_YIELD.step);
    }
  }
}
