import type { Logger } from 'pino';
import type { Cluster, Source } from '../../adapter.ts';
import type { Payload } from '../../api/digest.ts';
import { REASONS } from '../../api/reasons.ts';
import type { KubeClient } from '../../kube/client.ts';
import { loadUntrustedKubeconfig } from '../../kube/config/kubeconfig.ts';
import type { RestConfig } from '../../kube/config/rest-config.ts';
import { hasCode } from '../../kube/errors.ts';
import { pathOf, SECRETS } from '../../kube/resources.ts';
import type { StatusSummary } from '../../plan/action.ts';
import { retry } from '../../runtime/backoff.ts';
import { messageOf, SetupError } from '../../runtime/errors.ts';
import type { SourceCacheOptions } from '../sources.ts';
import { RemoteSources, type RemoteSourcesOptions } from './remote-sources.ts';

const LONGEST_RETRY = 30_000;

export type ClientFactory = (kubeconfig: RestConfig) => KubeClient;

export interface RemoteClusterOptions extends Pick<RemoteSourcesOptions, 'digester' | 'admit'> {
  local: SourceCacheOptions;
  createClient: ClientFactory;
  /** For how long credentials are still used once their Secret is gone. */
  deleteGrace: number;
}

/** One other cluster's sources, reached through a kubeconfig in a local Secret that may rotate. */
export class RemoteCluster {
  readonly cluster: Cluster;
  /** What each owner reads here. */
  readonly readers: Map<string, Source[]>;
  readonly #options: RemoteClusterOptions;
  readonly #log: Logger;
  #loading = new AbortController();
  #session: { kubeconfig: string; client: KubeClient; sources: RemoteSources; end(): void } | undefined;
  #cancelGrace: (() => void) | undefined;
  #outage: StatusSummary | undefined;

  constructor(cluster: Cluster, options: RemoteClusterOptions, readers = new Map<string, Source[]>()) {
    this.cluster = cluster;
    this.readers = readers;
    this.#options = options;
    this.#log = options.local.log.child({ cluster: cluster.name });
    this.reload();
  }

  get sources(): RemoteSources | undefined {
    return this.#session?.sources;
  }

  /** Undefined during an outage. */
  get client(): KubeClient | undefined {
    return this.outage ? undefined : this.#session?.client;
  }

  /** Why its sources cannot be read. */
  get outage(): StatusSummary | undefined {
    const problem = this.sources?.problem;
    return problem ? this.#unreachable(problem) : this.#outage;
  }

  /** What nobody reads any more is dropped when something new is asked for. */
  read(owner: string, sources: Source[]): void {
    this.readers.set(owner, sources);
    if (!sources.every((source) => this.sources?.isFollowed(source) ?? true)) this.#follow();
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
    const { local, admit } = this.#options;
    const { client, clock, namespaces } = local;
    const { namespace, name } = this.cluster.kubeconfig;
    if (this.cluster.refusal) return this.#report(this.#refused(this.cluster.refusal));
    const shouldRetry = (error: unknown) => {
      const cause = messageOf(error);
      if (!this.#session) this.#report(hasCode(error, 403) ? this.#refused(cause) : this.#unreachable(cause));
      return true;
    };
    while (!signal.aborted) {
      const secret = await retry(clock, { longest: LONGEST_RETRY, shouldRetry, signal }, () =>
        admit(() => client.find<Payload>(pathOf(SECRETS, namespace, name), { signal })),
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
    const { local, createClient, deleteGrace } = this.#options;
    if (this.#session && !secret) {
      // Rancher rotates by deleting and creating; the old credentials serve in between.
      this.#cancelGrace ??= local.clock.setTimer(deleteGrace, () => {
        this.#disconnect();
        this.#connect(undefined);
      });
      return;
    }
    this.#endGrace();
    if (kubeconfig === this.#session?.kubeconfig) return;
    this.#disconnect();
    try {
      if (!kubeconfig) throw new SetupError(`${origin} is missing: create it`);
      const client = createClient(loadUntrustedKubeconfig(kubeconfig, origin));
      const running = new AbortController();
      const access = { cluster: this.cluster.name, client, log: this.#log };
      const sources = new RemoteSources({ ...this.#options, ...local, ...access }, running.signal);
      running.signal.addEventListener('abort', () => client.close());
      this.#session = { kubeconfig, client, sources, end: () => running.abort() };
      this.#outage = undefined;
      this.#follow();
    } catch (error) {
      this.#report(this.#refused(messageOf(error)));
    }
  }

  #follow(): void {
    this.sources?.follow([...this.readers.values()].flat());
  }

  #endGrace(): void {
    this.#cancelGrace?.();
    this.#cancelGrace = undefined;
  }

  #disconnect(): void {
    this.#endGrace();
    this.#session?.end();
    this.#session = undefined;
  }

  #report(outage: StatusSummary): void {
    if (outage.message === this.#outage?.message) return;
    this.#outage = outage;
    this.#log.warn({ error: outage.message }, 'cluster is not watched');
    this.#options.local.listener.onHealth(this.cluster.name);
  }

  #refused(cause: string): StatusSummary {
    return {
      phase: 'Blocked',
      stage: 'unobserved',
      reason: REASONS.kubeconfigRefused,
      message: `Cluster ${this.cluster.name}: ${cause}.`,
    };
  }

  #unreachable(cause: string): StatusSummary {
    const message = `Cluster ${this.cluster.name} cannot be watched (${cause}). Changes are caught up when it returns.`;
    return { phase: 'Pending', reason: REASONS.clusterUnreachable, message };
  }
}
