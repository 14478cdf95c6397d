import type { KubeObject } from '../adapter.ts';
import { MAX_OBJECT_BYTES } from './client.ts';

export const TOO_LARGE = `it is larger than ${MAX_OBJECT_BYTES / 2 ** 20} MiB as JSON`;

/** Not a field, which an object from the server could have too. */
const marked = new WeakSet<KubeObject>();

/** Lets an object's metadata stand for it, so that one that cannot be read does not stop its kind. */
export function markTooLarge(metadataOnly: KubeObject): KubeObject {
  marked.add(metadataOnly);
  return metadataOnly;
}

export function isTooLarge(object: KubeObject): boolean {
  return marked.has(object);
}
