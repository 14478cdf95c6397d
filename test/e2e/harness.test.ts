// Other tests conclude "nothing happened" from these tools, so they must be able to see something.
import { describe, expect, test } from 'vitest';
import { Api } from '../support/cluster/api.ts';
import { SECRET, secret } from '../support/cluster/objects.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startPrefixProxy } from '../support/faults/prefix-proxy.ts';

describe.concurrent('the test harness', () => {
  test('audits what a user asks, and holds the user to its grants', async () => {
    const namespace = await cluster.namespace();
    const rules = [{ apiGroups: [''], resources: ['secrets'], verbs: ['create'] }];
    const user = await cluster.createUser([{ namespace, rules }]);
    const created = await new Api(user).create(secret(namespace, 'one', {}));
    await expect(new Api(user).get(created)).rejects.toMatchObject({ status: 403 });
    await eventually(() =>
      expect(cluster.requests({ user: user.name, resource: 'secrets' })).toMatchObject([
        { verb: 'create', code: 201, namespace },
        { verb: 'get', code: 403, name: 'one' },
      ]),
    );
  });

  test('watches through the prefix proxy, and catches up after a cut', async () => {
    const namespace = await cluster.namespace();
    const proxy = await startPrefixProxy(cluster);
    const proxied = new Api({ ...cluster.info, server: proxy.server });
    const seen: string[] = [];
    const watch = await proxied.watch(SECRET, { namespace }, (event) => seen.push(event));
    const created = await api.create(secret(namespace, 'one', {}));
    await eventually(() => expect(seen).toEqual(['ADDED']));
    proxy.cut();
    await expect(proxied.get(created)).rejects.toThrow();
    await api.delete(created);
    proxy.restore();
    await eventually(() => expect(seen).toEqual(['ADDED', 'DELETED']));
    watch.stop();
    await proxy.stop();
  });
});
