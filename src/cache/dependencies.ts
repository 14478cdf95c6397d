import type { Kind, Source, SourceKind } from '../adapter.ts';
import { resourceKey, sourceKey } from '../api/keys.ts';

/** The names under which the index knows what an owner has read. */
export const dependencyKey = {
  source: (cluster: string, source: Source) => [cluster, sourceKey(source)].join('|'),
  sourceNames: (kind: SourceKind, namespace: string) => `names|${kind}|${namespace}`,
  cluster: (name: string) => `cluster|${name}`,
  object: resourceKey,
  index: ({ group, kind }: Kind, indexKey: string) => `index|${group}/${kind}|${indexKey}`,
};

/** Which owners read what: the reverse index from a source, or any other object, to owner keys. */
export class DependencyIndex {
  /** Most dependencies have one reader, and a Set for each would double the index's size. */
  readonly #readers = new Map<string, string | Set<string>>();
  readonly #read = new Map<string, string[]>();

  readersOf(dependency: string): Iterable<string> {
    const readers = this.#readers.get(dependency);
    return typeof readers === 'string' ? [readers] : (readers ?? []);
  }

  add(owner: string, dependency: string): void {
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
      if (typeof readers !== 'object' || readers.size === 0) this.#readers.delete(dependency);
    }
    const kept = read.filter((dependency) => dependencies.has(dependency));
    if (kept.length > 0) this.#read.set(owner, kept);
    else this.#read.delete(owner);
  }
}
