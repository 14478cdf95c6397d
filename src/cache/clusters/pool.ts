import type { Cluster, Source } from '../../adapter.ts';
import type { SourceCacheOptions } from '../sources.ts';
import { type ClientFactory, RemoteCluster } from './remote-cluster.ts';

/** The other clusters that are watched: each for as long as an owner has a reference in it. */
export class ClusterPool {
  readonly #local: SourceCacheOptions;
  readonly #createClient: ClientFactory;
  readonly #clusters = new Map<string, { remote: RemoteCluster; owners: Set<string> }>();
  readonly #users = new Map<string, string>();

  constructor(local: SourceCacheOptions, createClient: ClientFactory) {
    this.#local = local;
    this.#createClient = createClient;
  }

  get(name: string): RemoteCluster | undefined {
    return this.#clusters.get(name)?.remote;
  }

  all(): RemoteCluster[] {
    return [...this.#clusters.values()].map(({ remote }) => remote);
  }

  /** The name of the cluster that holds the owner's sources, unless that is the local one. */
  clusterOf(owner: string): string | undefined {
    return this.#users.get(owner);
  }

  acquire(cluster: Cluster, owner: string): RemoteCluster {
    if (this.#users.get(owner) !== cluster.name) this.release(owner);
    this.#users.set(owner, cluster.name);
    let entry = this.#clusters.get(cluster.name);
    if (JSON.stringify(entry?.remote.cluster) !== JSON.stringify(cluster) || !entry) {
      entry?.remote.close();
      entry = {
        remote: new RemoteCluster(cluster, this.#local, this.#createClient),
        owners: entry?.owners ?? new Set(),
      };
      this.#clusters.set(cluster.name, entry);
    }
    entry.owners.add(owner);
    return entry.remote;
  }

  release(owner: string): void {
    const name = this.#users.get(owner);
    if (name === undefined) return;
    this.#users.delete(owner);
    const entry = this.#clusters.get(name);
    entry?.owners.delete(owner);
    if (entry?.owners.size !== 0) return;
    entry.remote.close();
    this.#clusters.delete(name);
  }

  localSourceChanged(source: Source): void {
    for (const { remote } of this.#clusters.values()) if (remote.uses(source)) remote.reload();
  }

  close(): void {
    for (const { remote } of this.#clusters.values()) remote.close();
    this.#clusters.clear();
  }
}
