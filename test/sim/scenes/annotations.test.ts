import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { uniqueName } from '../../support/cluster/cluster.ts';
import { configMap, secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { valuesOf } from '../../support/scenes/app.ts';
import { eventOn, recordOf } from '../../support/scenes/records.ts';
import { inScene, type Scene, startScene } from '../../support/scenes/scene.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';

let scene: Scene;
let elsewhere: string;
beforeAll(async () => {
  elsewhere = await cluster.namespace();
  scene = await startScene({ namespaces: [elsewhere] });
});
afterAll(() => scene.stop());

function ours(annotations: Record<string, string>) {
  const entries = Object.entries(annotations).map(([name, value]) => [`gitops-resync.io/${name}`, value]);
  return { annotations: Object.fromEntries(entries) };
}

/** A deployed HelmRelease that may never get a record. */
async function untracked(where: Scene, annotations: Record<string, string>) {
  const source = await where.source();
  const manifest = helmRelease(where.namespace, uniqueName('app'), [entryFor(source)], ours(annotations));
  return (await where.fluxApp(manifest, source)).running();
}

describe.concurrent('annotations', () => {
  test('enabled: "false" opts out, in any letter case', async () => {
    const app = await untracked(scene, { enabled: 'FALSE' });
    await scene.caughtUp();
    await app.set('b');
    await scene.caughtUp();
    expect(await recordOf(api, app.owner)).toBeUndefined();
    expect(app.triggers).toEqual([]);
  });

  test(
    'with --opt-in, only enabled: "true" is tracked',
    inScene({ flags: ['--opt-in'] }, async (own) => {
      const silent = await untracked(own, {});
      const optedIn = await own.release({ source: silent.source, ...ours({ enabled: 'True' }) });
      await optedIn.rotate('b');
      await own.caughtUp();
      expect(await recordOf(api, silent.owner)).toBeUndefined();
      expect(silent.triggers).toEqual([]);
    }),
  );

  test('sources adds whole sources and single keys, split by commas or white space', async () => {
    const [whole, keyed, third] = ['whole', 'keyed', 'third'].map(uniqueName);
    await api.apply(secret(scene.namespace, whole, { any: '1' }));
    await api.apply(secret(scene.namespace, third, { any: '1' }));
    await api.apply(configMap(scene.namespace, keyed, { used: '1', unused: '1' }));
    const sources = `Secrets/${whole}, cm/${keyed}#used\n secret/${scene.namespace}/${third}`;
    const app = await scene.release(ours({ sources }));
    expect((await app.is('Current')).references).toHaveLength(4);

    await api.apply(configMap(scene.namespace, keyed, { used: '1', unused: '2' }));
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    await api.apply(configMap(scene.namespace, keyed, { used: '2', unused: '2' }));
    await app.is('Current/Unchanged');
    await api.apply(secret(scene.namespace, whole, { any: '1', added: '1' }));
    await eventually(() => expect(app.triggers).toHaveLength(2));
  });

  test('sources cannot name another namespace by default', async () => {
    const { name } = (await api.apply(secret(elsewhere, uniqueName('foreign'), { any: '1' }))).metadata;
    const app = await scene.release(ours({ sources: `secret/${elsewhere}/${name}` }));
    expect((await eventOn(api, app.owner, 'InvalidConfiguration')).message).toContain(
      '--allow-cross-namespace',
    );
    expect((await app.rotate('b')).references).toHaveLength(1);
    expect(scene.controller.requests({ name })).toEqual([]);
  });

  test('sources can name another namespace with --allow-cross-namespace', () =>
    inScene({ namespaces: [elsewhere], flags: ['--allow-cross-namespace'] }, async (own) => {
      const { name } = (await api.apply(secret(elsewhere, uniqueName('foreign'), { any: '1' }))).metadata;
      const app = await own.release(ours({ sources: `secret/${elsewhere}/${name}` }));
      await api.apply(secret(elsewhere, name, { any: '2' }));
      await app.is('Current/Unchanged');
      expect(app.triggers).toHaveLength(1);
    })());

  test('exclude leaves one reference out', async () => {
    const [source, reloaded] = await Promise.all([scene.source(), scene.source(configMap)]);
    const extras = ours({ exclude: `ConfigMap/${reloaded.metadata.name}` });
    const manifest = helmRelease(
      scene.namespace,
      uniqueName('app'),
      [entryFor(reloaded), entryFor(source)],
      extras,
    );
    const app = await (await scene.fluxApp(manifest, source)).settled();
    await api.patch(reloaded, { data: valuesOf('changed') });
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    await app.rotate('b');
  });

  test('ignore on a source makes it no cause, and putting it there is none either', async () => {
    const app = await scene.release();
    await api.annotate(app.source, ours({ ignore: 'TRUE' }).annotations);
    await app.set('b');
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    await api.annotate(app.source, { 'gitops-resync.io/ignore': null });
    await scene.caughtUp();
    await app.rotate('c');
  });

  test('hold tracks changes, and delivers the last once when it is lifted', async () => {
    const app = await scene.release(ours({ hold: 'true' }));
    await app.set('b');
    await app.is('Pending/Held');
    await app.set('c');
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    await api.annotate(app.owner, ours({ hold: 'false' }).annotations);
    await app.delivered('c');
    expect(app.history).toEqual(['a', 'c']);
    expect(app.triggers).toHaveLength(1);
  });

  test('debounce makes one owner wait, and not its neighbour', async () => {
    const slow = await scene.release(ours({ debounce: '1h' }));
    const quick = await scene.release({ source: slow.source });
    await quick.rotate('b');
    await slow.is('Pending/Debouncing');
    expect(slow.triggers).toEqual([]);
    await api.annotate(slow.owner, { 'gitops-resync.io/debounce': null });
    await slow.delivered('b');
  });

  test('min-interval makes a second trigger wait', async () => {
    const app = await scene.release(ours({ 'min-interval': '1h' }));
    await app.rotate('b');
    await app.set('c');
    await app.is('Pending/MinInterval');
    expect(app.triggers).toHaveLength(1);
  });

  test.each([
    ['debounce', 'soon'],
    ['min-interval', '-5s'],
    ['hold', 'maybe'],
    ['enabled', 'perhaps'],
    ['sources', 'deployment/web'],
    ['exclude', 'secret/'],
    ['flux-force', 'sometimes'],
  ])('a bad %s gives a Warning that names it, and the owner keeps working', async (name, value) => {
    const app = await scene.release(ours({ [name]: value }));
    const { type, message } = await eventOn(api, app.owner, 'InvalidConfiguration');
    expect(type).toBe('Warning');
    expect(message).toContain(name);
    expect(message).toContain(value);
    await app.rotate('b');
  });
});
