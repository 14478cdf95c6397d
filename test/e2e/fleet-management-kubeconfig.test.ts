// The controller runs in an agent-initiated cluster, a second server. The shared one is the management cluster.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import { WRITES } from '../support/cluster/audit.ts';
import { kubeconfigOf, uniqueName, type User } from '../support/cluster/cluster.ts';
import { type PrivateCluster, startCluster } from '../support/cluster/control-plane.ts';
import { SECRET, secret } from '../support/cluster/objects.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startPrefixProxy } from '../support/faults/prefix-proxy.ts';
import { type Controller, startController } from '../support/program/controller.ts';
import { resyncCrd } from '../support/program/program.ts';
import { App, valuesOf } from '../support/scenes/app.ts';
import { eventOn, recordOf } from '../support/scenes/records.ts';
import { type Fleet, startFleet } from '../support/stand-ins/fleet/fleet.ts';
import { bundleReading, FLEET_CLUSTER } from '../support/stand-ins/fleet/objects.ts';

const ROLE = [
  { apiGroups: ['fleet.cattle.io'], resources: ['bundledeployments'], verbs: ['get', 'list', 'watch'] },
  { apiGroups: ['fleet.cattle.io'], resources: ['bundledeployments/status'], verbs: ['patch'] },
  { apiGroups: ['gitops-resync.io'], resources: ['resyncs'], verbs: ['*'] },
  { apiGroups: [''], resources: ['events'], verbs: ['create'] },
];

let edge: PrivateCluster;
let fleet: Fleet;
let proxy: Awaited<ReturnType<typeof startPrefixProxy>>;
let namespace: string;
let managementUser: User;
let controller: Controller;

beforeAll(async () => {
  const crds = [await resyncCrd()];
  [edge, fleet, proxy] = await Promise.all([
    startCluster({ crds }),
    startFleet(cluster),
    startPrefixProxy(cluster),
  ]);
  namespace = (await fleet.addCluster('edge', { target: edge })).status.namespace;
  managementUser = await cluster.createUser([{ namespace, rules: ROLE }]);
  const kubeconfig = cluster.kubeconfig({ ...managementUser, server: proxy.server }, namespace);
  controller = await startController(edge, {
    flags: ['--fleet-management-kubeconfig', kubeconfig, '--fleet-strategy', 'deployment', '--leader-elect'],
  });
});

afterAll(async () => {
  fleet.stop();
  await Promise.all([controller.kill(), proxy.stop()]);
});

async function deploy() {
  const source = await edge.api.apply(secret(await edge.namespace(), 'values', valuesOf('a')));
  const name = uniqueName('repo');
  const target = await fleet.gitRepo(name, { [name]: bundleReading([source], ['edge']) });
  const owner = fleet.deployment(name, 'edge');
  return new App({
    controller,
    releases: fleet.releases,
    owner,
    source,
    target,
    ownerCluster: cluster,
  }).settled();
}

describe('--fleet-management-kubeconfig', () => {
  test('redeploys with a Role in one namespace of the management cluster, and asks for no more', async () => {
    const app = await deploy();
    await app.rotate('b');
    await eventOn(api, app.owner, 'Triggered');
    expect(app.history).toEqual(['a', 'b']);
    expect(await fleet.bumps(app.target)).toBe(0);
    const requests = cluster.requests({ user: managementUser.name });
    expect(
      requests.filter(({ resource, verb }) => resource === 'bundledeployments' && verb === 'patch'),
    ).toHaveLength(1);
    expect(requests.filter(({ code }) => code === 403)).toEqual([]);
  });

  test('keeps its key and its Lease in its own cluster', async () => {
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
    expect(await edge.api.find(ref(lease, controller.namespace, 'gitops-resync'))).toBeDefined();
    expect(await edge.api.find(ref(SECRET, controller.namespace, 'gitops-resync-key'))).toBeDefined();
  });

  test('delivers a change made while the management cluster was out of reach', async () => {
    const app = await deploy();
    proxy.cut();
    await app.set('b');
    await eventually(async () => (await controller.probe('/readyz')).status !== 200);
    proxy.restore();
    await app.delivered('b');
    expect(app.history).toEqual(['a', 'b']);
  });

  test.each([[[]], [['--fleet-downstream']]])(
    'is left its records by a management install with flags %j',
    async (flags) => {
      const app = await deploy();
      const { uid } = (await recordOf(api, app.owner))!.metadata;
      const management = await startController(cluster, {
        namespaces: fleet.namespaces,
        flags: [...fleet.flags, ...flags],
      });
      await app.rotate('b');
      await app.rotate('c');
      // A shutdown finishes the work in hand, so nothing is written after the count.
      await management.stop();
      expect(management.requests({ resource: 'resyncs', verb: 'list', namespace })).not.toEqual([]);
      expect(management.requests({ verb: WRITES, group: ['gitops-resync.io', 'fleet.cattle.io'] })).toEqual(
        [],
      );
      expect((await recordOf(api, app.owner))!.metadata.uid).toBe(uid);
      expect(app.history).toEqual(['a', 'b', 'c']);
    },
  );

  test('does not fight a management install that can reach the cluster too', async () => {
    const app = await deploy();
    const value = JSON.stringify(kubeconfigOf(await edge.createUser()));
    await api.apply(secret(fleet.workspace, 'edge-kubeconfig', { value }));
    await api.patch(ref(FLEET_CLUSTER, fleet.workspace, 'edge'), {
      spec: { kubeConfigSecret: 'edge-kubeconfig' },
    });
    const flags = [...fleet.flags, '--fleet-downstream'];
    const management = await startController(cluster, { namespaces: fleet.namespaces, flags });
    await app.rotate('b');
    await app.rotate('c');
    await management.stop();
    expect(management.requests({ verb: WRITES, group: ['gitops-resync.io', 'fleet.cattle.io'] })).toEqual([]);
    expect(app.history).toEqual(['a', 'b', 'c']);
  });

  test('hands a record back to the management install when it is gone and the record is deleted', async () => {
    const app = await deploy();
    const flags = [...fleet.flags, '--fleet-downstream'];
    const management = await startController(cluster, { namespaces: fleet.namespaces, flags });
    await controller.stop();
    await api.delete(await recordOf(api, app.owner));
    await app.is('Current');
    await app.rotate('b');
    await management.stop();
    expect(app.history).toEqual(['a', 'b']);
  });
});
