import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { configMap, EVENT, RESYNC, secret } from '../../../support/cluster/objects.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { valuesOf } from '../../../support/scenes/app.ts';
import { eventOn, eventsOf, recordOf } from '../../../support/scenes/records.ts';
import { type Scene, startScene } from '../../../support/scenes/scene.ts';
import {
  entryFor,
  FORCE_AT,
  helmRelease,
  kustomization,
  REQUESTED_AT,
  WATCH_LABEL,
} from '../../../support/stand-ins/flux/objects.ts';

let scene: Scene;
beforeAll(async () => {
  scene = await startScene();
});
afterAll(() => scene.stop());

describe.concurrent('a HelmRelease', () => {
  test('gets one request, and no force, when its values change', async () => {
    const app = await scene.release();
    await app.is('Current/Baselined');
    const status = await app.rotate('b');
    await scene.caughtUp();

    expect(app.history).toEqual(['a', 'b']);
    expect(app.triggers).toHaveLength(1);
    const { metadata } = await api.get(app.owner);
    expect(Object.keys(metadata.annotations)).toEqual([REQUESTED_AT]);
    expect(status.request).toBeUndefined();
    expect(status.lastChange.source).toContain(app.source.metadata.name);
    expect(status.conditions).toMatchObject([{ type: 'Ready', status: 'True' }]);
    const event = await eventOn(api, app.owner, 'Triggered');
    expect(event).toMatchObject({
      type: 'Normal',
      message: expect.stringContaining(app.source.metadata.name),
    });
  });

  test('gets one revision in all when Flux watches the Secret too', async () => {
    const app = await scene.release();
    await api.patch(app.source, { metadata: { labels: { [WATCH_LABEL]: 'Enabled' } } });
    await app.set('b');
    await eventually(async () => Boolean((await app.is('Current')).lastResync));
    await scene.caughtUp();
    expect(app.history).toEqual(['a', 'b']);
  });

  test('is forced only with flux-force', async () => {
    const app = await scene.release({
      annotations: { 'gitops-resync.io/flux-force': 'True' },
      spec: { values: { value: 'a' } },
    });
    await app.set('overridden');
    await app.is('Current/Deployed');
    const { annotations } = (await api.get(app.owner)).metadata;
    expect(annotations[FORCE_AT]).toBe(annotations[REQUESTED_AT]);
    expect(app.history).toEqual(['a', 'a']);
  });

  test('is Unchanged when Flux finds nothing to upgrade', async () => {
    const app = await scene.release({ spec: { values: { value: 'a' } } });
    await app.set('overridden');
    await app.is('Current/Unchanged');
    expect(app.history).toEqual(['a']);
  });

  test("is Failed with Flux's reason on bad values, and recovers when they are corrected", async () => {
    const app = await scene.release();
    await app.write({ 'values.yaml': 'value: hunter2\nbroken: true' });
    const failed = await app.is('Failed');
    expect(failed.reason).toMatch(/^(RetriesExceeded|UpgradeFailed)$/);
    expect(failed.message).toContain('kubectl describe');
    expect(failed.conditions).toMatchObject([{ type: 'Ready', status: 'False' }]);
    expect((await eventOn(api, app.owner, failed.reason)).type).toBe('Warning');

    // Flux's own message quotes the value, and must not travel any further.
    expect(JSON.stringify((await api.get(app.owner)).status)).toContain('hunter2');
    const { namespace, controller } = scene;
    const said = [
      await api.list(RESYNC, { namespace }),
      await api.list(EVENT, { namespace }),
      controller.logs,
    ];
    expect(JSON.stringify([said, await controller.probe('/metrics')])).not.toContain('hunter2');

    await app.rotate('b');
    await eventOn(api, app.owner, 'Recovered');
    expect(app.triggers).toHaveLength(2);
  });

  test('stays Failed while Flux retries a template that does not render', async () => {
    const app = await scene.release();
    await app.write({ 'values.yaml': 'unrenderable: true' });
    await app.is('Failed/UpgradeFailed');
    const retry = scene.flux.gates.hold(app.owner, 'install');
    await retry.reached();
    await scene.caughtUp();
    expect((await recordOf(api, app.owner))?.status.phase).toBe('Failed');
    retry.release();
    await app.set('a');
    await app.is('Current');
    expect(app.history).toEqual(['a']);
  });

  test('that was Stalled before it was first seen is triggered by the correction', async () => {
    const source = await api.apply(
      secret(scene.namespace, uniqueName('values'), { 'values.yaml': 'broken: true' }),
    );
    const app = await scene.release({ source });
    await app.rotate('b');
    expect(app.triggers).toHaveLength(1);
  });

  test('is Resyncing, not Current, until Flux has deployed', async () => {
    const app = await scene.release();
    const install = scene.flux.gates.hold(app.owner, 'install');
    await app.set('b');
    await install.reached();
    await scene.caughtUp();
    expect((await app.is('Resyncing')).conditions[0].status).not.toBe('True');
    install.release();
    await app.delivered('b');
  });

  test('gets another round when the source goes back before Flux confirms', async () => {
    const app = await scene.release();
    const install = scene.flux.gates.hold(app.owner, 'install');
    await app.set('b');
    await install.reached();
    await app.set('a');
    await scene.caughtUp();
    install.release();
    await eventually(() => expect(app.history).toEqual(['a', 'b', 'a']));
    await app.is('Current');
    expect(app.triggers).toHaveLength(2);
  });

  test('gets no request while an upgrade is under way', async () => {
    const app = await scene.release();
    const install = scene.flux.gates.hold(app.owner, 'install');
    await api.patch(app.owner, { spec: { values: { replicas: 2 } } });
    await install.reached();
    await app.set('b');
    await app.is('Pending/RunUnderWay');
    expect(app.triggers).toEqual([]);
    install.release();
    await app.delivered('b');
  });

  test('gets no request while it is suspended', async () => {
    const app = await scene.release();
    await api.patch(app.owner, { spec: { suspend: true } });
    await app.set('b');
    await app.is('Pending/Suspended');
    expect(app.triggers).toEqual([]);
    await api.patch(app.owner, { spec: { suspend: false } });
    await app.delivered('b', 'Current');
    expect(app.history).toEqual(['a', 'b']);
  });

  test("accepts someone else's later request in place of its own", async () => {
    const app = await scene.release();
    const start = scene.flux.gates.hold(app.owner, 'start');
    await api.annotate(app.owner, { [REQUESTED_AT]: 'earlier' });
    await start.reached();
    await app.set('b');
    await eventually(() => app.triggers.length === 1);
    await api.annotate(app.owner, { [REQUESTED_AT]: 'by hand' });
    start.release();
    await app.delivered('b');
    expect(app.triggers).toHaveLength(1);
  });

  test('is not triggered or Blocked when a generator renames its ConfigMap', async () => {
    const app = await scene.release({ source: await scene.source(configMap) });
    const phases = new Set<string>();
    const watch = await api.watch(RESYNC, { namespace: scene.namespace }, (_, { spec, status }) => {
      if (spec.owner.name === app.owner.metadata.name) phases.add(status.phase);
    });
    const renamed = await api.apply(configMap(scene.namespace, uniqueName('values'), valuesOf('b')));
    await api.patch(app.owner, { spec: { valuesFrom: [entryFor(renamed)] } });
    await api.delete(app.source);

    await eventually(async () =>
      expect((await app.is('Current')).references).toMatchObject([{ name: renamed.metadata.name }]),
    );
    await scene.caughtUp();
    watch.stop();
    expect(app.triggers).toEqual([]);
    expect([...phases]).toEqual(['Current']);
    expect(await eventsOf(api, app.owner)).toEqual([]);
  });

  test('follows valuesKey and targetPath, and no other key', async () => {
    const source = await api.apply(secret(scene.namespace, uniqueName('values'), { password: 'a' }));
    const app = await scene.release({ source, entry: { valuesKey: 'password', targetPath: 'value' } });
    await app.write({ password: 'a', ...valuesOf('unused') });
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    await app.write({ password: 'b' });
    await app.delivered('b');
  });

  test('that is Ready is not triggered by its kubeConfig Secret', async () => {
    const name = uniqueName('kubeconfig');
    await api.apply(secret(scene.namespace, name, { value: 'one' }));
    const source = await scene.source();
    const spec = { kubeConfig: { secretRef: { name } } };
    const app = await scene.fluxApp(
      helmRelease(scene.namespace, uniqueName('app'), [entryFor(source)], { spec }),
      source,
    );
    await app.settled();
    await api.apply(secret(scene.namespace, name, { value: 'two' }));
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
  });
});

