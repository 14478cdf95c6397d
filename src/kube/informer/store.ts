import type { KubeObject } from '../../adapter.ts';
import { compareVersions } from '../resource-version.ts';

export interface Versioned {
  resourceVersion: string;
}

export interface Reduction<T> {
  /** `previous` is the version just before this one, and undefined if some may have been skipped. */
  reduce(object: KubeObject, previous: T | undefined): T;
  /** What `get` returns for this key has changed. */
  onChange(key: string, before: T | undefined, after: T | undefined): void;
}

export function objectKey(namespace: string | undefined, name: string): string {
  return `${namespace ?? ''}/${name}`;
}

/**
 * The reduced objects of one watch. Answers to our own reads and writes are laid over them until
 * the watch catches up, so nobody sees an older copy than one that they have already seen.
 */
export class Store<T extends Versioned> {
  readonly #reduction: Reduction<T>;
  readonly #watched = new Map<string, T>();
  /** Undefined stands for an object that a read found missing. */
  readonly #ahead = new Map<string, T | undefined>();
  #version = '0';

  constructor(reduction: Reduction<T>) {
    this.#reduction = reduction;
  }

  /** Every write up to this version has been seen. */
  get version(): string {
    return this.#version;
  }

  get(key: string): T | undefined {
    return this.#ahead.has(key) ? this.#ahead.get(key) : this.#watched.get(key);
  }

  /** Whether `get` returns an answer that the watch has not reached. */
  isAhead(key: string): boolean {
    return this.#ahead.has(key);
  }

  *entries(): Generator<[string, T]> {
    for (const entry of this.#watched) if (!this.#ahead.has(entry[0])) yield entry;
    for (const [key, value] of this.#ahead) if (value) yield [key, value];
  }

  /** Updates in place, so that a relist never holds two copies. */
  async replace(list: (visit: (object: KubeObject) => void) => Promise<string>): Promise<string> {
    const older = new Map(this.#ahead);
    const unseen = new Set(this.#watched.keys());
    const version = await list((object) => {
      const { namespace, name, resourceVersion } = object.metadata;
      const key = objectKey(namespace, name);
      unseen.delete(key);
      if (this.#watched.get(key)?.resourceVersion === resourceVersion) return;
      const known = this.#ahead.get(key);
      const value =
        known?.resourceVersion === resourceVersion ? known : this.#reduction.reduce(object, undefined);
      this.#set(key, value, resourceVersion);
    });
    for (const key of unseen) this.#set(key, undefined, version);
    for (const [key, value] of this.#ahead) {
      // After a restore of etcd, an answer from before the list can carry a higher version than the list.
      const predates = older.has(key) && older.get(key) === value;
      if (predates || (value && compareVersions(value.resourceVersion, version) <= 0)) {
        this.#notifying(key, () => this.#ahead.delete(key));
      }
    }
    this.#version = version;
    return version;
  }

  clear(): void {
    for (const [key] of [...this.entries()]) {
      this.#notifying(key, () => {
        this.#watched.delete(key);
        this.#ahead.delete(key);
      });
    }
  }

  changed(object: KubeObject): void {
    const key = objectKey(object.metadata.namespace, object.metadata.name);
    this.#version = object.metadata.resourceVersion;
    this.#set(key, this.#reduction.reduce(object, this.#watched.get(key)), this.#version);
  }

  deleted(object: KubeObject): void {
    this.#version = object.metadata.resourceVersion;
    this.#set(objectKey(object.metadata.namespace, object.metadata.name), undefined, this.#version);
  }

  /** Takes in an answer from the server. `previous` is the version that a write of ours required. */
  learn(object: KubeObject, previous?: T): void {
    const { namespace, name, resourceVersion } = object.metadata;
    const key = objectKey(namespace, name);
    const known = this.get(key)?.resourceVersion ?? '0';
    if (compareVersions(resourceVersion, this.#version) <= 0 || compareVersions(resourceVersion, known) <= 0)
      return;
    const value = this.#reduction.reduce(object, previous);
    this.#notifying(key, () => this.#ahead.set(key, value));
  }

  /** Takes in a 404. `known` is what `get` returned before the request; anything else is newer. */
  learnMissing(key: string, known: T | undefined): void {
    if (!known || this.get(key) !== known) return;
    this.#notifying(key, () => this.#ahead.set(key, undefined));
  }

  #set(key: string, value: T | undefined, version: string): void {
    this.#notifying(key, () => {
      if (value) this.#watched.set(key, value);
      else this.#watched.delete(key);
      const ahead = this.#ahead.get(key);
      if (!ahead || compareVersions(ahead.resourceVersion, version) <= 0) this.#ahead.delete(key);
    });
  }

  #notifying(key: string, change: () => void): void {
    const before = this.get(key);
    change();
    const after = this.get(key);
    if (before !== after) this.#reduction.onChange(key, before, after);
  }
}
