import { hash } from 'node:crypto';
import { areSameValues } from './digest.ts';
import type { ResyncStatus } from './resync.ts';

/** A hash of keyed digests, which tells no more than they do. */
export function contentHashOf({ references }: Pick<ResyncStatus, 'references'>): string {
  const digests = references.map(({ digest, values }) => (areSameValues(values, values) ? values : digest));
  return hash('sha256', digests.sort().join(), 'base64url').slice(0, 16);
}
