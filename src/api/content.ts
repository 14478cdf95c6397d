import { hash } from 'node:crypto';
import { areSameValues } from './digest.ts';
import { sourceKey } from './keys.ts';
import type { ResyncStatus, StoredReference } from './resync.ts';

/** A hash of keyed digests, which tells no more than they do. */
export function contentHashOf({ references }: Pick<ResyncStatus, 'references'>): string {
  const digests = references.map(({ digest, values }) => (areSameValues(values, values) ? values : digest));
  return hash('sha256', digests.sort().join(), 'base64url').slice(0, 16);
}

/** Of what an owner reads of one source, which is a `sourceKey`. Undefined if it reads none of it. */
export function contentHashIn(all: StoredReference[], source: string): string | undefined {
  const references = all.filter((reference) => sourceKey(reference) === source);
  return references.length > 0 ? contentHashOf({ references }) : undefined;
}
