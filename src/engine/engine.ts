import { setTimeout as sleep } from 'node:timers/promises';
import type { Resource, Source } from '../adapter.ts';
import type { ClientHooks } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { EventWriter } from '../kube/events.ts';
import { RemoteClusters } from '../sources/clusters.ts';
import type { Digester } from '../sources/digest.ts';
import { ReverseIndex } from '../sources/index.ts';
import type { CacheListener, Caches, Site } from './caches.ts';
import { resourceKey } from './catalog.ts';
import type { Context } from './context.ts';
import { Gathering } from './gathering.ts';
import { VersionOrder } from './order.ts';
import { Pace } from './pace.ts';
import { Pass } from './pass.ts';
import type { Policy } from './policy.ts';
import { KeyedQueue } from './queue.ts';
import { RateLimit } from './rate.ts';
import { ownerKey, parseOwnerKey } from './record.ts';
import type { StoredRecord } from './records.ts';
import type { Audience } from './report.ts';
import { things } from './view.ts';

/** Watches come back in groups, and one look at every owner serves them all. */
const SWEEP_DELAY = 100;
const EVENT_YIELD = { step: 50, longest: 10_000 };

export interface EngineOptions {
  caches: Caches;
  policy: Policy;
  digester: Digester;
  rate: number;
  burst: number;
  audience: Omit<Audience, 'events'>;
  /** For the clients of downstream clusters. */
  hooks: ClientHooks;
}

/** One term as leader: turns what the caches see into keys in the queue, and keys into passes. */
export class Engine implements CacheListener {
  readonly context: Context;
  readonly #queue: KeyedQueue;
  readonly #audiences: Map<Site, Audience>;
  #sweep: NodeJS.Timeout | undefined;

  constructor({ caches, policy, digester, rate, burst, audience, hooks }: EngineOptions) {
    const { client, namespaces } = caches.sourceOptions;
    const eventsOf = (site: Site) =>
      new EventWriter(site.client, audience.log, (since) => this.#yield(since));
    this.#audiences = new Map(
      caches.sites.map((site) => [site, { ...audience, events: policy.dryRun ? undefined : eventsOf(site) }]),
    );
    this.context = {
      policy,
      caches,
      digester,
      remotes: new RemoteClusters(caches.sourceOptions, hooks),
      index: new ReverseIndex(),
      memories: new Map(),
      pace: new Pace(),
      rate: new RateLimit(rate, burst),
      gathering: new Gathering(),
      order: new VersionOrder(client, namespaces?.[0]),
      audienceOf: (site) => this.#audiences.get(site) ?? audience,
      laneOf: (owner) => this.context.memories.get(owner)?.cluster ?? parseOwnerKey(owner).namespace,
      wake: (owner, priority) => this.#queue.add(owner, priority),
    };
    this.#queue = new KeyedQueue({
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
    this.context.caches.listener = this;
    this.#addEverything();
  }

  async stop(): Promise<void> {
    const { caches, remotes } = this.context;
    if (caches.listener === this) caches.listener = undefined;
    clearTimeout(this.#sweep);
    await this.#queue.stop();
    remotes.close();
    for (const { events } of this.#audiences.values()) await events?.flush();
  }

  onChange(cluster: string, source: Source, listing: boolean): void {
    const { index, gathering, remotes } = this.context;
    for (const owner of index.readersOf(things.source(cluster, source))) {
      gathering.expect(owner);
      this.#queue.add(owner, 'urgent');
    }
    if (cluster) return;
    if (listing) this.#addReaders(things.sourceNames(source.kind, source.namespace));
    remotes.localSourceChanged(source);
  }

  onHealth(cluster: string): void {
    if (cluster) return this.#addReaders(things.cluster(cluster));
    this.#sweep ??= setTimeout(() => this.#addEverything(), SWEEP_DELAY);
  }

  onResource(resource: Resource, indexKeys: string[]): void {
    const key = resourceKey(resource);
    if (this.context.caches.placeOf(resource.type)) this.#queue.add(key, 'routine');
    this.#addReaders(key);
    for (const indexKey of indexKeys) this.#addReaders(things.index(resource.type, indexKey));
  }

  onRecord(before: StoredRecord | undefined, after: StoredRecord | undefined): void {
    const record = after ?? before;
    const owner = record && this.context.caches.ownerOf(record);
    if (!owner) return;
    const key = ownerKey(owner);
    const memory = this.context.memories.get(key);
    // Our own writes must not cut a back-off short.
    const ours = after && (memory?.saving || before?.resourceVersion === after.resourceVersion);
    if (!ours || before?.trigger !== after.trigger) this.#queue.add(key, 'routine');
  }

  #work(key: string): Promise<number | undefined> {
    const place = this.context.caches.placeOf(parseOwnerKey(key));
    return place ? new Pass(this.context, key, place.site, place.type).run() : Promise.resolve(undefined);
  }

  #addReaders(thing: string): void {
    for (const owner of this.context.index.readersOf(thing)) this.#queue.add(owner, 'routine');
  }

  #addEverything(): void {
    const { caches, gathering, memories } = this.context;
    this.#sweep = undefined;
    for (const { store } of caches.sites.flatMap((site) => site.catalog.ownerTypes)) {
      for (const [, owner] of store.entries()) {
        const key = resourceKey(owner);
        if (!memories.has(key)) gathering.expect(key);
        this.#queue.add(key, 'routine');
      }
    }
    for (const { records } of caches.sites) {
      for (const record of records.all()) {
        const owner = caches.ownerOf(record);
        if (owner) this.#queue.add(ownerKey(owner), 'routine');
      }
    }
  }

  /** Triggers go before Events, but do not starve them. */
  async #yield(since: number): Promise<void> {
    while (this.#queue.hasUrgentWork && performance.now() - since < EVENT_YIELD.longest) {
      await sleep(EVENT_YIELD.step);
    }
  }
}
