// What the program relies on, asked through its own client. It runs against the real API server and
// the in-memory one, so that the two cannot drift apart.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { RESYNC_KIND, RESYNCS } from '../../src/api/resync.ts';
import { type KubeClient, MAX_OBJECT_BYTES, RestClient } from '../../src/kube/client.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { HttpClient } from '../../src/kube/http-client.ts';
import { LineSplitter } from '../../src/kube/informer/lines.ts';
import { loadKubeconfig } from '../../src/kube/config/kubeconfig.ts';
import { CONFIG_MAPS, METADATA, METADATA_LIST, pathOf } from '../../src/kube/resources.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { Random } from '../support/checker/random.ts';
import { type Manifest, ref } from '../support/cluster/api.ts';
import { configMap, RESYNC } from '../support/cluster/objects.ts';
import { cluster } from '../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, workload } from '../support/cluster/workloads.ts';
import { ProcessClock } from '../support/sim/process-clock.ts';
import { HELM_RELEASE, helmRelease } from '../support/stand-ins/flux/objects.ts';

let client: KubeClient;
beforeAll(async () => {
  const { simulation, info } = cluster;
  const file = cluster.kubeconfig();
  const random = new Random(1, 'contract');
  client = simulation
    ? new RestClient(
        simulation.transport(info.server, 'admin', new ProcessClock(simulation.time, random), random),
      )
    : new HttpClient(() => loadKubeconfig(file), systemClock);
});
afterAll(() => client.close());

const RELEASES = { apiVersion: HELM_RELEASE.apiVersion, plural: 'helmreleases', namespaced: true };
const DEPLOYMENTS = { apiVersion: 'apps/v1', plural: 'deployments', namespaced: true };
const versionOf = ({ metadata }: Pick<Manifest, 'metadata'>) => Number(metadata.resourceVersion);
const codeOf = (request: Promise<unknown>) =>
  request.then(
    () => 200,
    (error) => error.code,
  );

/** A namespace with a ConfigMap of each name. */
async function configMaps(...names: string[]) {
  const namespace = await cluster.namespace();
  const path = (name = '') => pathOf(CONFIG_MAPS, namespace, name);
  const create = (name: string) => client.create<Manifest>(path(), configMap(namespace, name, { key: 'a' }));
  const patch = (name: string, body: object) => client.patch<Manifest>(path(name), 'merge', body);
  const objects: Manifest[] = [];
  for (const name of names) objects.push(await create(name));
  return { namespace, path, create, patch, objects };
}

/** The events of a watch that the server ends, or its first `most`. */
async function eventsOn(
  path: string,
  query: Record<string, string>,
  { most = Infinity, accept = 'application/json' } = {},
) {
  const events: any[] = [];
  const lines = new LineSplitter(MAX_OBJECT_BYTES);
  for await (const chunk of await client.watch(
    path,
    { query: { watch: 'true', ...query }, accept },
    120_000,
  )) {
    events.push(...[...lines.push(chunk)].map((line) => JSON.parse(line)));
    if (events.length >= most) break;
  }
  return events;
}

