import type { Cluster, Source } from '../adapter.ts';
import type { Digester } from '../api/digest.ts';
import { resourceKey } from '../api/keys.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { StatusSummary } from '../plan/action.ts';
import type { Observed } from '../plan/changes/compare.ts';
import type { Tracking } from '../plan/tracking.ts';
import { NotSynced } from '../runtime/errors.ts';
import type { Cache } from './cache.ts';
import { ClusterPool, type PoolOptions } from './clusters/pool.ts';
import { dependencyKey } from './dependencies.ts';
import type { CachedObject, OwnerType } from './objects.ts';
import { readSources, type SourceReader } from './observe.ts';
import type { OwnerCluster } from './owner-cluster.ts';
import type { SourceCache } from './sources.ts';
import { VersionOrder } from './version-order.ts';
import { CacheView, type ViewOptions } from './view.ts';

/** Reads the sources of owners, in whichever cluster they are, for one term as leader. */
export class Observer {
  readonly pool: ClusterPool;
  readonly #local: SourceCache;
  readonly #namespaces: Cache['namespaces'];
  readonly digester: Digester;
  readonly order: VersionOrder;

  constructor({ sources, sourceOptions, namespaces: annotated }: Cache, options: Omit<PoolOptions, 'local'>) {
    const { client, clock, namespaces } = sourceOptions;
    this.pool = new ClusterPool({ ...options, local: sourceOptions });
    this.#local = sources;
    this.#namespaces = annotated;
    this.digester = options.digester;
    this.order = new VersionOrder(client, clock, namespaces?.[0]);
  }

  viewFor({ objects }: OwnerCluster, onRead: ViewOptions['onRead']): CacheView {
    const remoteMetadata = (cluster: string, source: Source) =>
      this.pool.get(cluster)?.sources?.metadata(source);
    return new CacheView({
      objects,
      sources: this.#local,
      namespaces: this.#namespaces,
      remoteMetadata,
      onRead,
    });
  }

  /** Whether the kind's resourceVersions compare with those of local sources. Undefined until probed. */
  isOrdered({ informer: { api } }: OwnerType): boolean | undefined {
    return api ? this.order.known(api) : false;
  }

  async probeOrder({ informer: { api } }: OwnerType): Promise<boolean> {
    return api !== undefined && this.order.isShared(api);
  }

  async observe(
    owner: CachedObject,
    { tracking, status }: { tracking: Tracking; status: ResyncStatus },
    view: CacheView,
    signal: AbortSignal,
  ): Promise<Observed | { outage: StatusSummary }> {
    const { cluster } = tracking.description;
    const references = tracking.references.filter(({ report }) => !report);
    for (const reference of references) view.dependOn(dependencyKey.source(cluster?.name ?? '', reference));
    if (cluster) view.dependOn(dependencyKey.cluster(cluster.name));
    const sources = cluster
      ? this.#remoteSources(resourceKey(owner), cluster, [...references, ...view.remoteSources])
      : this.#localSources(resourceKey(owner), references);
    if ('phase' in sources) return { outage: sources };
    const baseline = { notBefore: owner.seenAt };
    const access = { sources, digester: this.digester, sealIn: tracking.placement && (cluster?.name ?? '') };
    return readSources(tracking.references, status, access, baseline, signal);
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

  #remoteSources(owner: string, cluster: Cluster, read: Source[]): SourceReader | StatusSummary {
    const { outage, sources } = this.pool.acquire(cluster, owner, read);
    if (outage) return outage;
    if (!sources?.knows(read)) throw new NotSynced();
    return sources;
  }
}
