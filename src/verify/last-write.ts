// When an object was last written. Its own `managedFields` give only a time that it was not before: the removal of a
// key leaves none, and a tool that takes a field over moves it back. The order of resourceVersions cannot be moved.
import type { KubeObject } from '../adapter.ts';
import { lastWrittenAt } from '../kube/managed-fields.ts';
import { compareVersions } from '../kube/resource-version.ts';

/** The API server's times are cut to this. */
export const SECOND = 1000;

export interface Write {
  resourceVersion: string;
  /** The second that the object itself gives. */
  at: number | undefined;
}

/** A write was made in or after the second `notBefore`, and before `before`. */
export interface WriteBounds {
  notBefore: number;
  before: number;
}

export function writeOf({ metadata }: KubeObject): Write {
  return { resourceVersion: metadata.resourceVersion, at: lastWrittenAt(metadata) };
}

/** Objects whose every write leaves its time, such as pods. They date the writes that came between theirs. */
export class Witnesses {
  readonly #versions: string[];
  readonly #latestUpTo: number[] = [];

  constructor(writes: Write[]) {
    const dated = writes
      .flatMap(({ resourceVersion, at }) => (at === undefined ? [] : { resourceVersion, at }))
      .sort((a, b) => compareVersions(a.resourceVersion, b.resourceVersion));
    this.#versions = dated.map(({ resourceVersion }) => resourceVersion);
    // A witness whose own time is too early is dated by those before it.
    for (const { at } of dated) this.#latestUpTo.push(Math.max(at, this.#latestUpTo.at(-1) ?? at));
  }

  boundsOf({ resourceVersion }: Pick<Write, 'resourceVersion'>): WriteBounds {
    let [low, high] = [0, this.#versions.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (compareVersions(this.#versions[middle] ?? '', resourceVersion) < 0) low = middle + 1;
      else high = middle;
    }
    return {
      notBefore: this.#latestUpTo[low - 1] ?? -Infinity,
      before: (this.#latestUpTo[low] ?? Infinity) + SECOND,
    };
  }
}

/**
 * A time before which the write was made. The object's own time counts only if no witness contradicts it, and one
 * shows that the write came by `vouchedBy`.
 */
export function writtenBefore({ at }: Write, { notBefore, before }: WriteBounds, vouchedBy: number): number {
  const isCredible = at !== undefined && notBefore <= at && before <= vouchedBy;
  return isCredible ? Math.min(at + SECOND, before) : before;
}

/** For a source whose `managedFields` have been cleared. The API server then dates no later update either. */
export function howToDate(source: string): string {
  return `${source} has no managedFields, so no write to it is dated. Apply it once with "kubectl apply --server-side" first.`;
}
