import { describe, expect, test } from 'vitest';
import { uniqueName } from '../../support/cluster/cluster.ts';
import { api } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import type { App } from '../../support/scenes/app.ts';
import { entriesOf, eventsOf, recordOf } from '../../support/scenes/records.ts';
import { inScene, type Scene } from '../../support/scenes/scene.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { entryFor, helmRelease, REQUESTED_AT } from '../../support/stand-ins/flux/objects.ts';
import { storeRelease } from '../../support/stand-ins/helm-storage.ts';

const BEFORE_INSTALL = { waitFor: false } as const;

/** Deploys with no controller running. A stale one's source changes afterwards. */
async function deployed(scene: Scene, tool: 'Flux' | 'Fleet', stale: boolean) {
  await scene.controller.kill();
  const [source, name] = [await scene.source(), uniqueName('app')];
  const bundle = { ...bundleReading([source]), defaultNamespace: scene.namespace };
  const app =
    tool === 'Flux'
      ? await scene.fluxApp(helmRelease(scene.namespace, name, [entryFor(source)]), source)
      : scene.fleetApp(await scene.fleet.gitRepo(name, { [name]: bundle }), source);
  await app.running();
  if (stale) await app.write({ 'values.yaml': 'value: b\nprivateKeyName: hunter2' });
  return app;
}

const start = (scene: Scene, verify: string) =>
  scene.controller.start({ waitFor: 'leading', env: { GITOPS_RESYNC_VERIFY: verify } });
const askFlux = (app: App) => api.annotate(app.owner, { [REQUESTED_AT]: uniqueName('interval') });

describe.concurrent.each(['Flux', 'Fleet'] as const)('a release of %s', (tool) => {
  const options = { ...BEFORE_INSTALL, fleet: {} };

  test(
    'that is stale at the install is Blocked, untouched, until someone asks for a resync',
    inScene(options, async (scene) => {
      const [stale, fresh] = [await deployed(scene, tool, true), await deployed(scene, tool, false)];
      await start(scene, 'report');
      await Promise.all([stale.is('Blocked/Stale'), stale.verified('False'), fresh.verified('True')]);
      await scene.caughtUp();
      expect([stale.triggers, fresh.triggers]).toEqual([[], []]);
      const record = (await recordOf(api, stale.owner))!;
      expect(JSON.stringify([record, await eventsOf(api, stale.owner), scene.controller.logs])).not.toMatch(
        /privateKeyName|hunter2/,
      );

      await api.annotate(record, { 'gitops-resync.io/trigger': 'now' });
      await stale.delivered('b');
      await stale.verified('True');
    }),
  );

  test(
    'is resynced under repair only if it is stale',
    inScene(options, async (scene) => {
      const [stale, fresh] = [await deployed(scene, tool, true), await deployed(scene, tool, false)];
      await start(scene, 'repair');
      await stale.delivered('b');
      await Promise.all([stale.verified('True'), fresh.verified('True')]);
      await scene.caughtUp();
      expect([stale.history, fresh.history]).toEqual([['a', 'b'], ['a']]);
      expect(entriesOf(await stale.is('Current'))).toMatchObject([
        { cause: 'Repair', outcome: 'Deployed', revision: '2' },
      ]);
    }),
  );

  test(
    'is not upgraded for a comment, another order or other indentation',
    inScene({ fleet: {} }, async (scene) => {
      const app = await (tool === 'Flux' ? scene.release() : scene.gitRepo());
      await app.write({ 'values.yaml': 'value: b\ndb:\n  port: 1' });
      await app.delivered('b');
      for (const text of [
        '# why\nvalue: b\ndb:\n  port: 1',
        'db:\n  port: 1\nvalue: b',
        'db:\n     port: 1\r\nvalue: "b"',
      ]) {
        await app.write({ 'values.yaml': text });
        await scene.caughtUp();
      }
      expect(app.triggers).toHaveLength(1);
      await app.write({ 'values.yaml': 'db:\n  port: "1"\nvalue: b' });
      await eventually(() => app.triggers.length === 2);
    }),
  );
});

