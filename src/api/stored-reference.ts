import { ABSENT } from './digest.ts';
import type { StoredReference } from './resync.ts';

export function isUndelivered({ requested, ignored }: StoredReference): boolean {
  return Boolean(requested) && !ignored;
}

/** Its source was found by looking and has gone, but the owner may still hold the content. */
export function mayBeHeld({ discovered, digest, requested }: StoredReference): boolean {
  return Boolean(discovered && digest === ABSENT && requested);
}
