// What the commands say when the server, or the controller, is not all there.
import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { ref } from '../../support/cluster/api.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { startFaultProxy } from '../../support/faults/fault-proxy.ts';
import { listen } from '../../support/network/proxies.ts';
import { commandsOf } from '../../support/program/commands.ts';
import { inScene } from '../../support/scenes/scene.ts';
import { helmRelease } from '../../support/stand-ins/flux/objects.ts';

describe.concurrent('a command', () => {
  test('gives up at its timeout on a server that accepts and never answers', async ({ onTestFinished }) => {
    let connections = 0;
    const silent = createServer((socket) => void (connections++, socket.on('error', () => {}).unref()));
    onTestFinished(() => void silent.close());
    const user = { ...cluster.info, server: `https://127.0.0.1:${await listen(silent)}` };
    const { code, stderr } = await commandsOf({ user, namespace: 'default' })('status', '--timeout', '1s');
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^gitops-resync: cannot use .*in time.*$/)]);
    // It begins with three requests at once, and repeats none.
    expect(connections).toBeLessThanOrEqual(3);
  });

  test("calls the controller stopped once its Lease has run out, whatever the holder's clock says", async () => {
    const namespace = await cluster.namespace();
    const cli = commandsOf({ namespace, flags: ['--controller-namespace', namespace, '-n', namespace] });
    const hold = (leaseDurationSeconds: number, renewTime: string) =>
      api.apply({
        ...ref({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' }, namespace, 'gitops-resync'),
        metadata: {
          ...{ namespace, name: 'gitops-resync', labels: { 'app.kubernetes.io/name': 'gitops-resync' } },
          annotations: { 'gitops-resync.io/settings': '{"values":{},"withheld":[]}' },
        },
        spec: { holderIdentity: 'a', leaseDurationSeconds, renewTime },
      });
    const state = async () => (await cli('status', '-o', 'json')).json.controller;
    await hold(600, '2001-01-01T00:00:00.000000Z');
    expect(await state()).toBe('Running');
    await hold(1, '2999-01-01T00:00:00.000000Z');
    await eventually(async () => (await state()) === 'Stopped', { timeout: 30_000 });
  });

  test('exits with 4 when a list that its answer rests on fails', async ({ onTestFinished }) => {
    const proxy = await startFaultProxy(cluster);
    onTestFinished(() => proxy.stop());
    proxy.fail({ resource: 'helmreleases' }, { type: 'status', code: 500 });
    const cli = commandsOf({
      user: { ...cluster.info, server: proxy.server },
      namespace: await cluster.namespace(),
    });
    const { code, stderr } = await cli('why', 'secret/db');
    expect([code, stderr]).toEqual([4, expect.stringContaining('incomplete without HelmRelease')]);
  });

  test(
    'trigger --stale exits with 4 when it cannot judge a tracked release',
    inScene({}, async (scene) => {
      const { owner } = await scene.release();
      const proxy = await startFaultProxy(cluster);
      const [user, { namespace }] = [{ ...cluster.info, server: proxy.server }, scene];
      const flags = ['--stale', '--dry-run', '--controller-namespace', namespace, '--namespaces', namespace];
      const trigger = () => commandsOf({ user, namespace, flags })('trigger');
      const sound = await trigger();
      proxy.fail(({ url }) => url.includes('sh.helm.release') || url.includes('owner%3Dhelm'), {
        type: 'status',
        code: 500,
      });
      const { code, stderr } = await trigger().finally(() => proxy.stop());
      expect([sound.code, code]).toEqual([0, 4]);
      expect(stderr).toMatch(new RegExp(`cannot tell whether these are stale.*${owner.metadata.name}`));
    }),
  );

  test('about one object lists no other namespace, and no Secret but by name', async () => {
    const namespace = await cluster.namespace();
    await api.create(secret(namespace, 'db', {}));
    await api.create(helmRelease(namespace, 'app', [{ kind: 'Secret', name: 'db' }]));
    const user = await cluster.createUser();
    const cli = commandsOf({ user, namespace, flags: ['--controller-namespace', namespace] });
    expect((await cli('why', 'secret/db', '-o', 'json')).json.items[0].triggers).toHaveLength(1);
    const lists = cluster.requests({ user: user.name }).filter(({ verb }) => verb === 'list');
    const of = (...resources: string[]) => lists.filter(({ resource }) => resources.includes(resource!));
    expect(of('secrets', 'configmaps').map(({ name }) => name)).toEqual(['db']);
    expect(of('deployments', 'helmreleases', 'pods').map((it) => it.namespace)).toEqual([
      namespace,
      namespace,
    ]);
  });
});
