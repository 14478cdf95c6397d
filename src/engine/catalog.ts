import type { Logger } from 'pino';
import type { Adapter, Kind, KubeObject, OwnerKind, Resource } from '../adapter.ts';
import type { Client } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { messageOf, SetupError } from '../kube/errors.ts';
import { Store } from '../kube/store.ts';
import { isTooLarge, TOO_LARGE } from '../kube/too-large.ts';
import { ANNOTATION_PREFIX } from './annotations.ts';
import { type OwnerId, ownerKey } from './record.ts';
import { same } from './same.ts';

const NO_ANNOTATIONS = Object.freeze({});

export interface Entry extends Resource {
  /** When this version arrived, on the monotonic clock. */
  seenAt: number;
  /** Why it has no state: `TOO_LARGE`, or what the adapter threw. */
  broken?: string;
  indexKeys?: string[];
}

export interface OwnerType {
  adapter: Adapter;
  kind: OwnerKind;
  store: Store<Entry>;
}

export interface CatalogOptions {
  adapters: Adapter[];
  client: Client;
  discovery: Discovery;
  log: Logger;
  namespaces?: string[];
  controllerNamespace: string;
  /** Something that an adapter can see has changed in this object, which is or was under these index keys. */
  onChange(resource: Resource, indexKeys: string[]): void;
  onHealth(): void;
}

export function resourceKey({
  type,
  namespace,
  name,
}: Pick<Resource, 'type' | 'namespace' | 'name'>): string {
  return ownerKey({ group: type.group, kind: type.kind, namespace, name });
}

/** The objects of every kind that the adapters watch, reduced and indexed. */
export class Catalog {
  readonly #options: CatalogOptions;
  readonly #kinds = new Map<Kind, { store: Store<Entry>; index: Map<string, Set<Entry>> }>();
  readonly #owners = new Map<string, OwnerType>();

  constructor(options: CatalogOptions) {
    this.#options = options;
    for (const adapter of options.adapters) {
      for (const kind of [...adapter.owners, ...(adapter.related ?? [])]) this.#watch(kind);
      for (const kind of adapter.owners) {
        const rival = this.ownerType(kind)?.adapter.name;
        if (rival) {
          throw new SetupError(
            `adapters ${rival} and ${adapter.name} both own ${kind.kind}: switch one of them off`,
          );
        }
        this.#owners.set(`${kind.group}/${kind.kind}`, { adapter, kind, store: this.storeOf(kind) });
      }
    }
  }

  get stores(): Store<Entry>[] {
    return [...this.#kinds.values()].map(({ store }) => store);
  }

  get ownerTypes(): OwnerType[] {
    return [...this.#owners.values()];
  }

  ownerType({ group, kind }: Pick<OwnerId, 'group' | 'kind'>): OwnerType | undefined {
    return this.#owners.get(`${group}/${kind}`);
  }

  storeOf(kind: Kind): Store<Entry> {
    const watched = this.#kinds.get(kind);
    if (!watched) throw new Error(`${kind.kind} is not among the adapter's "owners" or "related" kinds`);
    return watched.store;
  }

  find(kind: Kind, indexKey: string): Entry[] {
    return [...(this.#kinds.get(kind)?.index.get(indexKey) ?? [])];
  }

  #watch(kind: Kind): void {
    if (this.#kinds.has(kind)) return;
    const { client, discovery, log, namespaces, controllerNamespace } = this.#options;
    const index = new Map<string, Set<Entry>>();
    let warned = false;
    const store: Store<Entry> = new Store<Entry>({
      name: kind.kind,
      client,
      log,
      namespaces,
      locate: async () => {
        const api = await discovery.locate(kind);
        // Cluster-scoped objects go with the controller's namespace.
        if (!api || api.namespaced || (namespaces?.includes(controllerNamespace) ?? true)) return api;
        if (!warned)
          log.warn(
            { kind: kind.kind },
            "cluster-scoped kind is not tracked: add the controller's namespace to --namespaces",
          );
        warned = true;
        return undefined;
      },
      reduce: (object, previous) =>
        reduce(kind, store.api?.apiVersion ?? object.apiVersion, object, previous),
      onHealth: () => this.#options.onHealth(),
      onChange: (_key, before, after) => {
        reindex(index, before, after);
        const entry = after ?? before;
        if (!entry || looksTheSame(before, after)) return;
        this.#options.onChange(entry, [...(before?.indexKeys ?? []), ...(after?.indexKeys ?? [])]);
      },
    });
    this.#kinds.set(kind, { store, index });
  }
}

function reduce(type: Kind, apiVersion: string, object: KubeObject, previous: Entry | undefined): Entry {
  const { namespace = '', name, uid, resourceVersion, deletionTimestamp } = object.metadata;
  const ours = Object.entries(object.metadata.annotations ?? {})
    .filter(([key]) => key.startsWith(ANNOTATION_PREFIX))
    .map(([key, value]) => [key.slice(ANNOTATION_PREFIX.length), value] as const);
  const entry: Entry = {
    type,
    apiVersion,
    namespace,
    name,
    uid,
    resourceVersion,
    deleting: Boolean(deletionTimestamp),
    annotations: ours.length > 0 ? Object.fromEntries(ours) : NO_ANNOTATIONS,
    state: undefined,
    seenAt: Math.floor(performance.now()),
  };
  if (isTooLarge(object)) return { ...entry, broken: TOO_LARGE };
  try {
    // The items of a built-in kind's list do not name their type.
    entry.state = type.reduce(Object.assign(object, { apiVersion, kind: type.kind }), previous?.state);
    if (type.indexKeys) entry.indexKeys = type.indexKeys(entry);
  } catch (error) {
    entry.broken = messageOf(error);
  }
  return entry;
}

function looksTheSame(a: Entry | undefined, b: Entry | undefined): boolean {
  if (!a || !b || a.uid !== b.uid || a.deleting !== b.deleting || a.broken !== b.broken) return false;
  return same(a.annotations, b.annotations) && same(a.state, b.state);
}

function reindex(index: Map<string, Set<Entry>>, before: Entry | undefined, after: Entry | undefined): void {
  for (const key of before?.indexKeys ?? []) {
    const entries = index.get(key);
    if (before && entries?.delete(before) && entries.size === 0) index.delete(key);
  }
  for (const key of after?.indexKeys ?? []) {
    if (after) index.set(key, (index.get(key) ?? new Set<Entry>()).add(after));
  }
}
