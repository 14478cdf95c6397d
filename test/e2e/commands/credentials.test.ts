// The commands that look at a credential as a whole: one provider key, its Secrets, and all their readers.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../../support/cluster/api.ts';
import { startCluster } from '../../support/cluster/control-plane.ts';
import { fluxCrds, installCrds } from '../../support/cluster/crds.ts';
import { configMap, secret } from '../../support/cluster/objects.ts';
import { DEPLOYMENT, envFrom, mounted, podTemplate, workload } from '../../support/cluster/workloads.ts';
import { createCertificates } from '../../support/network/certificates.ts';
import { commandsOf } from '../../support/program/commands.ts';
import { temporaryFolder } from '../../support/program/processes.ts';
import { startController } from '../../support/program/controller.ts';
import { resyncCrd } from '../../support/program/program.ts';
import { valuesOf } from '../../support/scenes/app.ts';
import { recordIn } from '../../support/scenes/records.ts';
import { startFlux } from '../../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';

const EXTERNAL_SECRETS = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'externalsecrets.external-secrets.io' },
  spec: {
    ...{ group: 'external-secrets.io', scope: 'Namespaced' },
    names: { kind: 'ExternalSecret', plural: 'externalsecrets' },
    versions: [
      {
        ...{ name: 'v1', served: true, storage: true },
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};
const PASSWORD = 'correct-horse-battery';
const FROM_VAULT = {
  secretStoreRef: { kind: 'ClusterSecretStore', name: 'vault' },
  data: [{ secretKey: 'password', remoteRef: { key: 'prod/db' } }],
};
const GENERATED = { dataFrom: [{ sourceRef: { generatorRef: { kind: 'Grafana', name: 'token' } } }] };
const SYNCED_AT = '2020-01-01T00:00:00.000Z';
const tier = (name: string) => ({ selector: { matchLabels: { tier: name } } });

let cluster: Awaited<ReturnType<typeof startCluster>>;
let user;
const cli = (...args: [string, ...string[]]) => commandsOf({ cluster, user, namespace: 'shop' })(...args);

function marked(object: Manifest, marks: object): Manifest {
  return { ...object, metadata: { ...object.metadata, ...marks } };
}

beforeAll(async () => {
  cluster = await startCluster({ crds: [...fluxCrds(), EXTERNAL_SECRETS] });
  const { api } = cluster;
  for (const name of ['shop', 'pay'])
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const produced = async (namespace: string, name: string, spec: object) => {
    const type = { apiVersion: 'external-secrets.io/v1', kind: 'ExternalSecret' };
    await api.create({ ...type, metadata: { namespace, name }, spec, status: { refreshTime: SYNCED_AT } });
    return api.create(secret(namespace, name, { password: PASSWORD }));
  };
  const [db, twin, token] = [
    await produced('shop', 'db', FROM_VAULT),
    await produced('pay', 'db', FROM_VAULT),
    await produced('shop', 'token', GENERATED),
  ];
  const release = (source: Manifest, name: string, labels?, more: Manifest[] = []) =>
    helmRelease(
      source.metadata.namespace!,
      name,
      [source, ...more].map((each) => entryFor(each)),
      { labels },
    );
  const by = (name: string) => ({
    labels: { 'helm.toolkit.fluxcd.io/namespace': 'shop', 'helm.toolkit.fluxcd.io/name': name },
  });
  const rendered = marked(secret('shop', 'canary-env', { password: PASSWORD }), by('canary'));
  const reader = (name: string, reading) =>
    workload(DEPLOYMENT, 'shop', name, { reads: [reading], annotations: {} });
  const { cert, key } = createCertificates(temporaryFolder('certificates')).root;
  const reflector = 'reflector.v1.k8s.emberstack.com';
  const job = { ...podTemplate('report', { reads: [envFrom(db)] }).spec, restartPolicy: 'Never' };
  const settings = configMap('shop', 'settings', { a: 'b' });
  const far = secret('pay', 'far', valuesOf('a'));
  const elsewhere = (name: string) =>
    helmRelease('pay', `far-${name}`, [entryFor(far)], {
      labels: { tier: name },
      spec: { kubeConfig: { secretRef: { name: 'far' } } },
    });
  for (const object of [
    ...[release(db, 'canary', { tier: 'canary' }, [token]), release(twin, 'rest', { tier: 'rest' })],
    ...[release(token, 'dashboards', { tier: 'rest' }), helmRelease('shop', 'plain', [])],
    ...[rendered, marked(reader('canary', envFrom(rendered)), by('canary')), reader('files', mounted(db))],
    ...[far, elsewhere('canary'), elsewhere('rest')],
    ...[settings, marked(reader('plain', envFrom(settings)), by('plain')), secret('shop', 'unread', {})],
    {
      ...marked(secret('shop', 'tls', { 'tls.crt': cert, 'tls.key': key }), {
        annotations: { [`${reflector}/reflection-allowed`]: 'true' },
      }),
      type: 'kubernetes.io/tls',
    },
    marked(secret('pay', 'tls', {}), { annotations: { [`${reflector}/reflects`]: 'shop/tls' } }),
    {
      ...{
        apiVersion: 'networking.k8s.io/v1',
        kind: 'Ingress',
        metadata: { namespace: 'shop', name: 'web' },
      },
      spec: { tls: [{ secretName: 'tls' }], rules: [{ host: 'shop.invalid' }] },
    },
    {
      ...{ apiVersion: 'batch/v1', kind: 'CronJob', metadata: { namespace: 'shop', name: 'report' } },
      spec: { schedule: '0 0 * * *', jobTemplate: { spec: { template: { spec: job } } } },
    },
  ])
    await api.create(object);
  user = await cluster.createUser();
});
afterAll(() => cluster.stop());

describe('sources', () => {
  test('lists what is read, with producer, readers, copies and expiry, and gets no Secret', async () => {
    const [{ json, stdout, code }, text] = await Promise.all([
      cli('sources', '-n', 'shop', '-o', 'json'),
      cli('sources', '-A'),
    ]);
    const rows = Object.fromEntries(json.sources.map((row) => [row.name, row]));
    expect([code, Object.keys(rows).sort()]).toEqual([0, ['canary-env', 'db', 'settings', 'tls', 'token']]);
    expect(rows.db).toMatchObject({
      knownBy: 'creation',
      producers: [{ producer: 'ExternalSecret shop/db', lastSync: SYNCED_AT }],
      readers: ['CronJob shop/report', 'Deployment shop/files', 'HelmRelease shop/canary'],
      copies: ['Secret pay/db'],
    });
    expect(rows.tls).toMatchObject({ readers: ['Ingress shop/web'], copies: ['Secret pay/tls'] });
    expect(Date.parse(rows.tls.expiresAt) - Date.now()).toBeGreaterThan(23 * 3_600_000);
    expect(text.stdout).toMatch(/^shop +Secret\/tls +\d+s +creation +- +- +1 +1 +in 23h$/m);
    expect(stdout + text.stdout).not.toContain(PASSWORD);
    expect(cluster.requests({ user: user.name, verb: 'get', resource: 'secrets' })).toEqual([]);
  });

  test("finds Flux Operator's copies in other namespaces, whose original bears no mark", async () => {
    const names = { kind: 'ResourceSet', plural: 'resourcesets' };
    const spec = { ...EXTERNAL_SECRETS.spec, group: 'fluxcd.controlplane.io', names };
    await installCrds(cluster.api, [
      { ...EXTERNAL_SECRETS, metadata: { name: `${names.plural}.${spec.group}` }, spec },
    ]);
    const namespace = await cluster.namespace();
    await cluster.api.create(secret(namespace, 'origin', {}));
    const annotations = { 'fluxcd.controlplane.io/copyFrom': `${namespace}/origin` };
    await cluster.api.create(marked(secret('pay', 'origin', {}), { annotations }));
    const { json } = await cli('sources', '-n', namespace, '-o', 'json');
    expect(json.sources).toMatchObject([{ name: 'origin', copies: ['Secret pay/origin'] }]);
  });

  test('--older-than exits with 2 only if there is such a source', async () => {
    const [none, all] = await Promise.all(
      ['90d', '0'].map((age) => cli('sources', '-n', 'shop', '--older-than', age)),
    );
    expect(none).toMatchObject({ code: 0, stdout: expect.stringContaining('Found no') });
    expect((await cli('sources', '-n', 'sohp', '--older-than', '90d')).code).toBe(1);
    expect(all).toMatchObject({ code: 2, stdout: expect.stringContaining('Secret/db') });
  });
});

describe.concurrent('a credential', () => {
  const under = (...waves: object[]) => ['--policies', JSON.stringify([{ name: 'prod', waves }])];
  const warningsOf = ({ warnings }) =>
    warnings.map(({ reason, owners }) => `${reason} ${owners}`.trim()).sort();

  test('is planned with its siblings by why, which names what a rollout cannot hold back or prove', async () => {
    const { json } = await cli('why', 'secret/db', '-o', 'json', ...under(tier('typo'), tier('canary')));
    const [report] = json.items;
    expect(report.plans[0].waves.map(({ owners }) => owners)).toEqual([
      [],
      ['HelmRelease shop/canary'],
      ['HelmRelease pay/rest'],
    ]);
    expect(warningsOf(report)).toEqual([
      'CanaryProvesNothing HelmRelease shop/canary',
      'EmptyWave',
      'GetsAhead CronJob shop/report',
      'GetsAhead Deployment shop/files',
      'GetsAhead HelmRelease pay/rest,HelmRelease shop/canary',
    ]);
  });

  test.for([
    [false, ['CanaryProvesNothing HelmRelease pay/far-canary']],
    [true, []],
  ])(
    'whose canary is in a cluster that is not watched, with trustRemoteHealth %s, makes why warn of %j',
    async ([trustRemoteHealth, expected]) => {
      const policies = JSON.stringify([{ name: 'prod', waves: [tier('canary')], trustRemoteHealth }]);
      const { json } = await cli('why', 'secret/pay/far', '-o', 'json', '--policies', policies);
      expect(warningsOf(json.items[0]).filter((each) => each.startsWith('Canary'))).toEqual(expected);
    },
  );

  test.for([
    [under({ ...tier('canary'), soak: '1m' }), []],
    [under({ ...tier('canary'), soak: '10m' }), ['OutlastsCredential HelmRelease shop/dashboards']],
    [['--hold'], ['OutlastsCredential HelmRelease shop/canary,HelmRelease shop/dashboards']],
  ])('that a generator revokes makes status warn under %j of %j', async ([flags, expected]) => {
    expect(warningsOf((await cli('status', 'secret/token', '-o', 'json', ...flags)).json)).toEqual(expected);
  });

  test('is drawn from the provider key to the workloads, with the releases that read no source', async () => {
    const { nodes, edges } = (await cli('graph', '-n', 'shop', '-o', 'json')).json;
    const labelOf = (id: string) => nodes.find((node) => node.id === id).label;
    expect(edges.map(({ from, type, to }) => `${labelOf(from)} ${type} ${labelOf(to)}`)).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/prod\/db.* syncs ExternalSecret pay\/db/),
        'ExternalSecret shop/db writes Secret shop/db',
        'Secret shop/db reads HelmRelease shop/canary',
        'Secret shop/db reads CronJob shop/report',
        'HelmRelease shop/canary renders Secret shop/canary-env',
        'Secret shop/canary-env reads Deployment shop/canary',
        'HelmRelease shop/plain renders Deployment shop/plain',
      ]),
    );
    expect(new Set(nodes.map(({ label }) => label)).size).toBe(nodes.length);
  });
});

