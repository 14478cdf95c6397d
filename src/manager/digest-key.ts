import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import type { Payload } from '../api/digest.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { pathOf, SECRETS } from '../kube/resources.ts';
import { SetupError } from '../runtime/errors.ts';

export const KEY_SECRET = 'gitops-resync-key';
const KEY_BYTES = 32;

/** Reads the digest key. If there is none, `known` or a new one is the key, and is stored unless this is a dry run. */
export async function loadKey(
  client: KubeClient,
  log: Logger,
  namespace: string,
  dryRun: boolean,
  known?: Buffer,
): Promise<Buffer> {
  const fallback = known ?? randomBytes(KEY_BYTES);
  const path = pathOf(SECRETS, namespace, KEY_SECRET);
  const where = `Secret ${namespace}/${KEY_SECRET}`;
  let secret: Payload | undefined;
  try {
    secret = await client.find<Payload>(path);
    if (!secret && dryRun) return fallback;
    secret ??= await createKey(client, path, fallback);
  } catch (error) {
    if (hasCode(error, 403)) {
      throw new SetupError(
        `cannot use the digest key (${error.message}): grant get, create and patch on ${where}`,
      );
    }
    if (hasCode(error, 404)) {
      throw new SetupError(
        `namespace "${namespace}" does not exist: create it or set --controller-namespace`,
      );
    }
    throw error;
  }
  const key = Buffer.from(secret.data?.key ?? '', 'base64');
  if (key.length < KEY_BYTES) {
    throw new SetupError(
      `${where} has no "key" of at least ${KEY_BYTES} bytes: restore it, or delete it for a new one`,
    );
  }
  if (!known && key.equals(fallback))
    log.info({ secret: `${namespace}/${KEY_SECRET}` }, 'created a new digest key');
  return key;
}

/** Server-side apply, because RBAC can limit that to one name and cannot limit a POST. */
async function createKey(client: KubeClient, path: string, key: Buffer): Promise<Payload> {
  try {
    return await client.patch<Payload>(path, 'apply', {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: KEY_SECRET, labels: { 'app.kubernetes.io/name': 'gitops-resync' } },
      immutable: true,
      data: { key: key.toString('base64') },
    });
  } catch (error) {
    // Another replica was first, and its key is immutable.
    if (hasCode(error, 409, 422)) return client.get<Payload>(path);
    throw error;
  }
}
