import type { KubeObject } from '../../adapter.ts';
import { type KubeClient, MAX_OBJECT_BYTES } from '../client.ts';
import { TooLargeError } from '../errors.ts';
import { METADATA } from '../resources.ts';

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

export async function findOfAnySize(
  client: KubeClient,
  path: string,
  signal?: AbortSignal,
): Promise<KubeObject | undefined> {
  try {
    return await client.find<KubeObject>(path, { signal });
  } catch (error) {
    if (!(error instanceof TooLargeError)) throw error;
    const metadataOnly = await client.find<KubeObject>(path, { accept: METADATA, signal });
    return metadataOnly && markTooLarge(metadataOnly);
  }
}
