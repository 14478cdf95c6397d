import type { Adapter, Resource } from '../adapter.ts';
import { IGNORE_ANNOTATION } from '../api/annotations.ts';
import type { OwnerId } from '../api/keys.ts';
import type { StoredRecord } from '../api/resync.ts';
import type { KubeClient } from '../kube/client.ts';
import { Discovery } from '../kube/discovery.ts';
import type { ClusterAccess, Informer, RunOptions } from '../kube/informer/informer.ts';
import type { Versioned } from '../kube/informer/store.ts';
import { SetupError } from '../runtime/errors.ts';
import { type NamespaceEntry, namespaceInformer } from './namespaces.ts';
import { ObjectCache, type OwnerType, type Selection } from './objects.ts';
import type { OwnerCluster } from './owner-cluster.ts';
import { RecordCache } from './records.ts';
import { Scope, type ScopeOptions } from './scope.ts';
import { SourceCache, type SourceCacheOptions, type SourceListener } from './sources.ts';

export interface CacheListener extends SourceListener {
  onResource(resource: Resource, indexKeys: string[]): void;
  onRecord(before: StoredRecord | undefined, after: StoredRecord | undefined): void;
}

export interface CacheOptions extends ClusterAccess {
  adapters: Adapter[];
  /** Opens the cluster of an adapter's `ownersKubeconfig`. */
  connect(kubeconfig: string): { client: KubeClient; namespace: string };
  scope: ScopeOptions;
  dryRun: boolean;
  namespaceAnnotations?: boolean;
  selection?: Selection;
  /** Of the local cluster, if a command has begun to ask it. */
  discovery?: Discovery;
}

/** Every watch but those of downstream sources. It only reads, so a standby and the CLI run it too. */
export class Cache {
  readonly sources: SourceCache;
  readonly sourceOptions: SourceCacheOptions;
  readonly ownerClusters: OwnerCluster[] = [];
  /** The local workloads that a policy looks at, if no adapter has its owners in the local cluster. */
  readonly observed: ObjectCache | undefined;
  readonly namespaces: Informer<NamespaceEntry> | undefined;
  readonly #listeners = new Set<CacheListener>();
  readonly #options: CacheOptions;

  constructor(options: CacheOptions) {
    this.#options = options;
    const { adapters, client, clock, scope, log, onRelist } = options;
    const twin = adapters.find(({ name }, i) => adapters.findIndex((other) => other.name === name) < i);
    if (twin) throw new SetupError(`two adapters are named ${twin.name}: rename one of them`);
    this.sourceOptions = {
      cluster: '',
      client,
      clock,
      log,
      onRelist,
      namespaces: scope.namespaces,
      marks: [IGNORE_ANNOTATION, ...adapters.flatMap((adapter) => marksOf(adapter, options.selection))],
      keepsUids: options.selection?.producers,
      listener: {
        onChange: (...change) => this.#tell((listener) => listener.onChange(...change)),
        onHealth: (cluster) => this.#tell((listener) => listener.onHealth(cluster)),
      },
    };
    this.sources = new SourceCache(this.sourceOptions);
    if (options.namespaceAnnotations)
      this.namespaces = namespaceInformer({ client, clock, log, onRelist }, () =>
        this.#tell((listener) => listener.onHealth('')),
      );
    const local = adapters.filter((adapter) => !adapter.ownersKubeconfig);
    if (local.some(({ owners }) => owners.length > 0))
      this.ownerClusters.push(this.#ownerCluster(local, client, scope, false));
    else if (options.selection?.chains?.observed.length)
      this.observed = this.#ownerCluster([], client, scope, false).objects;
    for (const adapter of adapters) {
      if (!adapter.ownersKubeconfig) continue;
      const { client, namespace } = options.connect(adapter.ownersKubeconfig);
      const only = { namespaces: [namespace], excludeNamespaces: [], controllerNamespace: namespace };
      this.ownerClusters.push(this.#ownerCluster([adapter], client, only, true));
    }
  }

  /** Every list has either ended or failed. */
  get settled(): boolean {
    return this.#informers.every((informer) => informer.settled);
  }

  /** Tells `listener` of every change. Returns the function that ends that. */
  subscribe(listener: CacheListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Why changes could go unseen at this moment. */
  problems(): string[] {
    return this.#informers
      .filter((informer) => informer.problem ?? !(informer.idle || informer.isSynced()))
      .map((informer) => `${informer.name}: ${informer.problem ?? 'still being listed'}`);
  }

  placeOf(
    owner: Pick<OwnerId, 'group' | 'kind'>,
  ): { ownerCluster: OwnerCluster; type: OwnerType } | undefined {
    for (const ownerCluster of this.ownerClusters) {
      const type = ownerCluster.objects.ownerType(owner);
      if (type) return { ownerCluster, type };
    }
    return undefined;
  }

  /** The owner that a record stands for, if an adapter here knows its kind. */
  ownerOf({ owner }: StoredRecord): OwnerId | undefined {
    const api = this.placeOf(owner)?.type.informer.api;
    return api && (api.namespaced ? owner : { ...owner, namespace: '' });
  }

  async run(signal: AbortSignal, options?: RunOptions): Promise<void> {
    await Promise.all(this.#informers.map((informer) => informer.run(signal, options)));
  }

  #tell(call: (listener: CacheListener) => void): void {
    for (const listener of this.#listeners) call(listener);
  }

  get #informers(): Pick<
    Informer<Versioned>,
    'name' | 'problem' | 'settled' | 'idle' | 'isSynced' | 'run'
  >[] {
    return [
      ...Object.values(this.sources.informers),
      ...(this.namespaces ? [this.namespaces] : []),
      ...(this.observed?.informers ?? []),
      ...this.ownerClusters.flatMap(({ objects, records, scope }) => [
        ...objects.informers,
        records.informer,
        ...(scope.informer ? [scope.informer] : []),
      ]),
    ];
  }

  #ownerCluster(
    adapters: Adapter[],
    client: KubeClient,
    scopeOptions: ScopeOptions,
    remote: boolean,
  ): OwnerCluster {
    const { clock, log, onRelist, dryRun, selection } = this.#options;
    const discovery = (!remote && this.#options.discovery) || new Discovery(client, clock);
    const onHealth = () => this.#tell((listener) => listener.onHealth(''));
    const common = { ...scopeOptions, client, discovery, clock, log, onRelist, onHealth };
    return {
      client,
      discovery,
      remote,
      scope: new Scope(scopeOptions, { client, clock, log, onRelist }, onHealth),
      objects: new ObjectCache({
        ...common,
        adapters,
        // Pods are looked for where the sources are, and not in another cluster that holds owners.
        selection:
          remote && selection?.chains
            ? { ...selection, chains: { ...selection.chains, observed: [] } }
            : selection,
        onChange: (...change) => this.#tell((listener) => listener.onResource(...change)),
      }),
      records: new RecordCache({
        ...common,
        dryRun,
        onChange: (...change) => this.#tell((listener) => listener.onRecord(...change)),
      }),
    };
  }
}

/** A rollout also has to know which owner has rendered a source, and what a source is a copy of. */
function marksOf(
  { sourceMarks = [], stampKeys = [], copiers = [] }: Adapter,
  selection?: Selection,
): string[] {
  const lineage = selection?.chains ? [...stampKeys, ...copiers.flatMap(({ marks }) => marks)] : [];
  return [...sourceMarks, ...lineage];
}
