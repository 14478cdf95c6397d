// The producers of one cluster, by what they write and read.
import {
  type Production,
  type ProducerKind,
  type ProviderKey,
  type Resource,
  selects,
  sharesProviderKey,
  type Source,
} from '../adapter.ts';
import { type OwnerId, ownerKey, resourceKey, sourceKey } from '../api/keys.ts';
import { intact } from '../api/resource.ts';
import type { ApiResource } from '../kube/resources.ts';
import { once } from '../runtime/remembered.ts';
import type { Cluster } from './cluster.ts';
import type { Estate } from './estate.ts';

export interface FoundProducer {
  id: OwnerId;
  cluster: Cluster;
  kind: ProducerKind;
  api: ApiResource;
  resource: Resource;
  production: Production;
  /** The entries at a provider through which it has the credential that was asked about. */
  credentialKeys: Set<ProviderKey>;
}

export class ProducerIndex {
  readonly all: FoundProducer[];
  readonly #byKey = new Map<string, FoundProducer>();
  readonly #writers = new Map<string, FoundProducer[]>();
  readonly #readers = new Map<string, FoundProducer[]>();
  readonly #byProvider = new Map<string, Set<FoundProducer>>();

  constructor(all: FoundProducer[]) {
    this.all = all;
    for (const producer of all) {
      const { writes, reads = [], syncs = [], pushes = [], readsLabelled } = producer.production;
      this.#byKey.set(resourceKey(producer.resource), producer);
      for (const source of writes) once(this.#writers, sourceKey(source), () => []).push(producer);
      for (const key of new Set([...reads.map(sourceKey), ...(readsLabelled ? [producer.id.namespace] : [])]))
        once(this.#readers, key, () => []).push(producer);
      for (const { provider, key } of [...syncs, ...pushes])
        for (const id of [provider, `${provider} ${key ?? ''}`])
          once(this.#byProvider, id, () => new Set()).add(producer);
    }
  }

  get(id: OwnerId): FoundProducer | undefined {
    return this.#byKey.get(ownerKey(id));
  }

  writersOf(source: Source): FoundProducer[] {
    return this.#writers.get(sourceKey(source)) ?? [];
  }

  readersOf(source: Source, labels: Readonly<Record<string, string>>): FoundProducer[] {
    const selecting = (source.kind === 'Secret' ? this.#readers.get(source.namespace) : undefined) ?? [];
    return [
      ...(this.#readers.get(sourceKey(source)) ?? []),
      ...selecting.filter(({ production }) => selects(production.readsLabelled ?? {}, labels)),
    ];
  }

  /** Each entry, of any producer, that a change of this one can concern. */
  sharing(wanted: ProviderKey, side: 'syncs' | 'pushes'): { producer: FoundProducer; key: ProviderKey }[] {
    const { provider, key } = wanted;
    const ids = key === undefined ? [provider] : [`${provider} ${key}`, `${provider} `];
    return [...new Set(ids.flatMap((id) => [...(this.#byProvider.get(id) ?? [])]))].flatMap((producer) =>
      (producer.production[side] ?? [])
        .filter((each) => sharesProviderKey(wanted, each))
        .map((key) => ({ producer, key })),
    );
  }
}

export async function listProducers(estate: Estate, cluster: Cluster): Promise<ProducerIndex> {
  const { adapters, guessedNamespaces } = estate.inspector;
  const where = cluster.ref ? ` on cluster ${cluster.ref.name}` : '';
  const found = adapters.flatMap(({ producers = [], producerContext = [] }) => {
    // Where the user has chosen the namespaces, what is cluster-scoped may be out of reach.
    const isNeeded = async (kind: ProducerKind | (typeof producerContext)[number]) =>
      !cluster.namespaces ||
      guessedNamespaces ||
      (await cluster.connection.locate(kind))?.namespaced !== false;
    const list = (kind: (typeof producerContext)[number]) =>
      cluster.resources(kind).catch(async (error: unknown) => {
        estate.omitFor(`${kind.kind}s${where}`, error, await isNeeded(kind).catch(() => true));
        return [];
      });
    const context = Promise.all(producerContext.map(list));
    return producers.map(async (kind) => {
      const [objects] = await Promise.all([list(kind), context]);
      const api = objects.length > 0 ? await cluster.connection.locate(kind) : undefined;
      return objects.flatMap((object): FoundProducer[] => {
        const id = { group: kind.group, kind: kind.kind, namespace: object.namespace, name: object.name };
        try {
          const production = kind.produce(intact(object), cluster.view);
          return api
            ? [{ id, cluster, kind, api, resource: object, production, credentialKeys: new Set() }]
            : [];
        } catch {
          estate.omit(`${id.kind} ${id.namespace}/${id.name}${where}, which its adapter cannot read`);
          return [];
        }
      });
    });
  });
  return new ProducerIndex((await Promise.all(found)).flat());
}
