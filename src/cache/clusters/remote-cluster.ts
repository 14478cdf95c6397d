import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Logger } from 'pino';
import type { Cluster, Source } from '../../adapter.ts';
import type { Payload } from '../../api/digest.ts';
import { REASONS } from '../../api/reasons.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { loadUntrustedKubeconfig } from '../../kube/kubeconfig.ts';
import { pathOf, SECRETS } from '../../kube/resources.ts';
import type { Standing } from '../../plan/action.ts';
import { retry } from '../../runtime/backoff.ts';
import { messageOf, SetupError } from '../../runtime/errors.ts';
import { SourceCache, type SourceCacheOptions } from '../sources.ts';

const LONGEST_RETRY = 30_000;

export type ClientFactory = (kubeconfig: KubeConfig) => KubeClient;

/** One other cluster's sources, reached through a kubeconfig in a local Secret that may rotate. */
export class RemoteCluster {
  readonly cluster: Cluster;
  readonly #local: SourceCacheOptions;
  readonly #createClient: ClientFactory;
  readonly #log: Logger;
  #loading = new AbortController();
  #session: { kubeconfig: string; watch: SourceCache; end(): void } | undefined;
  #outage: Standing | undefined;

  constructor(cluster: Cluster, local: SourceCacheOptions, createClient: ClientFactory) {
    this.cluster = cluster;
    this.#local = local;
    this.#createClient = createClient;
    this.#log = local.log.child({ cluster: cluster.name });
    this.reload();
  }

  get watch(): SourceCache | undefined {
    return this.#session?.watch;
  }

  /** Why its sources cannot be read. */
  get outage(): Standing | undefined {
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
    const { client, clock, namespaces } = this.#local;
    const { namespace, name } = this.cluster.kubeconfig;
    if (this.cluster.refusal) return this.#report(this.#refused(this.cluster.refusal));
    const shouldRetry = (error: unknown) => {
      const cause = messageOf(error);
      if (!this.#session) this.#report(hasCode(error, 403) ? this.#refused(cause) : this.#unreachable(cause));
      return true;
    };
    while (!signal.aborted) {
      const secret = await retry(clock, { longest: LONGEST_RETRY, shouldRetry, signal }, () =>
        client.find<Payload>(pathOf(SECRETS, namespace, name), { signal }),
      ).catch(() => undefined);
      if (!signal.aborted) this.#connect(secret);
      // Outside the watched namespaces, nothing tells us of a rotation.
      if (namespaces?.includes(namespace) ?? true) return;
      await clock.sleep(LONGEST_RETRY, signal);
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
      const client = this.#createClient(config);
      const cluster = this.cluster.name;
      const watch = new SourceCache({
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

  #report(outage: Standing): void {
    if (outage.message === this.#outage?.message) return;
    this.#outage = outage;
    this.#log.warn({ error: outage.message }, 'cluster is not watched');
    this.#local.listener.onHealth(this.cluster.name);
  }

  #refused(cause: string): Standing {
    return {
      phase: 'Blocked',
      stage: 'unobserved',
      reason: REASONS.kubeconfigRefused,
      message: `Cluster ${this.cluster.name}: ${cause}.`,
    };
  }

  #unreachable(cause: string): Standing {
    const message = `Cluster ${this.cluster.name} cannot be watched (${cause}). Changes are caught up when it returns.`;
    return { phase: 'Pending', reason: REASONS.clusterUnreachable, message };
  }
}