describe.concurrent('a Kustomization', () => {
  async function deploy(spec = {}) {
    const source = await api.apply(secret(scene.namespace, uniqueName('vars'), { value: 'a' }));
    const settings = await api.apply(configMap(scene.namespace, uniqueName('vars'), { region: 'north' }));
    const manifest = kustomization(
      scene.namespace,
      uniqueName('app'),
      [entryFor(settings), entryFor(source)],
      { spec },
    );
    return { app: await scene.fluxApp(manifest, source), settings };
  }

  test('with decryption but no secretRef has just its two substitutions as references', async () => {
    const { app, settings } = await deploy({ decryption: { provider: 'sops' } });
    const { references } = await app.is('Current');
    expect(references.map(({ kind, name }) => `${kind} ${name}`).sort()).toEqual([
      `ConfigMap ${settings.metadata.name}`,
      `Secret ${app.source.metadata.name}`,
    ]);
  });

  test('is triggered by any key of data, but not by binaryData', async () => {
    const { app, settings } = await deploy();
    await app.settled();
    await api.patch(settings, { binaryData: { blob: 'AAEC' } });
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);

    await api.patch(settings, { data: { zone: 'new' } });
    await scene.flux.releases.deployed(app.owner, { zone: 'new' });
    await app.is('Current/Applied');
    expect(app.triggers).toHaveLength(1);
  });

  test("is Failed with Flux's reason when its build fails", async () => {
    const { app } = await deploy();
    await app.settled();
    await app.write({ value: 'hunter2', broken: 'true' });
    expect((await app.is('Failed/BuildFailed')).message).not.toContain('hunter2');
    await app.write({ value: 'b' });
    await app.delivered('b', 'Current');
  });

  test('that is Ready is not triggered by its decryption Secret', async () => {
    const name = uniqueName('sops');
    await api.apply(secret(scene.namespace, name, { 'age.agekey': 'one' }));
    const { app } = await deploy({ decryption: { provider: 'sops', secretRef: { name } } });
    await app.settled();
    expect((await app.is('Current')).references).toHaveLength(3);
    await api.apply(secret(scene.namespace, name, { 'age.agekey': 'two' }));
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
  });

  test('that is failing is triggered by its decryption Secret', async () => {
    const name = uniqueName('sops');
    await api.apply(secret(scene.namespace, name, { 'age.agekey': 'wrong' }));
    const { app } = await deploy({ decryption: { provider: 'sops', secretRef: { name } } });
    await app.settled();
    const failure = { type: 'Ready', status: 'False', reason: 'BuildFailed', message: 'cannot decrypt' };
    await api.patchStatus(app.owner, {
      conditions: [{ ...failure, lastTransitionTime: '2020-01-01T00:00:00Z' }],
    });
    await scene.caughtUp();
    await api.apply(secret(scene.namespace, name, { 'age.agekey': 'right' }));
    await eventually(() => expect(app.triggers).toHaveLength(1));
  });
});
