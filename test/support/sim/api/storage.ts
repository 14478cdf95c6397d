// What etcd is to the API server: objects, one counter of versions, and the history that watches read.
import type { Manifest } from '../../cluster/api.ts';

export interface Change {
  version: number;
  collection: string;
  before?: Manifest;
  after?: Manifest;
}

export type Backup = ReturnType<Storage['backUp']>;

const placeOf = ({ metadata: { namespace = '', name } }: Pick<Manifest, 'metadata'>) =>
  `${namespace}/${name}`;

/** Stored objects are never changed in place. */
export class Storage {
  version = 1;
  /** No watch can start from before this version. */
  oldest = 0;
  #collections = new Map<string, Map<string, Manifest>>();
  #history: Change[] = [];
  readonly #listeners = new Map<string, Set<(change: Change) => void>>();

  get(collection: string, namespace: string | undefined, name: string) {
    return this.#collections.get(collection)?.get(placeOf({ metadata: { namespace, name } }));
  }

  /** As old as a lagging watch cache may be when it is asked for this version or a later one. */
  getAt(version: number, collection: string, namespace: string | undefined, name: string) {
    const place = placeOf({ metadata: { namespace, name } });
    const first = this.#history.findLastIndex((change) => change.version <= version) + 1;
    const next = this.#history
      .slice(first)
      .find(
        (change) => change.collection === collection && placeOf((change.after ?? change.before)!) === place,
      );
    return next ? next.before : this.get(collection, namespace, name);
  }

  list(collection: string) {
    const entries = [...(this.#collections.get(collection) ?? [])];
    return entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, object]) => object);
  }

  put(collection: string, object: Manifest) {
    const after = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.version) } };
    const objects = this.#collections.get(collection) ?? new Map();
    const before = objects.get(placeOf(after));
    this.#collections.set(collection, objects.set(placeOf(after), after));
    this.#publish({ version: this.version, collection, before, after });
    return after;
  }

  delete(collection: string, before: Manifest) {
    this.#collections.get(collection)!.delete(placeOf(before));
    this.#publish({ version: ++this.version, collection, before });
  }

  /** Reports each change after `version`, which may lie in the future. Gives the function that stops that. */
  follow(collection: string, version: number, report: (change: Change) => void) {
    const listener = (change: Change) => void (change.version > version && report(change));
    const first = this.#history.findLastIndex((change) => change.version <= version) + 1;
    for (const change of this.#history.slice(first)) if (change.collection === collection) report(change);
    const listeners = this.#listeners.get(collection) ?? new Set();
    this.#listeners.set(collection, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  compact() {
    this.#history = [];
    this.oldest = this.version;
  }

  backUp() {
    const collections = [...this.#collections].map(([name, objects]) => [name, [...objects]] as const);
    return { version: this.version, collections };
  }

  restore({ version, collections }: Backup) {
    this.#collections = new Map(collections.map(([name, objects]) => [name, new Map(objects)]));
    this.version = version;
    this.compact();
  }

  #publish(change: Change) {
    this.#history.push(change);
    for (const listener of this.#listeners.get(change.collection) ?? []) listener(change);
  }
}
