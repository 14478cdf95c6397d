// A kubeconfig whose token is in a file, as in a pod, and can be replaced and revoked.
import { readFileSync, renameSync } from 'node:fs';
import { Api, type Manifest } from './api.ts';
import { type Cluster, kubeconfigOf, uniqueName, type User } from './cluster.ts';
import { secret, SECRET } from './objects.ts';

export async function rotatingToken(cluster: Cluster, user: User) {
  const [, , namespace, account] = user.name.split(':');
  const tokenFile = cluster.writeFile('token', '');
  let anchor: Manifest | undefined;

  /** Gives a client with the old token, which dies with the Secret that it is bound to, after a cache of 10 s. */
  async function rotate() {
    const old = anchor;
    const revoked = new Api({ ...user, token: readFileSync(tokenFile, 'utf8') });
    anchor = await cluster.api.create(secret(namespace, uniqueName('token'), {}));
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
    const spec = { expirationSeconds: 86_400, boundObjectRef: { ...SECRET, name: anchor.metadata.name } };
    const { status } = await cluster.api.request('POST', path, { spec });
    renameSync(cluster.writeFile('token', status.token), tokenFile);
    if (old) await cluster.api.delete(old);
    return revoked;
  }

  await rotate();
  const users = [{ name: 'test', user: { tokenFile } }];
  const kubeconfig = (server: string) =>
    cluster.writeFile('kubeconfig', { ...kubeconfigOf({ ...user, server }), users });
  return { rotate, kubeconfig };
}
