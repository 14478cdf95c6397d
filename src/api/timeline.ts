import { ABSENT, EMPTY, fingerprintOf } from './digest.ts';
import type { StoredReference } from './resync.ts';

/** The fingerprint of each key that it consumes. Undefined if the record does not have them. */
export function fingerprintsOf({ key, keys, digest }: StoredReference): Map<string, string> | undefined {
  if (digest === ABSENT || digest === EMPTY) return new Map();
  if (key !== undefined) return new Map([[key, fingerprintOf(digest)]]);
  return keys && new Map(Object.entries(keys));
}
