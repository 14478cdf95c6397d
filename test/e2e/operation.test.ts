import { describe, expect, test } from 'vitest';
import { ref } from '../support/api.ts';
import { WRITES } from '../support/audit.ts';
import { startController } from '../support/controller.ts';
import { eventually } from '../support/eventually.ts';
import { RESYNC, SECRET } from '../support/objects.ts';
import { startPrefixProxy } from '../support/prefix-proxy.ts';
import { recordOf } from '../support/records.ts';
import { inScene } from '../support/scene.ts';
import { api, cluster } from '../support/shared-cluster.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux-objects.ts';

const GROUPS = {
  fleet: ['fleet.cattle.io'],
  flux: ['helm.toolkit.fluxcd.io', 'kustomize.toolkit.fluxcd.io'],
  argocd: ['argoproj.io'],
};

describe.concurrent('adapters', () => {
  test.each(Object.keys(GROUPS))('--no-%s makes no request for its kinds', async (off) => {
    const controller = await startController(cluster, {
      namespaces: [await cluster.namespace()],
      flags: [`--no-${off}`],
    });
    const asked = (group: string) =>
      controller.requests().some(({ uri }) => uri.startsWith(`/apis/${group}/`));
    const others = Object.entries(GROUPS).flatMap(([name, groups]) => (name === off ? [] : groups));
    await eventually(() => others.every(asked));
    await controller.stop();
    expect([...GROUPS[off], 'apps'].filter(asked)).toEqual([]);
  });
});

test(
  'a record sheds its managedFields, unless somebody else has a field in it',
  inScene({}, async (scene) => {
    const [alone, shared] = await Promise.all([scene.release(), scene.release()]);
    const { metadata } = (await recordOf(api, shared.owner))!;
    await api.patch(ref(RESYNC, metadata.namespace, metadata.name), {
      metadata: { labels: { team: 'shop' } },
    });
    await Promise.all([alone.rotate('b'), shared.rotate('b')]);

    expect((await recordOf(api, alone.owner))!.metadata).not.toHaveProperty('managedFields');
    const { labels, managedFields } = (await recordOf(api, shared.owner))!.metadata;
    expect(labels).toEqual({ team: 'shop' });
    expect(managedFields).toHaveLength(2);
  }),
);

describe.concurrent('--dry-run', () => {
  const saysWould = (name: string) => (line) =>
    /would/i.test(line.msg) && JSON.stringify(line).includes(name);

  test(
    'logs what it would do, and writes nothing at all',
    inScene({ flags: ['--dry-run', '--leader-elect'] }, async (scene) => {
      const { controller, namespace } = scene;
      const source = await scene.source();
      const app = await (
        await scene.fluxApp(helmRelease(namespace, 'rehearsed', [entryFor(source)]), source)
      ).running();
      await eventually(() => controller.requests({ verb: 'get', name: source.metadata.name }).length > 0);
      await app.set('b');
      await controller.logged(saysWould('rehearsed'));
      await controller.stop();
      expect(controller.requests({ verb: WRITES })).toEqual([]);
      expect(await api.list(RESYNC, { namespace })).toEqual([]);
      expect(await api.list(SECRET, { namespace: controller.namespace })).toEqual([]);
    }),
  );

  test(
    'starts from the records that exist, and leaves the change for a real run',
    inScene({}, async (scene) => {
      const { controller } = scene;
      const [changed, unchanged] = await Promise.all([scene.release(), scene.release()]);
      await controller.stop();
      await changed.set('b');
      const written = controller.requests({ verb: WRITES }).length;
      await controller.start({ flags: ['--dry-run'] });
      await controller.logged(saysWould(changed.owner.metadata.name));
      await controller.stop();
      expect(controller.logs.filter(saysWould(unchanged.owner.metadata.name))).toEqual([]);
      expect(controller.requests({ verb: WRITES })).toHaveLength(written);
      await controller.start({ flags: [] });
      await changed.delivered('b');
    }),
  );
});

describe.concurrent('the process', () => {
  test('is alive but not ready while the API server is out of reach, and then catches up', async () => {
    const proxy = await startPrefixProxy(cluster);
    const user = { ...(await cluster.createUser()), server: proxy.server };
    await inScene({ user }, async (scene) => {
      const app = await scene.release();
      const probes = () =>
        Promise.all(['/healthz', '/readyz'].map(async (path) => (await scene.controller.probe(path)).status));
      expect(await probes()).toEqual([200, 200]);
      expect((await scene.controller.probe('/other')).status).toBe(404);
      proxy.cut();
      await app.set('b');
      await eventually(async () => expect(await probes()).toEqual([200, 503]));
      proxy.restore();
      await app.delivered('b');
      await eventually(async () => expect(await probes()).toEqual([200, 200]));
      expect(app.triggers).toHaveLength(1);
    })();
    await proxy.stop();
  });

  test.each(['SIGTERM', 'SIGINT'] as const)('ends cleanly on %s, with work waiting', (signal) =>
    inScene({ flags: ['--debounce', '1h', '--max-delay', '1h'] }, async (scene) => {
      const app = await scene.release();
      await app.set('b');
      await app.is('Pending/Debouncing');
      const { process } = scene.controller;
      expect(await process.stop(signal)).toEqual({ code: 0, signal: null });
      expect(process.stderr).toEqual([]);
      expect(process.stdout.map((line) => JSON.parse(line).level)).not.toContain('error');
      expect(app.triggers).toEqual([]);
    })(),
  );
});
