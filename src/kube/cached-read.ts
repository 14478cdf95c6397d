import type { Call, KubeClient } from './client.ts';
import { hasCode } from './errors.ts';

/**
 * Finds an object in this version or a later one. The server answers that from its watch cache, which spares
 * etcd. Without a version, or from a server that has not reached it, the read is a consistent one.
 */
export async function findNotOlderThan<T>(
  client: KubeClient,
  path: string,
  resourceVersion: string | undefined,
  call: Omit<Call, 'query'>,
): Promise<T | undefined> {
  try {
    return await client.find<T>(path, { query: { resourceVersion }, ...call });
  } catch (error) {
    if (!resourceVersion || !hasCode(error, 504)) throw error;
    return client.find<T>(path, call);
  }
}
