import { describe, expect, test } from 'vitest';
import { ref } from '../../support/cluster/api.ts';
import { RESYNC, SECRET } from '../../support/cluster/objects.ts';
import { api } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { recordOf } from '../../support/scenes/records.ts';
import { inScene } from '../../support/scenes/scene.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { entryFor, helmRelease, kustomization } from '../../support/stand-ins/flux/objects.ts';

describe.concurrent('a start', () => {
  test(
    'over running owners, two restarts and a new digest key write to no owner',
    inScene({ fleet: {}, waitFor: false }, async (scene) => {
      const { controller, namespace } = scene;
      await controller.kill();
      const source = await scene.source();
      const apps = [
        await scene.fluxApp(helmRelease(namespace, 'api', [entryFor(source)]), source),
        await scene.fluxApp(kustomization(namespace, 'base', [entryFor(source)]), source),
        scene.fleetApp(await scene.fleet.gitRepo('web', { web: bundleReading([source]) }), source),
      ];
      await Promise.all(apps.map((app) => app.running()));
      await controller.start({ waitFor: 'leading' });
      await Promise.all(apps.map((app) => app.is('Current/Baselined')));
      // Fleet's release is in a namespace that is not read.
      await Promise.all([apps[0].verified('True'), apps[2].verified('Unknown')]);
      const versions = () =>
        Promise.all(apps.map(async ({ owner }) => (await recordOf(api, owner))?.metadata.resourceVersion));
      const baselined = await versions();

      await controller.restart();
      await scene.caughtUp();
      expect(await versions()).toEqual(baselined);

      // Digests that no longer compare are what an upgrade of their format leaves, too.
      await controller.kill();
      await api.delete(ref(SECRET, controller.namespace, 'gitops-resync-key'));
      await controller.start();
      await scene.caughtUp();
      expect(apps.flatMap((app) => app.triggers)).toEqual([]);
      expect(controller.writes({ resource: ['bundles', 'bundledeployments'] })).toEqual([]);
      await apps[0].rotate('b');
    }),
  );

  test(
    'catches up with what happened while the controller was down',
    inScene({ fleet: {} }, async (scene) => {
      const [changed, bundle, relabelled, rewritten, deleted, replaced] = await Promise.all([
        scene.release(),
        scene.gitRepo(),
        ...Array.from({ length: 4 }, () => scene.release()),
      ]);
      await scene.controller.kill();
      await Promise.all([changed.set('b'), bundle.set('b'), replaced.set('b')]);
      await api.patch(relabelled.source, { metadata: { labels: { team: 'shop' } } });
      await Promise.all([
        api.delete(rewritten.source),
        api.delete(deleted.owner),
        api.delete(replaced.owner),
      ]);
      await rewritten.set('a');
      await api.create(
        helmRelease(scene.namespace, replaced.owner.metadata.name, [entryFor(replaced.source)]),
      );

      await scene.controller.start();
      await Promise.all([changed.delivered('b'), bundle.delivered('b')]);
      await eventually(async () => expect(await recordOf(api, deleted.owner)).toBeUndefined());
      await scene.caughtUp();
      const counts = [changed, bundle, relabelled, rewritten, replaced].map((app) => app.triggers.length);
      expect(counts).toEqual([1, 1, 0, 0, 0]);
    }),
  );

  test.each([
    ['Debouncing', ['--debounce', '1h', '--max-delay', '1h'], 0],
    ['MinInterval', ['--min-interval', '1h'], 1],
    ['RateLimited', ['--rate', '0.001', '--burst', '1'], 1],
  ])('after a crash delivers once a change that was waiting: %s', (reason, flags, earlier) =>
    inScene({ flags }, async (scene) => {
      const app = await scene.release();
      if (earlier) await app.rotate('earlier');
      await app.set('b');
      await app.is(`Pending/${reason}`);
      await scene.controller.kill();
      await scene.controller.start({ flags: [] });
      await app.delivered('b');
      await scene.caughtUp();
      expect(app.triggers).toHaveLength(earlier + 1);
    })(),
  );

  test(
    'after a crash between trigger and outcome does not trigger again',
    inScene({ fleet: {} }, async (scene) => {
      const [release, bundle] = await Promise.all([scene.release(), scene.gitRepo()]);
      const gates = [
        scene.flux.gates.hold(release.owner, 'start'),
        scene.fleet.gates.hold(bundle.target, 'job'),
      ];
      await Promise.all([release.set('b'), bundle.set('b'), ...gates.map((gate) => gate.reached())]);
      await scene.controller.kill();
      await scene.controller.start();
      await scene.caughtUp();
      gates.forEach((gate) => gate.release());
      await Promise.all([release.delivered('b'), bundle.delivered('b')]);
      expect([release.triggers.length, bundle.triggers.length]).toEqual([1, 1]);
    }),
  );

  test(
    'finds every trigger in the record, as that is written first',
    inScene({}, async (scene) => {
      const app = await scene.release();
      const requests: { token: string; version: number }[] = [];
      const watch = await api.watch(RESYNC, { namespace: scene.namespace }, (_, { metadata, status }) => {
        if (status.request)
          requests.push({ token: status.request.token, version: Number(metadata.resourceVersion) });
      });
      const start = scene.flux.gates.hold(app.owner, 'start');
      await app.set('b');
      await start.reached();
      // One etcd holds both kinds, so their versions compare.
      const { annotations, resourceVersion } = (await api.get(app.owner)).metadata;
      await eventually(() => requests.length > 0);
      watch.stop();
      expect(requests[0].token).toBe(annotations['reconcile.fluxcd.io/requestedAt']);
      expect(requests[0].version).toBeLessThan(Number(resourceVersion));
    }),
  );
});
