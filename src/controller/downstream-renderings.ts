// What canaries render in the other clusters whose sources are watched. Such a cluster is listed only while one is at work.
import type { Adapter, Description } from '../adapter.ts';
import type { ClusterPool } from '../cache/clusters/pool.ts';
import { ObjectCache } from '../cache/objects.ts';
import { SourceCache, type SourceCacheOptions } from '../cache/sources.ts';
import { VersionOrder } from '../cache/version-order.ts';
import type { KubeClient } from '../kube/client.ts';
import { Discovery } from '../kube/discovery.ts';
import type { Chain } from '../rollout/chain.ts';
import type { Estate } from '../rollout/estate.ts';
import { NotSynced } from '../runtime/errors.ts';
import { Renderings } from './renderings.ts';

export interface DownstreamOptions {
  local: SourceCacheOptions;
  pool: ClusterPool;
  /** Their owners are read there, and never tracked. */
  adapters: Adapter[];
  wake: (owner: string) => void;
}

type LiveRead = Pick<Chain, 'objects'> & { id: string };

export class DownstreamRenderings {
  readonly #options: DownstreamOptions;
  readonly #clusters = new Map<string, WatchedCluster>();
  readonly #clusterOf = new Map<string, string>();

  constructor(options: DownstreamOptions) {
    const adapters = options.adapters.map((adapter) => ({
      ...adapter,
      owners: adapter.owners.filter((kind) => !kind.managedCluster),
    }));
    this.#options = { ...options, adapters };
  }

  /** Begins to watch the member's cluster. Throws `NotSynced` until that is listed, and wakes the member then. */
  estateOf(member: string, name: string, description: Description): Estate {
    if (this.#clusterOf.get(member) !== name) this.release(member);
    const client = this.#options.pool.get(name)?.client;
    if (!client) throw new NotSynced();
    let cluster = this.#clusters.get(name);
    if (cluster?.client !== client) {
      const members = [...(cluster?.members ?? [])];
      cluster?.close();
      cluster = new WatchedCluster(name, client, this.#options);
      for (const other of members) cluster.members.add(other);
      this.#clusters.set(name, cluster);
    }
    this.#clusterOf.set(member, name);
    return cluster.estateOf(member, description);
  }

  /** False if the member's chain is in no other cluster. */
  read(member: string, read: LiveRead): boolean {
    const cluster = this.#clusters.get(this.#clusterOf.get(member) ?? '');
    cluster?.read(member, read);
    return cluster !== undefined;
  }

  release(member: string): void {
    const name = this.#clusterOf.get(member);
    const cluster = this.#clusters.get(name ?? '');
    if (!name || !cluster) return;
    this.#clusterOf.delete(member);
    cluster.release(member);
    if (cluster.members.size > 0) return;
    cluster.close();
    this.#clusters.delete(name);
  }

  close(): void {
    for (const member of this.#clusterOf.keys()) this.release(member);
  }
}

class WatchedCluster {
  readonly client: KubeClient;
  readonly members = new Set<string>();
  readonly #wake: (owner: string) => void;
  readonly #stopping = new AbortController();
  readonly #sources: SourceCache;
  readonly #objects: ObjectCache;
  readonly #renderings: Renderings;
  readonly #reads = new Map<string, { id: string; outcome?: { error?: Error } }>();
  #isListed = false;

  constructor(cluster: string, client: KubeClient, { local, adapters, wake }: DownstreamOptions) {
    [this.client, this.#wake] = [client, wake];
    const access = { client, clock: local.clock, log: local.log.child({ cluster }) };
    const onHealth = () => this.#wakeMembers();
    this.#objects = new ObjectCache({
      ...{ ...access, discovery: new Discovery(client, local.clock), controllerNamespace: '' },
      adapters: [],
      selection: {
        labels: [],
        clusters: false,
        chains: { observed: adapters, stampKeys: adapters.flatMap(({ stampKeys = [] }) => stampKeys) },
      },
      onHealth,
      onChange: (resource) => this.#changed(() => this.#renderings.objectChanged(resource)),
    });
    this.#sources = new SourceCache({
      ...{ ...access, cluster, marks: local.marks },
      listener: {
        onHealth,
        onChange: (_, source) => this.#changed(() => this.#renderings.sourceChanged(source)),
      },
    });
    const order = new VersionOrder(client, local.clock, undefined);
    this.#renderings = new Renderings({
      sources: this.#sources,
      caches: [{ objects: this.#objects, order }],
      withUntracked: true,
    });
    for (const informer of this.#informers) void informer.run(this.#stopping.signal);
  }

  estateOf(member: string, { stamp, renders }: Description): Estate {
    this.members.add(member);
    this.#renderings.claim(member, { stamp, renders });
    if (!this.#isListed) {
      if (!this.#informers.every(({ settled }) => settled)) throw new NotSynced();
      this.#renderings.addAll();
      this.#isListed = true;
    }
    const failing = this.#informers.find(({ problem }) => problem);
    // Every change there wakes the members, so nothing need be noted.
    return { ...this.#renderings.estateFor(() => undefined), unwatchedKind: failing?.name };
  }

  /** No reconcile waits for the cluster: this throws `NotSynced` until the answers are in, and wakes the member then. */
  read(member: string, { id, objects }: LiveRead): void {
    const known = this.#reads.get(member);
    if (known?.id === id && known.outcome) {
      this.#reads.delete(member);
      if (known.outcome.error) throw known.outcome.error;
      return;
    }
    if (known?.id !== id) {
      const started: NonNullable<typeof known> = { id };
      this.#reads.set(member, started);
      void this.#renderings
        .read(objects, this.#stopping.signal)
        .then(
          () => (started.outcome = {}),
          (error: Error) => (started.outcome = { error }),
        )
        .then(() => this.#wake(member));
    }
    throw new NotSynced();
  }

  release(member: string): void {
    this.members.delete(member);
    this.#reads.delete(member);
    this.#renderings.claim(member, undefined);
  }

  close(): void {
    this.#stopping.abort();
  }

  get #informers() {
    return [...Object.values(this.#sources.informers), ...this.#objects.informers];
  }

  #changed(takeIn: () => void): void {
    if (!this.#isListed) return;
    takeIn();
    this.#wakeMembers();
  }

  #wakeMembers(): void {
    for (const member of this.members) this.#wake(member);
  }
}