describe.concurrent('a write', () => {
  test('gets a higher version from one counter for all kinds, unless it changes nothing', async () => {
    const { namespace, patch, objects } = await configMaps('a');
    const release = await client.create<Manifest>(
      pathOf(RELEASES, namespace),
      helmRelease(namespace, 'a', []),
    );
    const changed = await patch('a', { data: { key: 'b' } });
    expect(versionOf(release)).toBeGreaterThan(versionOf(objects[0]));
    expect(versionOf(changed)).toBeGreaterThan(versionOf(release));
    expect(versionOf(await patch('a', { data: { key: 'b' } }))).toBe(versionOf(changed));
  });

  test('that requires an old version gets 409, in every form', async () => {
    const {
      path,
      create,
      patch,
      objects: [old],
    } = await configMaps('a');
    const { resourceVersion } = old.metadata;
    await patch('a', { data: { key: 'b' } });
    const writes = [
      create('a'),
      client.update(path('a'), old),
      patch('a', { metadata: { resourceVersion }, data: { key: 'c' } }),
      client.patch(path('a'), 'json', [
        { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
      ]),
      client.delete(path('a'), resourceVersion),
    ];
    expect(await Promise.all(writes.map(codeOf))).toEqual([409, 409, 409, 409, 409]);
    expect((await client.get<Manifest>(path('a'))).data).toEqual({ key: 'b' });
  });

  test('of an object that was deleted gets 404, and a new one has a new UID', async () => {
    const {
      path,
      create,
      patch,
      objects: [old],
    } = await configMaps('a');
    await client.delete(path('a'), old.metadata.resourceVersion);
    await expect(patch('a', {})).rejects.toMatchObject({ code: 404, objectMissing: true });
    expect((await create('a')).metadata.uid).not.toBe(old.metadata.uid);
  });

  test('by merge patch removes with null, and drops the last annotation with its map', async () => {
    const { patch } = await configMaps('a');
    await patch('a', { metadata: { annotations: { note: 'x' } }, data: { other: 'b' } });
    const { metadata, data } = await patch('a', {
      metadata: { annotations: { note: null } },
      data: { key: null },
    });
    expect([metadata.annotations, data]).toEqual([undefined, { other: 'b' }]);
  });

  test('by apply creates, and later removes what it no longer sets but nothing of others', async () => {
    const { namespace, path, patch } = await configMaps();
    const apply = (data: Record<string, string>) =>
      client.patch<Manifest>(path('a'), 'apply', configMap(namespace, 'a', data));
    await apply({ first: 'a' });
    await patch('a', { data: { theirs: 'b' } });
    expect((await apply({ second: 'c' })).data).toEqual({ theirs: 'b', second: 'c' });
  });

  test('can be answered with metadata alone, and still stores the rest', async () => {
    const { namespace, path } = await configMaps();
    const call = { accept: METADATA };
    const created = await client.create<Manifest>(path(), configMap(namespace, 'a', { key: 'a' }), call);
    const patched = await client.patch<Manifest>(path('a'), 'merge', { data: { key: 'b' } }, call);
    expect([created.data, patched.data]).toEqual([undefined, undefined]);
    expect(versionOf(patched)).toBeGreaterThan(versionOf(created));
    expect(await client.get(path('a'))).toMatchObject({ metadata: patched.metadata, data: { key: 'b' } });
  });

  test('with a bad label gets 422', async () => {
    const { patch } = await configMaps('a');
    expect(await codeOf(patch('a', { metadata: { labels: { a: 'not a label' } } }))).toBe(422);
  });
});

describe.concurrent('the generation', () => {
  const record = (namespace: string) => ({
    ...ref(RESYNC, namespace, 'a'),
    spec: { owner: { ...HELM_RELEASE, name: 'a' } },
  });
  const release = (namespace: string) => helmRelease(namespace, 'a', []);
  const deployment = (namespace: string) => workload(DEPLOYMENT, namespace, 'a', {});
  const annotation = { metadata: { annotations: { note: 'x' } } };
  const status = { status: { observedGeneration: 7 } };

  test.each([
    ['rises with the spec', RELEASES, release, '', { spec: { suspend: true } }, 2, undefined],
    ['stays with an annotation', RELEASES, release, '', annotation, 1, undefined],
    ["rises with a Deployment's annotation", DEPLOYMENTS, deployment, '', annotation, 2, undefined],
    [
      'stays with the status subresource, which ignores the spec',
      RELEASES,
      release,
      '/status',
      { ...status, spec: { suspend: true } },
      1,
      7,
    ],
    [
      'stays with a status that is not sent to its subresource, and is ignored',
      RELEASES,
      release,
      '',
      status,
      1,
      undefined,
    ],
    ['rises with a status that is no subresource', RESYNCS, record, '', status, 2, 7],
  ])('%s', async (_, resource, make, subresource, patch, generation, observed) => {
    const namespace = await cluster.namespace();
    await client.create(pathOf(resource, namespace), make(namespace));
    const patched = await client.patch<Manifest>(
      pathOf(resource, namespace, 'a') + subresource,
      'merge',
      patch,
    );
    expect(patched.metadata.generation).toBe(generation);
    expect(patched.status?.observedGeneration === 7).toBe(observed === 7);
  });
});

describe.concurrent('a read', () => {
  test('tells a missing object from a missing path', async () => {
    const { namespace, path } = await configMaps();
    expect(await client.find(path('none'))).toBeUndefined();
    const unserved = pathOf({ ...RELEASES, apiVersion: 'none.example.test/v1' }, namespace, 'a');
    await expect(client.find(unserved)).rejects.toMatchObject({ code: 404, objectMissing: false });
  });

  test('that names a version gets no older one, and 504 if the server has not reached it', async () => {
    const { path, patch } = await configMaps('a');
    const version = versionOf(await patch('a', { data: { key: 'b' } }));
    const from = (wanted: number) =>
      client.get<Manifest>(path('a'), { query: { resourceVersion: `${wanted}` } });
    expect((await from(version)).data).toEqual({ key: 'b' });
    expect(await codeOf(from(version + 1e9))).toBe(504);
  });

  test('of metadata has no payload', async () => {
    const { path, objects } = await configMaps('a');
    const one = await client.get<Manifest>(path('a'), { accept: METADATA });
    const { page } = await client.list<any>(path(), { accept: METADATA_LIST });
    for (const item of [one, ...page.items])
      expect([item.metadata.uid, item.data]).toEqual([objects[0].metadata.uid, undefined]);
    expect(page.items).toHaveLength(1);
  });

  test('of a list comes in pages, by name, as of its first page', async () => {
    const { path, create } = await configMaps('c', 'a', 'b');
    const page = async (next?: string) =>
      (await client.list<any>(path(), { query: { limit: '2', continue: next } })).page;
    const first = await page();
    await create('d');
    const second = await page(first.metadata.continue);
    expect([first, second].map(({ items }) => items.map(({ metadata }) => metadata.name))).toEqual([
      ['a', 'b'],
      ['c'],
    ]);
    expect([versionOf(second), second.metadata.continue]).toEqual([versionOf(first), undefined]);
  });

  test("of an empty list has the storage's present version", async () => {
    const { path, objects } = await configMaps('a');
    const { page } = await client.list<any>(path(), { query: { fieldSelector: 'metadata.name=none' } });
    expect(page.items).toEqual([]);
    expect(versionOf(page)).toBeGreaterThanOrEqual(versionOf(objects[0]));
  });

  test('of discovery finds a kind that is served, and no other', async () => {
    const discovery = new Discovery(client, systemClock);
    expect(await discovery.locate(RESYNC_KIND)).toEqual(RESYNCS);
    expect(await discovery.locate({ group: 'apps', kind: 'Deployment' })).toEqual(DEPLOYMENTS);
    expect(await discovery.locate({ group: 'none.example.test', kind: 'None' })).toBeUndefined();
  });
});

describe.concurrent('a watch', () => {
  test('gives what came after its version, in order, and a deletion has a version of its own', async () => {
    const { path, create, patch, objects } = await configMaps('a');
    const changed = await patch('a', { data: { key: 'b' } });
    const added = await create('b');
    await client.delete(path('a'), changed.metadata.resourceVersion);
    const events = await eventsOn(
      path(),
      { resourceVersion: objects[0].metadata.resourceVersion },
      { most: 3, accept: METADATA },
    );
    expect(events.map(({ type, object }) => [type, object.metadata.name, object.data])).toEqual([
      ['MODIFIED', 'a', undefined],
      ['ADDED', 'b', undefined],
      ['DELETED', 'a', undefined],
    ]);
    expect(versionOf(events[2].object)).toBeGreaterThan(versionOf(added));
  });

  test('with a selector shows an object come and go with its label', async () => {
    const { path, patch, objects } = await configMaps('a');
    for (const team of ['shop', 'bank']) await patch('a', { metadata: { labels: { team } } });
    const { resourceVersion } = objects[0].metadata;
    const events = await eventsOn(path(), { resourceVersion, labelSelector: 'team=shop' }, { most: 2 });
    expect(events.map(({ type }) => type)).toEqual(['ADDED', 'DELETED']);
  });

  test('from a version that has expired gets 410 in its stream', async () => {
    const { namespace } = await configMaps('a');
    // The real server's history of a kind starts when its CRD is installed.
    if (cluster.simulation) cluster.simulation.cluster.server.storage.oldest = 2;
    expect(await eventsOn(pathOf(RELEASES, namespace), { resourceVersion: '1' })).toMatchObject([
      { type: 'ERROR', object: { code: 410 } },
    ]);
  });

  test('from a future version is accepted, and stays silent until its time is up', async () => {
    const { path, patch, objects } = await configMaps('a');
    const resourceVersion = String(versionOf(objects[0]) + 1e9);
    const events = eventsOn(path(), { resourceVersion, timeoutSeconds: '5', allowWatchBookmarks: 'true' });
    await patch('a', { data: { key: 'b' } });
    expect(await events).toEqual([]);
  });
});
