import type { Logger } from 'pino';
import type { Cluster, Explanation, Source } from '../adapter.ts';
import { pathOf, SECRETS } from '../kube/api.ts';
import { backoff, pause } from '../kube/backoff.ts';
import { Client, type ClientHooks } from '../kube/client.ts';
import { hasCode, messageOf, SetupError } from '../kube/errors.ts';
import { loadUntrustedKubeconfig } from '../kube/kubeconfig.ts';
import type { Payload } from './digest.ts';
import { SourceWatch, type SourceWatchOptions } from './watch.ts';

const LONGEST_RETRY = 30_000;

/** Why a cluster's sources cannot be read. `blocked` when a person must act. */
export interface Outage extends Explanation {
  blocked: boolean;
}

/** One other cluster's sources, reached through a kubeconfig in a local Secret that may rotate. */
export class RemoteCluster {
  readonly cluster: Cluster;
  readonly #local: SourceWatchOptions;
  readonly #hooks: ClientHooks;
  readonly #log: Logger;
  #loading = new AbortController();
  #session: { kubeconfig: string; watch: SourceWatch; end(): void } | undefined;
  #outage: Outage | undefined;

  constructor(cluster: Cluster, local: SourceWatchOptions, hooks: ClientHooks) {
    this.cluster = cluster;
    this.#local = local;
    this.#hooks = hooks;
    this.#log = local.log.child({ cluster: cluster.name });
    this.reload();
  }

  get watch(): SourceWatch | undefined {
    return this.#session?.watch;
  }

  get outage(): Outage | undefined {
    const problem = this.watch?.problem;
    return problem ? this.#unreachable(problem) : this.#outage;
  }

  uses(source: Source): boolean {
    const { namespace, name } = this.cluster.kubeconfig;
    return source.kind === 'Secret' && source.namespace === namespace && source.name === name;
  }

  reload(): void {
    this.#loading.abort();
    this.#loading = new AbortController();
    void this.#load(this.#loading.signal);
  }

  close(): void {
    this.#loading.abort();
    this.#disconnect();
  }

  async #load(signal: AbortSignal): Promise<void> {
    const { namespace, name } = this.cluster.kubeconfig;
    if (this.cluster.refusal) return this.#report(this.#refused(this.cluster.refusal));
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        const secret = await this.#local.client.find<Payload>(pathOf(SECRETS, namespace, name), { signal });
        if (!signal.aborted) this.#connect(secret);
        // Outside the watched namespaces, nothing tells us of a rotation.
        if (this.#local.namespaces?.includes(namespace) ?? true) return;
        await pause(LONGEST_RETRY, signal);
      } catch (error) {
        if (!this.#session && !signal.aborted) {
          const cause = messageOf(error);
          this.#report(hasCode(error, 403) ? this.#refused(cause) : this.#unreachable(cause));
        }
        await pause(backoff(failures, LONGEST_RETRY, error), signal);
      }
    }
  }

  #connect(secret: Payload | undefined): void {
    const { namespace, name, key } = this.cluster.kubeconfig;
    const origin = `key "${key}" of Secret ${namespace}/${name}`;
    const kubeconfig = Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();
    // Rancher rotates by deleting and creating; the old credentials serve in between.
    if (this.#session && (!secret || kubeconfig === this.#session.kubeconfig)) return;
    this.#disconnect();
    try {
      if (!kubeconfig) throw new SetupError(`${origin} is missing: create it`);
      const config = loadUntrustedKubeconfig(kubeconfig, origin);
      const client = new Client(() => config, this.#hooks);
      const cluster = this.cluster.name;
      const watch = new SourceWatch({
        ...this.#local,
        cluster,
        client,
        log: this.#log,
        namespaces: undefined,
      });
      const running = new AbortController();
      void watch.run(running.signal).finally(() => client.close());
      this.#session = { kubeconfig, watch, end: () => running.abort() };
      this.#outage = undefined;
    } catch (error) {
      this.#report(this.#refused(messageOf(error)));
    }
  }

  #disconnect(): void {
    this.#session?.end();
    this.#session = undefined;
  }

  #report(outage: Outage): void {
    if (outage.message === this.#outage?.message) return;
    this.#outage = outage;
    this.#log.warn({ error: outage.message }, 'cluster is not watched');
    this.#local.listener.onHealth(this.cluster.name);
  }

  #refused(cause: string): Outage {
    return { blocked: true, reason: 'KubeconfigRefused', message: `Cluster ${this.cluster.name}: ${cause}.` };
  }

  #unreachable(cause: string): Outage {
    const message = `Cluster ${this.cluster.name} cannot be watched (${cause}). Changes are caught up when it returns.`;
    return { blocked: false, reason: 'ClusterUnreachable', message };
  }
}

/** The other clusters that are watched: each for as long as an owner has a reference in it. */
export class RemoteClusters {
  readonly #local: SourceWatchOptions;
  readonly #hooks: ClientHooks;
  readonly #clusters = new Map<string, { remote: RemoteCluster; owners: Set<string> }>();

  constructor(local: SourceWatchOptions, hooks: ClientHooks) {
    this.#local = local;
    this.#hooks = hooks;
  }

  get(name: string): RemoteCluster | undefined {
    return this.#clusters.get(name)?.remote;
  }

  all(): RemoteCluster[] {
    return [...this.#clusters.values()].map(({ remote }) => remote);
  }

  acquire(cluster: Cluster, owner: string): RemoteCluster {
    let entry = this.#clusters.get(cluster.name);
    if (JSON.stringify(entry?.remote.cluster) !== JSON.stringify(cluster) || !entry) {
      entry?.remote.close();
      entry = {
        remote: new RemoteCluster(cluster, this.#local, this.#hooks),
        owners: entry?.owners ?? new Set(),
      };
      this.#clusters.set(cluster.name, entry);
    }
    entry.owners.add(owner);
    return entry.remote;
  }

  release(name: string, owner: string): void {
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
