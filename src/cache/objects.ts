import type { Adapter, Copier, Kind, KubeObject, OwnerKind, ProducerKind, Resource } from '../adapter.ts';
import { ANNOTATION_PREFIX } from '../api/annotations.ts';
import type { OwnerId } from '../api/keys.ts';
import type { ReducedObject } from '../api/resource.ts';
import type { Discovery } from '../kube/discovery.ts';
import { type ClusterAccess, Informer } from '../kube/informer/informer.ts';
import { isTooLarge, TOO_LARGE } from '../kube/informer/too-large.ts';
import { jsonEqual } from '../runtime/equal.ts';
import { messageOf, SetupError } from '../runtime/errors.ts';

const NO_ANNOTATIONS = Object.freeze({});

export interface CachedObject extends ReducedObject {
  /** When this version arrived, on the monotonic clock. */
  seenAt: number;
  indexKeys?: string[];
  /** The labels and annotations that tell which owner has rendered it. Only under `Selection.chains`. */
  stamps?: Record<string, string>;
}

export interface OwnerType {
  adapter: Adapter;
  kind: OwnerKind;
  informer: Informer<CachedObject>;
}

/** What the policies select by. */
export interface Selection {
  labels: string[];
  /** An owner must not slip out of a policy because its cluster is out of sight, so the related kinds of a tool's own group are not optional. */
  clusters: boolean;
  /** The kinds that write sources are watched too. */
  producers?: boolean;
  /** Who has rendered each object is followed. The owners of the `observed` adapters are read, and never tracked. */
  chains?: { observed: Adapter[]; stampKeys: string[] };
}

export interface ObjectCacheOptions extends ClusterAccess {
  selection?: Selection;
  adapters: Adapter[];
  discovery: Discovery;
  namespaces?: string[];
  controllerNamespace: string;
  /** Something that an adapter can see has changed in this object, which is or was under these index keys. */
  onChange(resource: Resource, indexKeys: string[]): void;
  onHealth(): void;
}

/** The objects of every kind that the adapters watch, reduced and indexed. */
export class ObjectCache {
  readonly #options: ObjectCacheOptions;
  readonly #kinds = new Map<
    Kind,
    { informer: Informer<CachedObject>; index: Map<string, Set<CachedObject>> }
  >();
  readonly #owners = new Map<string, OwnerType>();
  /** See `Selection.chains` for these two. */
  readonly stampKeys: string[];
  readonly observedTypes: OwnerType[] = [];
  /** Those that are watched, and the kinds that they look up. */
  readonly producerKinds: ProducerKind[];
  readonly producerContext: Kind[];
  readonly copiers: Copier[];

  constructor(options: ObjectCacheOptions) {
    this.#options = options;
    const { adapters, selection } = options;
    this.stampKeys = selection?.chains?.stampKeys ?? [];
    const producing = selection?.producers ? adapters : [];
    this.producerKinds = producing.flatMap(({ producers = [] }) => producers);
    this.producerContext = producing.flatMap(({ producerContext = [] }) => producerContext);
    this.copiers = adapters.flatMap(({ copiers = [] }) => copiers);
    for (const kind of [...this.producerKinds, ...this.producerContext]) this.#watch(kind, true);
    for (const adapter of adapters) {
      const { owners, related = [] } = adapter;
      for (const kind of [...owners, ...related]) this.#watch(kind, isOptional(kind, adapter, selection));
      for (const kind of adapter.owners) {
        const rival = this.ownerType(kind)?.adapter.name;
        if (rival) {
          throw new SetupError(
            `adapters ${rival} and ${adapter.name} both own ${kind.kind}: switch one of them off`,
          );
        }
        this.#owners.set(`${kind.group}/${kind.kind}`, { adapter, kind, informer: this.informerOf(kind) });
      }
    }
    for (const adapter of selection?.chains?.observed ?? []) {
      for (const kind of adapter.owners.filter((each) => !this.ownerType(each))) {
        this.#watch(kind, true);
        this.observedTypes.push({ adapter, kind, informer: this.informerOf(kind) });
      }
    }
  }

