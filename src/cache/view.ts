import {
  type Cluster,
  type Kind,
  nameOf,
  type Resource,
  type Source,
  type SourceKind,
  type View,
} from '../adapter.ts';
import { NotSynced } from '../plan/adapter-calls.ts';
import { dependencyKey } from './dependencies.ts';
import type { CachedObject, ObjectCache } from './objects.ts';
import type { SourceCache } from './sources.ts';

export interface ViewOptions {
  objects: ObjectCache;
  /** The empty name is the local cluster. Undefined if that cluster is not watched. */
  sourcesIn(cluster: string): SourceCache | undefined;
  onRead(thing: string): void;
}

/** What an adapter sees. It reports each read, and refuses to answer from a cache that is not filled. */
export class CacheView implements View {
  readonly #options: ViewOptions;

  constructor(options: ViewOptions) {
    this.#options = options;
  }

  get<State>(kind: Kind<State>, namespace: string, name: string): Resource<State> | undefined {
    const informer = this.#options.objects.informerOf(kind);
    this.#options.onRead(dependencyKey.object({ type: kind, namespace, name }));
    if (!informer.isSynced(namespace)) throw new NotSynced();
    const entry = informer.get(namespace, name);
    return entry && intact<State>(entry);
  }

  find<State>(kind: Kind<State>, indexKey: string): Resource<State>[] {
    const { objects } = this.#options;
    this.#options.onRead(dependencyKey.index(kind, indexKey));
    if (!objects.informerOf(kind).isSynced()) throw new NotSynced();
    return objects.find(kind, indexKey).map(intact<State>);
  }

  marks(source: Source, cluster?: Cluster): Readonly<Record<string, string>> | undefined {
    this.#options.onRead(dependencyKey.source(cluster?.name ?? '', source));
    const watch = this.#options.sourcesIn(cluster?.name ?? '');
    if (!cluster && !watch?.informers[source.kind].isSynced(source.namespace)) throw new NotSynced();
    const metadata = watch?.metadata(source);
    return metadata && (metadata.marks ?? {});
  }

  sourceNames(kind: SourceKind, namespace: string): string[] {
    this.#options.onRead(dependencyKey.sourceNames(kind, namespace));
    const informer = this.#options.sourcesIn('')?.informers[kind];
    if (!informer?.isSynced(namespace)) throw new NotSynced();
    const prefix = `${namespace}/`;
    const names: string[] = [];
    for (const [key] of informer.entries()) if (key.startsWith(prefix)) names.push(key.slice(prefix.length));
    return names.sort();
  }
}

export function intact<State>(entry: CachedObject): Resource<State> {
  if (entry.broken !== undefined) throw new Error(`cannot read ${nameOf(entry)}: ${entry.broken}`);
  return entry as Resource as Resource<State>;
}
