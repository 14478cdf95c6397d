import { describe, expect, test } from 'vitest';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { secret } from '../../../support/cluster/objects.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import type { App } from '../../../support/scenes/app.ts';
import { eventOn } from '../../../support/scenes/records.ts';
import { CANARY_FIRST, releasesIn, under } from '../../../support/scenes/rollout.ts';
import { inScene } from '../../../support/scenes/scene.ts';
import { bundleReading } from '../../../support/stand-ins/fleet/objects.ts';
import { entryFor, kustomization } from '../../../support/stand-ins/flux/objects.ts';

const on = ({ owner }: App) => ({ spec: { dependsOn: [{ name: owner.metadata.name }] } });
const warning = async (app: App) => (await eventOn(api, app.owner, 'DependencyIgnored')).message;

async function expectInOrder(gates, dependency: App, dependant: App, change = () => dependency.set('b')) {
  const installing = gates.hold(dependency.owner, 'install');
  await change();
  await installing.reached();
  expect((await dependant.is('Pending/AwaitingDependency')).message).toContain(
    dependency.owner.metadata.name,
  );
  expect(dependant.history).toEqual(['a']);
  installing.release();
  await dependant.delivered('b', 'Current');
}

describe.concurrent('a dependant is asked after its dependency has confirmed the same change', () => {
  test(
    'for HelmReleases, also through one that does not read the source',
    inScene({}, async (scene) => {
      const migrate = await scene.release();
      const between = await scene.release(on(migrate));
      const serve = await scene.release({ source: migrate.source, ...on(between) });
      await expectInOrder(scene.flux.gates, migrate, serve);
      expect(between.triggers).toEqual([]);
    }),
  );

  test(
    'for Kustomizations',
    inScene({}, async (scene) => {
      const write = (value: string) => api.apply(secret(scene.namespace, 'variables', { value }));
      const source = await write('a');
      const create = async (name: string, extras = {}) =>
        (
          await scene.fluxApp(kustomization(scene.namespace, name, [entryFor(source)], extras), source)
        ).settled();
      const migrate = await create('migrate');
      await expectInOrder(scene.flux.gates, migrate, await create('serve', on(migrate)), () => write('b'));
    }),
  );

  test.each(['name', 'selector'])('for Bundles of one GitRepo, by %s', (by) =>
    inScene({ fleet: {} }, async (scene) => {
      const [source, name] = [await scene.source(), uniqueName('repo')];
      const selector = { matchLabels: { 'fleet.cattle.io/bundle-name': 'migrate' } };
      const dependsOn = [by === 'name' ? { name: 'migrate' } : { selector }];
      const repo = await scene.fleet.gitRepo(name, {
        migrate: bundleReading([source]),
        serve: { ...bundleReading([source]), dependsOn },
      });
      const [migrate, serve] = await Promise.all(
        ['migrate', 'serve'].map((bundle) =>
          scene.fleetApp(repo, source, scene.fleet.deployment(bundle)).settled(),
        ),
      );
      await expectInOrder(scene.fleet.gates, migrate, serve);
    })(),
  );
});

describe.concurrent('a dependency is not waited for', () => {
  test(
    'if it waits with a change of another source',
    inScene({}, async (scene) => {
      const migrate = await scene.release({ annotations: { 'gitops-resync.io/hold': 'true' } });
      const serve = await scene.release(on(migrate));
      await migrate.set('b');
      await migrate.is('Pending/Held');
      await serve.rotate('b');
      expect(migrate.history).toEqual(['a']);
    }),
  );

  test.each([
    ['it is part of a cycle', (serve: App) => [on(serve), 'It depends on itself, through']],
    ['its own is missing', () => [{ spec: { dependsOn: [{ name: 'gone' }] } }, 'gone, which is not found']],
  ])('for ever if %s', (_, mistake) =>
    inScene({}, async (scene) => {
      const migrate = await scene.release();
      const serve = await scene.release({ source: migrate.source, ...on(migrate) });
      const [patch, words] = mistake(serve);
      await api.patch(migrate.owner, patch);
      await scene.caughtUp();
      await migrate.set('b');
      expect(await warning(migrate)).toContain(words);
      await eventually(() => migrate.triggers.length === 1);
    })(),
  );

  test(
    'if it is in a later wave',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      await api.patch(canary.owner, on(rest));
      await scene.caughtUp();
      await canary.set('b');
      expect(await warning(canary)).toContain('is in a later wave');
      await rest.delivered('b');
    }),
  );

  test(
    'if it waits for one in a later wave',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      const between = await scene.release({ source: canary.source, ...on(rest) });
      await api.patch(canary.owner, on(between));
      await scene.caughtUp();
      await canary.set('b');
      expect(await warning(canary)).toContain(
        `through HelmRelease ${scene.namespace}/${between.owner.metadata.name}`,
      );
      await between.delivered('b');
    }),
  );
});
