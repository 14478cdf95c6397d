import type { Kind, NameFilter, Source, SourceKind } from '../adapter.ts';
import { resourceKey, sourceKey } from '../api/keys.ts';

/** The names under which the index knows what an owner has read. */
export const dependencyKey = {
  source: (cluster: string, source: Source) => [cluster, sourceKey(source)].join('|'),
  sourceNames: (kind: SourceKind, namespace: string, filter = '') => `names|${kind}|${namespace}|${filter}`,
  cluster: (name: string) => `cluster|${name}`,
  object: resourceKey,
  record: (owner: string) => `record|${owner}`,
  index: ({ group, kind }: Kind, indexKey: string) => `index|${group}/${kind}|${indexKey}`,
};

/** What an owner asked for with `View.sourceNames`. */
export interface NameQuery {
  kind: SourceKind;
  namespace: string;
  filter: NameFilter | undefined;
}

/** Which owners read what: the reverse index from a source, or any other object, to owner keys. */
export class DependencyIndex {
  /** Most dependencies have one reader, and a Set for each would double the index's size. */
  readonly #readers = new Map<string, string | Set<string>>();
  readonly #read = new Map<string, string[]>();
  /** By the dependency of the whole listing, and then by their own. */
  readonly #queries = new Map<string, Map<string, NameQuery>>();

  /** The dependencies on lists of names that this source is, or was, part of. */
  *listingsOf({ kind, namespace, name }: Source): Generator<string> {
    for (const [dependency, { filter }] of this.#queries.get(dependencyKey.sourceNames(kind, namespace)) ??
      []) {
      if (mayAccept(filter, name)) yield dependency;
    }
  }

  readersOf(dependency: string): Iterable<string> {
    const readers = this.#readers.get(dependency);
    return typeof readers === 'string' ? [readers] : (readers ?? []);
  }

  add(owner: string, dependency: string, query?: NameQuery): void {
    if (query) {
      const listing = dependencyKey.sourceNames(query.kind, query.namespace);
      this.#queries.set(
        listing,
        (this.#queries.get(listing) ?? new Map<string, NameQuery>()).set(dependency, query),
      );
    }
    const readers = this.#readers.get(dependency);
    if (readers === owner || (typeof readers === 'object' && readers.has(owner))) return;
    if (readers === undefined) this.#readers.set(dependency, owner);
    else if (typeof readers === 'string') this.#readers.set(dependency, new Set([readers, owner]));
    else readers.add(owner);
    this.#read.set(owner, (this.#read.get(owner) ?? []).concat(dependency));
  }

  /** Forgets everything that the owner has read, except `dependencies`. */
  keep(owner: string, dependencies: ReadonlySet<string>): void {
    const read = this.#read.get(owner) ?? [];
    const dropped = read.filter((dependency) => !dependencies.has(dependency));
    if (dropped.length === 0) return;
    for (const dependency of dropped) {
      const readers = this.#readers.get(dependency);
      if (typeof readers === 'object') readers.delete(owner);
      if (typeof readers !== 'object' || readers.size === 0) this.#drop(dependency);
    }
    const kept = read.filter((dependency) => dependencies.has(dependency));
    if (kept.length > 0) this.#read.set(owner, kept);
    else this.#read.delete(owner);
  }

  #drop(dependency: string): void {
    this.#readers.delete(dependency);
    const [listing] = /^names\|[^|]*\|[^|]*\|/.exec(dependency) ?? [];
    const queries = listing === undefined ? undefined : this.#queries.get(listing);
    if (listing && queries?.delete(dependency) && queries.size === 0) this.#queries.delete(listing);
  }
}

/** A filter that throws must fail its own owners, when they are reconciled, and not the watch. */
function mayAccept(filter: NameFilter | undefined, name: string): boolean {
  try {
    return filter?.accepts(name) ?? true;
  } catch {
    return true;
  }
}
