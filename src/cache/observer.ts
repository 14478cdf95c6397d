import type { Cluster, Source } from '../adapter.ts';
import type { Digester } from '../api/digest.ts';
import { resourceKey } from '../api/keys.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { Standing } from '../plan/action.ts';
import type { Observed } from '../plan/changes.ts';
import type { Tracking } from '../plan/tracking.ts';
import { NotSynced } from '../runtime/errors.ts';
import type { Cache } from './cache.ts';
import { ClusterPool } from './clusters/pool.ts';
import type { ClientFactory } from './clusters/remote-cluster.ts';
import { dependencyKey } from './dependencies.ts';
import type { CachedObject, OwnerType } from './objects.ts';
import { readSources } from './observe.ts';
import type { OwnerCluster } from './owner-cluster.ts';
import { SourceCache } from './sources.ts';
import { VersionOrder } from './version-order.ts';
import { CacheView, type ViewOptions } from './view.ts';

/** Reads the sources of owners, in whichever cluster they are, for one term as leader. */
export class Observer {
  readonly pool: ClusterPool;
  readonly #local: SourceCache;
  readonly digester: Digester;
  readonly #order: VersionOrder;

  constructor({ sources, sourceOptions }: Cache, digester: Digester, createClient: ClientFactory) {
    const { client, clock, namespaces } = sourceOptions;
    this.pool = new ClusterPool(sourceOptions, createClient);
    this.#local = sources;
    this.digester = digester;
    this.#order = new VersionOrder(client, clock, namespaces?.[0]);
  }

  viewFor({ objects }: OwnerCluster, onRead: ViewOptions['onRead']): CacheView {
    const sourcesIn = (cluster: string) => (cluster ? this.pool.get(cluster)?.watch : this.#local);
    return new CacheView({ objects, sourcesIn, onRead });
  }

  /** Whether the kind's resourceVersions compare with those of local sources. Undefined until probed. */
  isOrdered({ informer: { api } }: OwnerType): boolean | undefined {
    return api ? this.#order.known(api) : false;
  }

  async probeOrder({ informer: { api } }: OwnerType): Promise<boolean> {
    return api !== undefined && this.#order.isShared(api);
  }

  async observe(
    owner: CachedObject,
    { tracking, status }: { tracking: Tracking; status: ResyncStatus },
    view: CacheView,
    signal: AbortSignal,
  ): Promise<Observed | { outage: Standing }> {
    const {
      references,
      description: { cluster },
    } = tracking;
    for (const reference of references) view.dependOn(dependencyKey.source(cluster?.name ?? '', reference));
    if (cluster) view.dependOn(dependencyKey.cluster(cluster.name));
    const sources = cluster
      ? this.#remoteSources(resourceKey(owner), cluster)
      : this.#localSources(resourceKey(owner), references);
    if (!(sources instanceof SourceCache)) return { outage: sources };
    return readSources(references, status, sources, this.digester, owner.seenAt, signal);
  }

  #localSources(owner: string, references: Source[]): SourceCache {
    this.pool.release(owner);
    const { informers } = this.#local;
    if (
      references.some(
        ({ kind, namespace }) => !informers[kind].isSynced(namespace) && !informers[kind].problem,
      )
    ) {
      throw new NotSynced();
    }
    return this.#local;
  }

  #remoteSources(owner: string, cluster: Cluster): SourceCache | Standing {
    const { outage, watch } = this.pool.acquire(cluster, owner);
    if (outage) return outage;
    if (!watch?.synced) throw new NotSynced();
    return watch;
  }
}
