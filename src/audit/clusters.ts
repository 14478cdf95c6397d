// How an audit reaches each cluster: through a context that the user names, or through a kubeconfig Secret.
import type { EvidenceCluster } from '../adapter.ts';
import type { Cache } from '../cache/cache.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';
import { parseReleaseSecretName } from '../helm/release.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError } from '../kube/errors.ts';
import { loadUntrustedKubeconfig } from '../kube/config/kubeconfig.ts';
import type { RestConfig } from '../kube/config/rest-config.ts';
import { withDeadline } from '../runtime/deadline.ts';
import { messageOf } from '../runtime/errors.ts';
import { CannotTell, FINDINGS } from '../verify/finding.ts';
import { Reader, type ReaderOptions, type Readers, type WatchedSecrets } from '../verify/reader.ts';

const CONNECT_LIMIT = 10_000;

export interface Access {
  /** By the name of a cluster, with or without its namespace. */
  contexts: Map<string, KubeClient>;
  connect(kubeconfig: RestConfig): KubeClient;
}

/** The readers of one audit. The empty name is the cluster that the command reads. */
export class Clusters {
  readonly local: Reader;
  /** As in "get on secrets in namespace shop". */
  readonly lacked = new Set<string>();
  readonly #cache: Cache;
  readonly #access: Access;
  readonly #remote = new Map<string, Promise<Reader>>();
  readonly #opened: KubeClient[] = [];

  constructor(cache: Cache, access: Access, justListed = false) {
    this.#cache = cache;
    this.#access = access;
    this.local = this.#reader(cache.sourceOptions.client, '', { watched: watchedSecrets(cache), justListed });
  }

  readersFor({ remote, client }: OwnerCluster): Readers {
    const home = remote ? this.#reader(client, 'that holds the owner') : this.local;
    return { home, of: (cluster) => this.of(cluster, home) };
  }

  /** `home` holds the kubeconfig. Throws `CannotTell`. */
  of(cluster: EvidenceCluster | undefined, home = this.local): Promise<Reader> {
    if (!cluster?.name) return Promise.resolve(this.local);
    const reader = this.#remote.get(cluster.name) ?? this.#open(cluster, home);
    this.#remote.set(cluster.name, reader);
    return reader;
  }

  close(): void {
    for (const client of this.#opened) client.close();
  }

  #reader(
    client: KubeClient,
    cluster: string,
    known?: Pick<ReaderOptions, 'watched' | 'justListed'>,
  ): Reader {
    return new Reader({
      client,
      cluster,
      onForbidden: (permission) => this.lacked.add(permission),
      ...known,
    });
  }

  async #open({ name, kubeconfig }: EvidenceCluster, home: Reader): Promise<Reader> {
    const { contexts } = this.#access;
    try {
      const client =
        contexts.get(name) ??
        contexts.get(name.replace(/^[^/]+\//, '')) ??
        (await this.#connect(kubeconfig, home));
      // One answer of any kind spares each of its owners a timeout of its own.
      await withDeadline(this.#cache.sourceOptions.clock, CONNECT_LIMIT, (signal) =>
        client.get('/version', { signal }).catch((error: unknown) => {
          if (!(error instanceof ApiError) || error.code === 401) throw error;
        }),
      );
      return this.#reader(client, name);
    } catch (error) {
      const message = `Cluster ${name} cannot be read: ${messageOf(error).replace(/\.$/, '')}.`;
      throw new CannotTell(FINDINGS.clusterUnreachable, message, `Pass --cluster-context ${name}=CONTEXT.`);
    }
  }

  async #connect(kubeconfig: EvidenceCluster['kubeconfig'], home: Reader): Promise<KubeClient> {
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

function watchedSecrets({ sources }: Cache): WatchedSecrets {
  const informer = sources.informers.Secret;
  const revisions = new Map<string, number>();
  for (const [key] of informer.entries()) {
    const [namespace, name = ''] = key.split('/');
    const { release, revision = 0 } = parseReleaseSecretName(name) ?? {};
    if (revision > (revisions.get(`${namespace}/${release}`) ?? 0))
      revisions.set(`${namespace}/${release}`, revision);
  }
  return {
    highestRevision: ({ namespace, name }) =>
      informer.covers(namespace) && informer.isSynced(namespace)
        ? (revisions.get(`${namespace}/${name}`) ?? 0)
        : undefined,
    resourceVersion: (namespace, name) => informer.get(namespace, name)?.resourceVersion,
  };
}
