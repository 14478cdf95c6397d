// The shared server is the management cluster. Every downstream cluster is the second server, behind a proxy each.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../support/cluster/api.ts';
import { kubeconfigOf, uniqueName } from '../support/cluster/cluster.ts';
import { secret } from '../support/cluster/objects.ts';
import { api, cluster, secondCluster as downstream } from '../support/cluster/shared-cluster.ts';
import { eventually, until } from '../support/eventually.ts';
import { startPrefixProxy } from '../support/faults/prefix-proxy.ts';
import { type Controller, startController } from '../support/program/controller.ts';
import { App, valuesOf } from '../support/scenes/app.ts';
import { eventOn, eventsOf, recordOf } from '../support/scenes/records.ts';
import { type Fleet, startFleet } from '../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';

const READ_SOURCES = [
  { rules: [{ apiGroups: [''], resources: ['secrets', 'configmaps'], verbs: ['get', 'list', 'watch'] }] },
];
const UNWATCHED = 'gitops_resync_unwatched_owners';

let fleet: Fleet;
let controller: Controller;
let managementNamespace: string;
let spareNamespaces: string[];
const proxies: { stop(): Promise<void> }[] = [];

beforeAll(async () => {
  fleet = await startFleet(cluster);
  managementNamespace = await cluster.namespace();
  // The controller's scope is fixed at its start, but the Clusters come later.
  spareNamespaces = await Promise.all(Array.from({ length: 20 }, () => cluster.namespace('cluster')));
  const namespaces = [...fleet.namespaces, managementNamespace, ...spareNamespaces];
  controller = await startController(cluster, { namespaces, flags: [...fleet.flags, '--fleet-downstream'] });
});

afterAll(async () => {
  fleet.stop();
  await Promise.all([controller.kill(), ...proxies.map((proxy) => proxy.stop())]);
});

/** New credentials for the downstream server, through a new proxy. */
async function newAccess() {
  const [user, proxy] = await Promise.all([
    downstream.createUser(READ_SOURCES),
    startPrefixProxy(downstream),
  ]);
  proxies.push(proxy);
  const requests = () => downstream.requests({ user: user.name });
  return { proxy, requests, kubeconfig: kubeconfigOf({ ...user, server: proxy.server }) };
}

/** `edit` changes the kubeconfig before Fleet gets it. */
async function addCluster({
  edit = (_: any) => {},
  secretNamespace = fleet.workspace,
  spec = {},
  home = fleet,
} = {}) {
  const name = uniqueName('edge');
  const access = await newAccess();
  const store = (kubeconfig: object) =>
    api.apply(secret(secretNamespace, name, { value: JSON.stringify(kubeconfig) }));
  const edited = structuredClone(access.kubeconfig);
  edit(edited);
  const stored = await store(edited);
  const namespace = spareNamespaces.pop();
  const object = await home.addCluster(name, {
    target: downstream,
    namespace,
    spec: { kubeConfigSecret: name, ...spec },
  });
  return { name, object, stored, store, ...access };
}

async function newSource(namespace?: string) {
  return downstream.api.apply(secret(namespace ?? (await downstream.namespace()), 'values', valuesOf('a')));
}

function appOn(clusterName: string, target: Manifest, source: Manifest) {
  const owner = fleet.deployment(target.metadata.name, clusterName);
  return new App({ controller, releases: fleet.releases, owner, source, target, sourceCluster: downstream });
}

async function deployTo({ name: clusterName }: { name: string }, namespace?: string) {
  const source = await newSource(namespace);
  const name = uniqueName('repo');
  const repo = await fleet.gitRepo(name, { [name]: bundleReading([source], [clusterName]) });
  return appOn(clusterName, repo, source).running();
}

