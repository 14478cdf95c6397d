import { createHash } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { uniqueName } from '../../support/cluster/cluster.ts';
import { configMap, secret } from '../../support/cluster/objects.ts';
import { api } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { valuesOf } from '../../support/scenes/app.ts';
import { eventOn, recordIn, recordOf } from '../../support/scenes/records.ts';
import { inScene, type Scene, startScene } from '../../support/scenes/scene.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';
import { now } from '../../support/time.ts';

let scene: Scene;
beforeAll(async () => {
  scene = await startScene({ flags: ['--delete-grace', '10m'] });
});
afterAll(() => scene.stop());

describe.concurrent('a source', () => {
  test.each([secret, configMap])(
    'triggers nothing for metadata, unused keys or a rewrite: %o',
    async (make) => {
      const app = await scene.release({ source: await scene.source(make) });
      await api.patch(app.source, { metadata: { labels: { team: 'a' }, annotations: { note: 'b' } } });
      await app.write({ ...valuesOf('a'), unused: 'one' });
      await scene.caughtUp();
      await app.write(valuesOf('a'));
      await scene.caughtUp();
      expect(app.triggers).toEqual([]);
      await app.is('Current/Baselined');
      await app.rotate('b');
    },
  );

  test('is not confused with a namesake of the other kind', async () => {
    const app = await scene.release();
    await api.apply(configMap(scene.namespace, app.source.metadata.name, valuesOf('b')));
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
  });

  test('is never written to, and is fetched only if it is referenced', async () => {
    const unreferenced = await scene.source();
    const app = await scene.release();
    await app.rotate('b');
    const { controller, namespace } = scene;
    const fetched = controller
      .requests({ verb: 'get', resource: 'secrets', namespace })
      .map(({ name }) => name);
    expect(fetched).toContain(app.source.metadata.name);
    expect(fetched).not.toContain(unreferenced.metadata.name);
    expect(controller.requests({ verb: 'list', resource: 'secrets', namespace })).toHaveLength(1);
    expect(controller.writes({ resource: ['secrets', 'configmaps'], namespace })).toEqual([]);
  });

  test('shows in the record by a digest that its content alone does not give', async () => {
    const apps = await Promise.all([scene.release(), scene.release()]);
    const [first, second] = await Promise.all(
      apps.map(async (app) => (await app.is('Current')).references[0]),
    );
    expect(first).toMatchObject({
      kind: 'Secret',
      key: 'values.yaml',
      resourceVersion: apps[0].source.metadata.resourceVersion,
    });
    expect(first.digest).not.toBe(second.digest);
    for (const encoding of ['hex', 'base64url'] as const) {
      expect(first.digest).not.toContain(
        createHash('sha256').update('value: a').digest(encoding).slice(0, 12),
      );
    }
  });

  test('that is required blocks its owner while it is missing, and is compared when it returns', async () => {
    const app = await scene.release();
    await api.delete(app.source);
    expect((await app.is('Blocked/SourceMissing')).message).toContain(app.source.metadata.name);
    expect((await eventOn(api, app.owner, 'SourceMissing')).type).toBe('Warning');
    await app.set('a');
    await app.is('Current');
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);

    await app.write({ other: 'key' });
    expect((await app.is('Blocked/SourceMissing')).message).toContain('values.yaml');
    expect(app.triggers).toEqual([]);
    await app.rotate('b');
    expect(app.triggers).toHaveLength(1);
  });

  test('that is missing holds back a change to another, which follows when it returns', async () => {
    const [source, other] = await Promise.all([scene.source(), scene.source()]);
    const manifest = helmRelease(scene.namespace, uniqueName('app'), [entryFor(other), entryFor(source)]);
    const app = await (await scene.fluxApp(manifest, source)).settled();
    await api.delete(other);
    await app.is('Blocked/SourceMissing');
    await app.set('b');
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    await api.apply(secret(scene.namespace, other.metadata.name, valuesOf('a')));
    await app.delivered('b');
  });

  test('that arrives after its owner triggers it', async () => {
    const source = secret(scene.namespace, uniqueName('late'), {});
    const app = await scene.fluxApp(
      helmRelease(scene.namespace, uniqueName('app'), [entryFor(source)]),
      source,
    );
    await app.is('Blocked/SourceMissing');
    await app.set('a');
    await app.delivered('a', 'Current');
    expect(app.triggers).toHaveLength(1);
  });

  test('that is optional may be deleted and re-created: only new content triggers', async () => {
    const app = await scene.release({ entry: { optional: true } });
    await api.delete(app.source);
    await app.is('Pending/DeleteGrace');
    await app.set('a');
    await app.is('Current');
    expect(app.triggers).toEqual([]);

    await api.delete(app.source);
    await app.is('Pending/DeleteGrace');
    await app.rotate('b');
    expect(app.triggers).toHaveLength(1);
    expect(app.history).toEqual(['a', 'b']);
  });

  test(
    'that is optional counts as removed after --delete-grace, and its return as a change',
    inScene({ flags: ['--delete-grace', '2s'] }, async (own) => {
      const app = await own.release({ entry: { optional: true } });
      const deletedAt = now();
      await api.delete(app.source);
      await eventually(() => expect(app.history).toEqual(['a', undefined]));
      expect(app.triggers[0].at - deletedAt).toBeGreaterThanOrEqual(2000);
      await app.is('Current');
      await app.rotate('a');
    }),
  );

  test('that is newly referenced is baselined, without losing a change that is pending', async () => {
    const hold = 'gitops-resync.io/hold';
    const app = await scene.release({ annotations: { [hold]: 'true' } });
    await app.set('b');
    await app.is('Pending/Held');
    const added = await scene.source();
    await api.annotate(app.owner, { 'gitops-resync.io/sources': `secret/${added.metadata.name}` });
    await eventually(async () => expect((await app.is('Pending/Held')).references).toHaveLength(2));
    await api.annotate(app.owner, { [hold]: null });
    await app.delivered('b');
  });
});

