// How a command reaches each cluster: through a context that the user names, or through a kubeconfig Secret.
import type { EvidenceCluster, Kind } from '../adapter.ts';
import type { ClusterRef } from '../graph/model.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { KubeClient } from '../kube/client.ts';
import { loadUntrustedKubeconfig } from '../kube/config/kubeconfig.ts';
import type { RestConfig } from '../kube/config/rest-config.ts';
import { Discovery } from '../kube/discovery.ts';
import { ApiError } from '../kube/errors.ts';
import type { ApiResource } from '../kube/resources.ts';
import type { Clock } from '../runtime/clock.ts';
import { withDeadline } from '../runtime/deadline.ts';
import { messageOf } from '../runtime/errors.ts';
import { remembered } from '../runtime/remembered.ts';
import { CannotTell, FINDINGS } from '../verify/finding.ts';
import { Past } from '../verify/past.ts';
import type { Reader } from '../verify/reader.ts';

const CONNECT_LIMIT = 10_000;

export interface Access {
  /** By the name of a cluster, with or without its namespace. */
  contexts: Map<string, KubeClient>;
  connect(kubeconfig: RestConfig): KubeClient;
}

/** A cluster is known by the kubeconfig that leads to it, and by the cluster that holds that. */
export function refOf({ name, kubeconfig }: EvidenceCluster, home?: ClusterRef): ClusterRef {
  const way = kubeconfig && [kubeconfig.namespace, kubeconfig.name, kubeconfig.keys[0]].join('/');
  return { id: JSON.stringify([home?.name, name, way]), name };
}

/** The names by which a user may mean a cluster, the most exact first. */
export function aliasesOf(name: string): string[] {
  const names = [name, name.replace(/^([^/:]+\/[^:]+):.*$/, '$1')];
  return [...new Set([...names, ...names.map((each) => each.replace(/^[^/:]+\//, ''))])];
}

export class Connection {
  readonly ref: ClusterRef | undefined;
  readonly client: KubeClient;
  readonly past: Past;
  readonly #discovery: Discovery;
  readonly #apis = new Map<string, Promise<ApiResource | undefined>>();

  constructor(ref: ClusterRef | undefined, client: KubeClient, clock: Clock, discovery?: Discovery) {
    [this.ref, this.client, this.past] = [ref, client, new Past(client)];
    this.#discovery = discovery ?? new Discovery(client, clock);
  }

  /** Undefined if the cluster does not serve it. */
  locate(kind: Pick<Kind, 'group' | 'kind' | 'versions'>): Promise<ApiResource | undefined> {
    return remembered(this.#apis, `${kind.group}/${kind.kind}`, () => this.#discovery.locate(kind));
  }
}

/** They last for a whole command, over all the rounds of a wait. */
export class Connections {
  readonly local: Connection;
  readonly #clock: Clock;
  readonly #access: Access;
  readonly #remote = new Map<string, Promise<Connection>>();
  /** The cluster that each context has been taken for. */
  readonly #meant = new Map<string, string>();
  readonly #opened: KubeClient[] = [];

  constructor({ client, clock, cache }: Inspector, access: Access) {
    [this.#clock, this.#access] = [clock, access];
    const discovery = cache.ownerClusters.find(({ remote }) => !remote)?.discovery;
    this.local = new Connection(undefined, client, clock, discovery);
  }

  /** `home` holds the kubeconfig. Throws `CannotTell`. */
  open(cluster: EvidenceCluster, ref: ClusterRef, home: Reader): Promise<Connection> {
    return remembered(this.#remote, ref.id, async () => {
      try {
        const client = this.#contextFor(ref) ?? (await this.#connect(cluster, home));
        // One answer of any kind spares each of its owners a timeout of its own.
        await withDeadline(this.#clock, CONNECT_LIMIT, (signal) =>
          client.get('/version', { signal }).catch((error: unknown) => {
            if (!(error instanceof ApiError) || error.code === 401) throw error;
          }),
        );
        return new Connection(ref, client, this.#clock);
      } catch (error) {
        const message = `Cluster ${ref.name} cannot be read: ${messageOf(error).replace(/\.$/, '')}.`;
        throw new CannotTell(
          FINDINGS.clusterUnreachable,
          message,
          `Pass --cluster-context ${ref.name}=CONTEXT.`,
        );
      }
    });
  }

  close(): void {
    for (const client of this.#opened) client.close();
  }

  #contextFor({ name }: ClusterRef): KubeClient | undefined {
    const alias = aliasesOf(name).find((each) => this.#access.contexts.has(each));
    if (alias === undefined) return undefined;
    const other = this.#meant.get(alias) ?? name;
    if (other !== name) throw new Error(`the context for "${alias}" is also meant for cluster ${other}`);
    this.#meant.set(alias, name);
    return this.#access.contexts.get(alias);
  }

  async #connect({ kubeconfig }: EvidenceCluster, home: Reader): Promise<KubeClient> {
    if (!kubeconfig) throw new Error('no kubeconfig Secret of it is known');
    const { namespace, name, keys } = kubeconfig;
    const secret = await home.source({ kind: 'Secret', namespace, name });
    const encoded = keys.map((key) => secret?.data?.[key]).find(Boolean);
    const origin = `Secret ${namespace}/${name}`;
    if (!encoded) throw new Error(`${origin} holds no kubeconfig`);
    const client = this.#access.connect(
      loadUntrustedKubeconfig(Buffer.from(encoded, 'base64').toString(), origin),
    );
    this.#opened.push(client);
    return client;
  }
}
