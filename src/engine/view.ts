import {
  type Cluster,
  type Kind,
  nameOf,
  type Resource,
  type Source,
  type SourceKind,
  type View,
} from '../adapter.ts';
import { sourceKey, type SourceWatch } from '../sources/watch.ts';
import { type Catalog, type Entry, resourceKey } from './catalog.ts';

/** Something that the owner depends on has not been listed yet. It is looked at again once it has. */
export class NotSynced extends Error {}

/** The names under which the reverse index knows what an owner has read. */
export const things = {
  source: (cluster: string, source: Source) => [cluster, sourceKey(source)].join('|'),
  sourceNames: (kind: SourceKind, namespace: string) => `names|${kind}|${namespace}`,
  cluster: (name: string) => `cluster|${name}`,
  object: resourceKey,
  index: ({ group, kind }: Kind, indexKey: string) => `index|${group}/${kind}|${indexKey}`,
};

export interface ViewOptions {
  catalog: Catalog;
  /** The empty name is the local cluster. Undefined if that cluster is not watched. */
  sourcesIn(cluster: string): SourceWatch | undefined;
  onRead(thing: string): void;
}

/** What an adapter sees. It reports each read, and refuses to answer from a cache that is not filled. */
export class CacheView implements View {
  readonly #options: ViewOptions;

  constructor(options: ViewOptions) {
    this.#options = options;
  }

  get<State>(kind: Kind<State>, namespace: string, name: string): Resource<State> | undefined {
    const store = this.#options.catalog.storeOf(kind);
    this.#options.onRead(things.object({ type: kind, namespace, name }));
    if (!store.isSynced(namespace)) throw new NotSynced();
    const entry = store.get(namespace, name);
    return entry && intact<State>(entry);
  }

  find<State>(kind: Kind<State>, indexKey: string): Resource<State>[] {
    const { catalog } = this.#options;
    this.#options.onRead(things.index(kind, indexKey));
    if (!catalog.storeOf(kind).isSynced()) throw new NotSynced();
    return catalog.find(kind, indexKey).map(intact<State>);
  }

  marks(source: Source, cluster?: Cluster): Readonly<Record<string, string>> | undefined {
    this.#options.onRead(things.source(cluster?.name ?? '', source));
    const watch = this.#options.sourcesIn(cluster?.name ?? '');
    if (!cluster && !watch?.stores[source.kind].isSynced(source.namespace)) throw new NotSynced();
    const metadata = watch?.metadata(source);
    return metadata && (metadata.marks ?? {});
  }

  sourceNames(kind: SourceKind, namespace: string): string[] {
    this.#options.onRead(things.sourceNames(kind, namespace));
    const store = this.#options.sourcesIn('')?.stores[kind];
    if (!store?.isSynced(namespace)) throw new NotSynced();
    const prefix = `${namespace}/`;
    const names: string[] = [];
    for (const [key] of store.entries()) if (key.startsWith(prefix)) names.push(key.slice(prefix.length));
    return names.sort();
  }
}

export function intact<State>(entry: Entry): Resource<State> {
  if (entry.broken !== undefined) throw new Error(`cannot read ${nameOf(entry)}: ${entry.broken}`);
  return entry as Resource as Resource<State>;
}