describe.concurrent('a record', () => {
  test('points to its owner without blocking its deletion, and copies no label', async () => {
    const source = await scene.source();
    const manifest = helmRelease(scene.namespace, uniqueName('x'.repeat(246)), [entryFor(source)]);
    manifest.metadata.labels = { team: 'shop' };
    const { owner } = await scene.fluxApp(manifest, source);
    const { metadata, spec } = await recordIn(api, owner, 'Current');
    const {
      apiVersion,
      kind,
      metadata: { name, uid },
    } = owner;
    expect(spec.owner).toMatchObject({ apiVersion, kind, name });
    expect(metadata.ownerReferences).toMatchObject([{ kind, name, uid }]);
    expect(metadata.ownerReferences[0].blockOwnerDeletion).toBeFalsy();
    expect(metadata.labels?.team).toBeUndefined();
    expect((await api.get(owner)).metadata.finalizers).toBeUndefined();
  });

  test.each([
    ['is deleted', (owner) => api.delete(owner)],
    ['opts out', (owner) => api.annotate(owner, { 'gitops-resync.io/enabled': 'false' })],
    ['loses its last reference', (owner) => api.patch(owner, { spec: { valuesFrom: null } })],
  ])('is removed when its owner %s', async (_, change) => {
    const { owner } = await scene.release();
    await change(owner);
    await eventually(async () => expect(await recordOf(api, owner)).toBeUndefined());
  });

  test('comes back when it is deleted, with the change that was waiting', async () => {
    const hold = 'gitops-resync.io/hold';
    const app = await scene.release({ annotations: { [hold]: 'true' } });
    await app.set('b');
    await app.is('Pending/Held');
    await api.delete((await recordOf(api, app.owner))!);
    await app.is('Pending/Held');
    await api.annotate(app.owner, { [hold]: null });
    await app.delivered('b');
    expect(app.triggers).toHaveLength(1);
  });
});