// It comes last, since the others are about a cluster without a controller.
test('an approval of one Secret lets its sibling in another namespace go too', async ({ onTestFinished }) => {
  const { api } = cluster;
  await installCrds(api, [await resyncCrd()]);
  const namespaces = [await cluster.namespace(), await cluster.namespace()];
  const flux = await startFlux(cluster, { namespaces });
  const spec = { ...FROM_VAULT, data: [{ secretKey: 'values.yaml', remoteRef: { key: 'prod/queue' } }] };
  const write = (value: string) =>
    Promise.all(namespaces.map((each) => api.apply(secret(each, 'queue', valuesOf(value)))));
  const owners: Manifest[] = [];
  for (const source of await write('a')) {
    const { namespace, name } = source.metadata;
    await api.create({
      apiVersion: 'external-secrets.io/v1',
      kind: 'ExternalSecret',
      metadata: { namespace, name },
      spec,
    });
    owners.push(await api.create(helmRelease(namespace!, 'worker', [entryFor(source)])));
  }
  const policies = JSON.stringify([{ name: 'prod', namespaces, approval: true }]);
  const controller = await startController(cluster, { flags: ['--leader-elect', '--policies', policies] });
  onTestFinished(async () => void (flux.stop(), await controller.kill()));
  const allAre = (state: string) => Promise.all(owners.map((owner) => recordIn(api, owner, state)));
  await allAre('Current');
  await write('b');
  await allAre('Blocked/AwaitingApproval');

  const { json } = await cli('approve', 'secret/queue', '-n', namespaces[0], '-o', 'json');
  expect(json.approved.map(({ namespace }) => namespace).sort()).toEqual(namespaces.toSorted());
  await allAre('Current/Deployed');
  const { stdout } = await cli('history', 'secret/queue', '-n', namespaces[0]);
  expect(stdout.match(/^Secret .*: \w+|(?<=Z +)[a-z]+/gm)).toEqual([
    expect.stringMatching(/deployed$/),
    'synced',
    'synced',
    'approved',
    'deployed',
  ]);
});