describe.concurrent('--fleet-downstream', () => {
  test("follows the downstream cluster's Secret, and not its namesake on the management cluster", async () => {
    await downstream.api.create({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: managementNamespace },
    });
    const edge = await addCluster();
    const app = await (await deployTo(edge, managementNamespace)).settled();
    const namesake = await api.apply(secret(managementNamespace, 'values', valuesOf('a')));
    const name = uniqueName('local');
    const repo = await fleet.gitRepo(name, { [name]: bundleReading([namesake]) });
    const owner = fleet.deployment(name);
    const local = await new App({
      controller,
      releases: fleet.releases,
      owner,
      source: namesake,
      target: repo,
    }).settled();

    await local.rotate('management');
    expect(app.triggers).toEqual([]);
    await app.rotate('b');
    expect([app.triggers.length, local.triggers.length]).toEqual([1, 1]);
    expect(app.history).toEqual(['a', 'b']);
    expect(new Set(edge.requests().map(({ verb }) => verb))).toEqual(new Set(['get', 'list', 'watch']));
  });

  test('with strategy deployment redeploys only the cluster whose Secret changed', async () => {
    const edges = await Promise.all([addCluster(), addCluster(), addCluster()]);
    // The three share a server, so each gets a release namespace of its own.
    const sources = await Promise.all(edges.map(() => newSource()));
    const targets = edges.map(({ name }, i) => ({
      clusterName: name,
      namespace: sources[i].metadata.namespace,
    }));
    const name = uniqueName('repo');
    const bundle = { helm: { valuesFrom: [{ secretKeyRef: { name: 'values' } }] }, targets };
    const annotations = { 'gitops-resync.io/fleet-strategy': 'deployment' };
    const repo = await fleet.gitRepo(name, { [name]: bundle }, { annotations });
    const apps = await Promise.all(edges.map((edge, i) => appOn(edge.name, repo, sources[i]).settled()));
    await apps[1].rotate('b');
    await apps[1].rotate('c');
    expect(apps.map((app) => app.history)).toEqual([['a'], ['a', 'b', 'c'], ['a']]);
    expect(await fleet.bumps(repo)).toBe(0);
  });

  test('connects to a cluster only while it has a reference', async () => {
    const [idle, edge] = await Promise.all([addCluster(), addCluster()]);
    const name = uniqueName('plain');
    await fleet.bundle(name, bundleReading([], [idle.name]));
    await fleet.releases.deployed(fleet.deployment(name, idle.name));
    const app = await (await deployTo(edge)).settled();
    await app.rotate('b');
    expect(idle.requests()).toEqual([]);
    expect(edge.proxy.openRequests()).toBeGreaterThan(0);

    await api.delete(edge.object);
    await eventually(async () => expect(await recordOf(api, app.owner)).toBeUndefined());
    await eventually(() => expect(edge.proxy.openRequests()).toBe(0));
  });

  test('takes up a rotated kubeconfig, updated or re-created, without a trigger', async () => {
    const edge = await addCluster();
    const app = await (await deployTo(edge)).settled();
    const [second, third] = await Promise.all([newAccess(), newAccess()]);

    await edge.store(second.kubeconfig);
    await eventually(() => second.proxy.openRequests() > 0 && edge.proxy.openRequests() === 0);
    await app.rotate('b');

    await api.delete(edge.stored);
    second.proxy.cut();
    await app.set('c');
    await edge.store(third.kubeconfig);
    await app.delivered('c');
    expect(app.triggers).toHaveLength(2);
  });

  test('lets an unreachable cluster delay no other, and catches up when it returns', async () => {
    const [away, healthy] = await Promise.all([addCluster(), addCluster()]);
    const [changed, unchanged, neighbour] = await Promise.all(
      [away, away, healthy].map(async (edge) => (await deployTo(edge)).settled()),
    );
    away.proxy.cut();
    await changed.set('b');
    await changed.is('Pending/ClusterUnreachable');
    await neighbour.rotate('b');
    expect((await controller.probe('/readyz')).status).toBe(200);
    away.proxy.restore();
    await changed.delivered('b');
    await unchanged.is('Current');
    expect([changed.triggers.length, unchanged.triggers.length]).toEqual([1, 0]);
  });

  test.each([
    [
      'exec',
      (marker) => ({ apiVersion: 'client.authentication.k8s.io/v1', command: 'touch', args: [marker] }),
    ],
    ['auth-provider', (marker) => ({ name: 'gcp', config: { 'cmd-path': 'touch', 'cmd-args': marker } })],
    ['tokenFile', () => cluster.writeFile('token', 'not-a-token')],
  ])('refuses a kubeconfig with %s, until it is replaced', async (field, value) => {
    const marker = join(cluster.info.folder, uniqueName('ran'));
    const edge = await addCluster({
      edit: (kubeconfig) => (kubeconfig.users[0].user[field] = value(marker)),
    });
    const app = await deployTo(edge);
    expect((await app.is('Blocked/KubeconfigRefused')).message).toContain(field);
    await eventOn(api, app.owner, 'KubeconfigRefused');
    expect(existsSync(marker)).toBe(false);
    expect(edge.requests()).toEqual([]);

    await edge.store(edge.kubeconfig);
    await app.is('Current');
    await app.rotate('b');
  });

  test('refuses a kubeconfig in a namespace that Fleet would not accept', async () => {
    const spec = { kubeConfigSecretNamespace: managementNamespace };
    const edge = await addCluster({ secretNamespace: managementNamespace, spec });
    const app = await deployTo(edge);
    const warning = await until(async () =>
      (await eventsOf(api, app.owner)).find(({ type }) => type === 'Warning'),
    );
    expect(warning.message).toContain(managementNamespace);
    expect(controller.requests({ name: edge.name, resource: 'secrets' })).toEqual([]);
    expect(edge.requests()).toEqual([]);
  });
});

describe('a cluster that nobody watches', () => {
  test.each([
    ['--fleet-downstream', [], {}],
    ['--fleet-management-kubeconfig', ['--fleet-downstream'], { kubeConfigSecret: undefined }],
  ])('shows in the log, an Event and a metric, with the remedy %s', async (remedy, flags, spec) => {
    const home = await startFleet(cluster);
    spareNamespaces.push(await cluster.namespace('cluster'));
    const edge = await addCluster({ home, secretNamespace: home.workspace, spec });
    const own = await startController(cluster, {
      namespaces: home.namespaces,
      flags: [...home.flags, ...flags],
    });
    const bundle = await home.bundle('web', bundleReading([await newSource()], [edge.name]));

    const event = await eventOn(api, home.deployment('web', edge.name), 'ClusterNotWatched');
    expect(event).toMatchObject({ type: 'Warning', message: expect.stringContaining(remedy) });
    await own.logged((line) => line.level === 'warn' && JSON.stringify(line).includes(edge.name));
    await eventually(async () => expect(await own.metric(UNWATCHED)).toBe(1));
    expect(edge.requests()).toEqual([]);

    await api.delete(bundle);
    await eventually(async () => expect((await own.metric(UNWATCHED)) ?? 0).toBe(0));
    home.stop();
    await own.kill();
  });
});
