import { LRUCache } from 'lru-cache';
import type { KubeObject, Source } from '../adapter.ts';
import { lastWrittenAt } from '../kube/managed-fields.ts';

const MOST_WRITES = 4000;

/** Joined, since V8 would keep a concatenation as a tree of its pieces, at several times the size. */
function keyOf({ kind, namespace, name }: Source, version: string): string {
  return [kind, namespace, name, version].join('/');
}

/**
 * When recent versions of sources were overwritten, as their watch showed it. A GET cannot tell: after two
 * writes it has only the time of the second, and the content may have changed with the first.
 */
export class WriteLog {
  readonly #overwrittenAt = new LRUCache<string, number>({ maxSize: MOST_WRITES, sizeCalculation: () => 1 });

  /** `successor` is the version that came right after `version`. */
  add(source: Source, version: string, successor: KubeObject): void {
    const [key, time] = [keyOf(source, version), lastWrittenAt(successor.metadata)];
    if (time !== undefined && !this.#overwrittenAt.has(key)) this.#overwrittenAt.set(key, time);
  }

  overwrittenAt(source: Source, version: string): number | undefined {
    return this.#overwrittenAt.get(keyOf(source, version));
  }
}
