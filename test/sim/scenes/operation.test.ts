import { describe, expect, test } from 'vitest';
import { WRITES } from '../../support/cluster/audit.ts';
import { RESYNC, SECRET } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { startController } from '../../support/program/controller.ts';
import { inScene } from '../../support/scenes/scene.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';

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
