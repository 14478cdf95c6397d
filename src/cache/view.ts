import type { Cluster, Kind, NameFilter, Resource, Source, SourceKind } from '../adapter.ts';
import { intact } from '../api/resource.ts';
import type { Informer } from '../kube/informer/informer.ts';
import type { NamespaceSettings, TrackingView } from '../plan/namespace.ts';
import { NotSynced } from '../runtime/errors.ts';
import { dependencyKey, type NameQuery } from './dependencies.ts';
import type { NamespaceEntry } from './namespaces.ts';
import type { ObjectCache } from './objects.ts';
import type { SourceCache, SourceMetadata } from './sources.ts';

export interface ViewOptions {
  objects: ObjectCache;
  sources: SourceCache;
  namespaces?: Informer<NamespaceEntry>;
  /** Of a source in another cluster. Undefined also while that is not known. */
  remoteMetadata?: (cluster: string, source: Source) => SourceMetadata | undefined;
  /** Told of each dependency at once, so that no change falls between a read and its entry in the index. */
  onRead?: (dependency: string, query?: NameQuery) => void;
}

/** What an adapter sees. It reports each read, and refuses to answer from a cache that is not filled. */
export class CacheView implements TrackingView {
  /** Everything that was read through it. */
  readonly dependencies = new Set<string>();
  /** The sources in another cluster whose marks were asked for. */
  readonly remoteSources: Source[] = [];
  readonly #options: ViewOptions;

  constructor(options: ViewOptions) {
    this.#options = options;
  }

  dependOn(dependency: string, query?: NameQuery): void {
    this.dependencies.add(dependency);
    this.#options.onRead?.(dependency, query);
  }

  get<State>(kind: Kind<State>, namespace: string, name: string): Resource<State> | undefined {
    const informer = this.#options.objects.informerOf(kind);
    this.dependOn(dependencyKey.object({ type: kind, namespace, name }));
    if (!informer.isSynced(namespace)) throw new NotSynced();
    const entry = informer.get(namespace, name);
    return entry && intact<State>(entry);
  }

  find<State>(kind: Kind<State>, indexKey: string): Resource<State>[] {
    const { objects } = this.#options;
    this.dependOn(dependencyKey.index(kind, indexKey));
    if (!objects.informerOf(kind).isSynced()) throw new NotSynced();
    return objects.find(kind, indexKey).map(intact<State>);
  }

  marks(source: Source, cluster?: Cluster): Readonly<Record<string, string>> | undefined {
    this.dependOn(dependencyKey.source(cluster?.name ?? '', source));
    const { sources, remoteMetadata } = this.#options;
    if (cluster) this.remoteSources.push(source);
    else if (!sources.informers[source.kind].isSynced(source.namespace)) throw new NotSynced();
    const metadata = cluster ? remoteMetadata?.(cluster.name, source) : sources.metadata(source);
    return metadata && (metadata.marks ?? {});
  }

  /** It is no dependency: every owner is looked at again when one of these changes. */
  namespace(name: string): NamespaceSettings | undefined {
    const { namespaces } = this.#options;
    if (namespaces && !namespaces.isSynced()) throw new NotSynced();
    return namespaces?.get('', name);
  }

  /** True only if that is known, and of the local cluster. */
  isMissing(source: Source): boolean {
    this.dependOn(dependencyKey.source('', source));
    return this.#options.sources.isMissing(source);
  }

  sourceNames(kind: SourceKind, namespace: string, filter?: NameFilter): string[] {
    this.dependOn(dependencyKey.sourceNames(kind, namespace, filter?.id), { kind, namespace, filter });
    const { sources } = this.#options;
    if (!sources.informers[kind].isSynced(namespace)) throw new NotSynced();
    return sources.names[kind].in(namespace, filter);
  }
}