  get informers(): Informer<CachedObject>[] {
    return [...this.#kinds.values()].map(({ informer }) => informer);
  }

  get ownerTypes(): OwnerType[] {
    return [...this.#owners.values()];
  }

  ownerType({ group, kind }: Pick<OwnerId, 'group' | 'kind'>): OwnerType | undefined {
    return this.#owners.get(`${group}/${kind}`);
  }

  watches(kind: Kind): boolean {
    return this.#kinds.get(kind)?.informer.api !== undefined;
  }

  informerOf(kind: Kind): Informer<CachedObject> {
    const watched = this.#kinds.get(kind);
    if (!watched) throw new Error(`${kind.kind} is not among the adapter's "owners" or "related" kinds`);
    return watched.informer;
  }

  find(kind: Kind, indexKey: string): CachedObject[] {
    return [...(this.#kinds.get(kind)?.index.get(indexKey) ?? [])];
  }

  #watch(kind: Kind, optional: boolean): void {
    if (this.#kinds.has(kind)) return;
    const { client, clock, discovery, log, onRelist, namespaces, controllerNamespace, selection } =
      this.#options;
    const index = new Map<string, Set<CachedObject>>();
    let warned = false;
    const informer: Informer<CachedObject> = new Informer<CachedObject>({
      name: kind.kind,
      client,
      clock,
      log,
      onRelist,
      namespaces,
      whenForbidden: optional
        ? `${kind.kind}s of ${kind.group} may not be listed, so they are disregarded. Grant list and watch on them.`
        : undefined,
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
      reduce: (object, previous) => {
        const apiVersion = informer.api?.apiVersion ?? object.apiVersion;
        const entry = reduceObject(kind, apiVersion, object, previous, clock.monotonic());
        if (selection?.labels.length) entry.labels = labelsAmong(object, selection.labels);
        if (this.stampKeys.length > 0) entry.stamps = marksAmong(object, this.stampKeys);
        return entry;
      },
      onHealth: () => this.#options.onHealth(),
      onChange: (_key, before, after) => {
        reindex(index, before, after);
        const entry = after ?? before;
        if (!entry || looksTheSame(before, after)) return;
        this.#options.onChange(entry, [...(before?.indexKeys ?? []), ...(after?.indexKeys ?? [])]);
      },
    });
    this.#kinds.set(kind, { informer, index });
  }
}

function isOptional(
  kind: Kind,
  { optional = [], owners }: Adapter,
  selection: Selection | undefined,
): boolean {
  const mayLabelClusters =
    owners.some(({ group }) => group === kind.group) && !owners.some((it) => it === kind);
  return optional.includes(kind) && !(selection?.clusters && mayLabelClusters);
}

export function reduceObject(
  type: Kind,
  apiVersion: string,
  object: KubeObject,
  previous: CachedObject | undefined,
  now: number,
): CachedObject {
  const { namespace = '', name, uid, resourceVersion, deletionTimestamp } = object.metadata;
  const ours = Object.entries(object.metadata.annotations ?? {})
    .filter(([key]) => key.startsWith(ANNOTATION_PREFIX))
    .map(([key, value]) => [key.slice(ANNOTATION_PREFIX.length), value] as const);
  const entry: CachedObject = {
    type,
    apiVersion,
    namespace,
    name,
    uid,
    resourceVersion,
    deleting: Boolean(deletionTimestamp),
    annotations: ours.length > 0 ? Object.fromEntries(ours) : NO_ANNOTATIONS,
    state: undefined,
    seenAt: Math.floor(now),
  };
  if (isTooLarge(object)) return { ...entry, broken: TOO_LARGE, tooLarge: true };
  try {
    // The items of a built-in kind's list do not name their type.
    entry.state = type.reduce(Object.assign(object, { apiVersion, kind: type.kind }), previous?.state);
    if (type.indexKeys) entry.indexKeys = type.indexKeys(entry);
  } catch (error) {
    entry.broken = messageOf(error);
  }
  return entry;
}

function labelsAmong({ metadata: { labels = {} } }: KubeObject, keys: string[]): Resource['labels'] {
  const selected = Object.entries(labels).filter(([key]) => keys.includes(key));
  return selected.length > 0 ? Object.fromEntries(selected) : undefined;
}

function marksAmong({ metadata }: KubeObject, keys: string[]): CachedObject['stamps'] {
  const marks = Object.entries({ ...metadata.labels, ...metadata.annotations });
  const selected = marks.filter(([key]) => keys.includes(key));
  return selected.length > 0 ? Object.fromEntries(selected) : undefined;
}

function looksTheSame(a: CachedObject | undefined, b: CachedObject | undefined): boolean {
  if (!a || !b || a.uid !== b.uid || a.deleting !== b.deleting || a.broken !== b.broken) return false;
  return (['annotations', 'labels', 'stamps', 'state'] as const).every((field) =>
    jsonEqual(a[field], b[field]),
  );
}

function reindex(
  index: Map<string, Set<CachedObject>>,
  before: CachedObject | undefined,
  after: CachedObject | undefined,
): void {
  for (const key of before?.indexKeys ?? []) {
    const entries = index.get(key);
    if (before && entries?.delete(before) && entries.size === 0) index.delete(key);
  }
  for (const key of after?.indexKeys ?? []) {
    if (after) index.set(key, (index.get(key) ?? new Set<CachedObject>()).add(after));
  }
}
