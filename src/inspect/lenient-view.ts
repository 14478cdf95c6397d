import type { Cluster, Kind, NameFilter, Resource, Source, SourceKind } from '../adapter.ts';
import { CacheView, type ViewOptions } from '../cache/view.ts';
import type { NamespaceSettings, TrackingView } from '../plan/namespace.ts';
import { NotSynced } from '../runtime/errors.ts';
import type { KnownSources } from './known-sources.ts';

/** The controller's view, but for a person who may not list everything: it answers with what is known. */
export class LenientView implements TrackingView {
  readonly #view: CacheView;
  readonly #known: KnownSources | undefined;

  constructor(options: ViewOptions, known?: KnownSources) {
    this.#known = known;
    this.#view = new CacheView(options);
  }

  get<State>(kind: Kind<State>, namespace: string, name: string): Resource<State> | undefined {
    return orElse(undefined, () => this.#view.get(kind, namespace, name));
  }

  find<State>(kind: Kind<State>, indexKey: string): Resource<State>[] {
    return orElse([], () => this.#view.find(kind, indexKey));
  }

  /** A source that cannot be seen is taken to exist. */
  marks(source: Source, cluster?: Cluster): Readonly<Record<string, string>> | undefined {
    if (cluster || !this.#known) return orElse({}, () => this.#view.marks(source, cluster));
    return this.#known.exists(source) === false ? undefined : (this.#known.metadata(source)?.marks ?? {});
  }

  namespace(name: string): NamespaceSettings | undefined {
    return orElse(undefined, () => this.#view.namespace(name));
  }

  sourceNames(kind: SourceKind, namespace: string, filter?: NameFilter): string[] {
    const listed = orElse([], () => this.#view.sourceNames(kind, namespace, filter));
    const named = this.#known?.namedIn(kind, namespace).filter((name) => filter?.accepts(name) ?? true) ?? [];
    return named.length > 0 ? [...new Set([...listed, ...named])].sort() : listed;
  }
}

function orElse<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof NotSynced) return fallback;
    throw error;
  }
}