describe.concurrent('verification', () => {
  test(
    'reads no release when it is off',
    inScene(BEFORE_INSTALL, async (scene) => {
      const app = await deployed(scene, 'Flux', true);
      await start(scene, 'off');
      await app.is('Current/Baselined');
      await scene.caughtUp();
      expect(scene.controller.requests().filter(({ name }) => name?.startsWith('sh.helm'))).toEqual([]);
    }),
  );

  test(
    'lifts Stale when the tool deploys by itself',
    inScene(BEFORE_INSTALL, async (scene) => {
      const app = await deployed(scene, 'Flux', true);
      await start(scene, 'report');
      await app.is('Blocked/Stale');
      await askFlux(app);
      await Promise.all([app.is('Current'), app.verified('True')]);
      expect(app.triggers).toEqual([]);
    }),
  );

  test(
    'repairs once for each content, also across a restart',
    inScene(BEFORE_INSTALL, async (scene) => {
      const app = await deployed(scene, 'Flux', false);
      // Flux finds nothing to do, so the release stays as it is.
      await storeRelease(api, {
        namespace: scene.namespace,
        name: app.owner.metadata.name,
        revision: 1,
        values: { value: 'other' },
      });
      await start(scene, 'repair');
      expect(
        (await eventually(async () => (app.triggers.length > 0 ? app.is('Blocked/Stale') : false))).message,
      ).toMatch(/repair has not mended/);
      await scene.controller.restart();
      await scene.caughtUp();
      expect(app.triggers).toHaveLength(1);
    }),
  );

  test(
    'costs no write and no read of a source or a release at a restart',
    inScene(BEFORE_INSTALL, async (scene) => {
      const apps = [await deployed(scene, 'Flux', true), await deployed(scene, 'Flux', false)];
      await start(scene, 'report');
      await Promise.all([apps[0].is('Blocked/Stale'), apps[1].verified('True')]);
      await scene.controller.stop();
      const before = scene.controller.requests().length;
      await start(scene, 'report');
      await scene.caughtUp();
      const names = apps.flatMap(({ owner, source }) => [owner.metadata.name, source.metadata.name]);
      expect(
        scene.controller
          .requests()
          .slice(before)
          .filter(({ name }) => names.some((each) => name?.includes(each))),
      ).toEqual([]);
    }),
  );

  test(
    'notices that Flux has deployed a held change at its own interval',
    inScene({}, async (scene) => {
      const app = await scene.release({ annotations: { 'gitops-resync.io/hold': 'true' } });
      await app.set('b');
      await app.is('Pending/Held');
      await askFlux(app);
      const status = await app.delivered('b');
      expect(status.message).toMatch(/by itself/);
      await api.annotate(app.owner, { 'gitops-resync.io/hold': null });
      await scene.caughtUp();
      expect(app.triggers).toEqual([]);
    }),
  );

  test(
    'calls a release Unknown if a source that differs is ignored',
    inScene(BEFORE_INSTALL, async (scene) => {
      const app = await deployed(scene, 'Flux', true);
      await api.annotate(app.source, { 'gitops-resync.io/ignore': 'true' });
      await start(scene, 'repair');
      expect((await app.verified('Unknown')).reason).toBe('SourceIgnored');
      expect(app.triggers).toEqual([]);
    }),
  );
});

test(
  'a record keeps its last ten changes, with their outcomes',
  inScene({}, async (scene) => {
    const app = await scene.release();
    for (let round = 1; round <= 9; round++) await app.rotate(`round-${round}`);
    await app.write({ 'values.yaml': 'value: bad\nbroken: true' });
    const { reason } = await app.is('Failed');
    const history = entriesOf(await app.rotate('good'));
    expect(history).toHaveLength(10);
    const source = `Secret ${scene.namespace}/${app.source.metadata.name}`;
    expect(history.slice(0, 4)).toMatchObject([
      { source, keys: ['values.yaml'], outcome: 'Deployed', revision: '12', seconds: expect.any(Number) },
      { source, cause: 'Failure', outcome: expect.stringMatching(`${reason}|RetriesExceeded`) },
      { source, outcome: expect.stringMatching(`${reason}|RetriesExceeded`) },
      { source, outcome: 'Deployed', revision: '10' },
    ]);
  }),
);
