import PQueue from 'p-queue';
import type { Cluster, Source } from '../../adapter.ts';
import { jsonEqual } from '../../runtime/equal.ts';
import { RemoteCluster, type RemoteClusterOptions } from './remote-cluster.ts';

/** After a failover every cluster is connected to anew. */
const CONNECTING_AT_ONCE = 16;
/** A cluster that takes longer gives up its place, so that those that hang do not hold up the rest. */
const LONGEST_TURN = 1000;

export type PoolOptions = Omit<RemoteClusterOptions, 'admit'>;

/** The other clusters that are watched: each for as long as an owner has a reference in it. */
export class ClusterPool {
  readonly #options: RemoteClusterOptions;
  readonly #connecting = new PQueue({ concurrency: CONNECTING_AT_ONCE });
  readonly #clusters = new Map<string, RemoteCluster>();
  readonly #users = new Map<string, string>();

  constructor(options: PoolOptions) {
    this.#options = { ...options, admit: (request) => this.#admit(request) };
  }

  get(name: string): RemoteCluster | undefined {
    return this.#clusters.get(name);
  }

  all(): RemoteCluster[] {
    return [...this.#clusters.values()];
  }

  /** The name of the cluster that holds the owner's sources, unless that is the local one. */
  clusterOf(owner: string): string | undefined {
    return this.#users.get(owner);
  }

  /** `sources` are all that the owner reads there. */
  acquire(cluster: Cluster, owner: string, sources: Source[]): RemoteCluster {
    if (this.#users.get(owner) !== cluster.name) this.release(owner);
    this.#users.set(owner, cluster.name);
    let remote = this.#clusters.get(cluster.name);
    if (!remote || !jsonEqual(remote.cluster, cluster)) {
      remote?.close();
      remote = new RemoteCluster(cluster, this.#options, remote?.readers);
      this.#clusters.set(cluster.name, remote);
    }
    remote.read(owner, sources);
    return remote;
  }

  release(owner: string): void {
    const name = this.#users.get(owner);
    if (name === undefined) return;
    this.#users.delete(owner);
    const remote = this.#clusters.get(name);
    remote?.readers.delete(owner);
    if (remote?.readers.size !== 0) return;
    remote.close();
    this.#clusters.delete(name);
  }

  localSourceChanged(source: Source): void {
    for (const remote of this.#clusters.values()) if (remote.uses(source)) remote.reload();
  }

  close(): void {
    for (const remote of this.#clusters.values()) remote.close();
    this.#clusters.clear();
  }

  #admit<T>(request: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      void this.#connecting.add(() => {
        const answered = new AbortController();
        void request()
          .then(resolve, reject)
          .finally(() => answered.abort());
        return this.#options.local.clock.sleep(LONGEST_TURN, answered.signal);
      });
    });
  }
}
