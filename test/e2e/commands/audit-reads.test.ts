// What `audit` asks of the API servers, and of which one.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../../support/cluster/api.ts';
import { lacks } from '../../support/cluster/binaries.ts';
import { type Cluster, kubeconfigOf } from '../../support/cluster/cluster.ts';
import { secret } from '../../support/cluster/objects.ts';
import { joinPodCluster, type PodCluster } from '../../support/cluster/pod-cluster.ts';
import { cluster, secondCluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, workload } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { commandsOf, verdictsOf } from '../../support/program/commands.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';
import { storeRelease } from '../../support/stand-ins/helm-storage.ts';

/** A HelmRelease whose status names revision 1 of a release. */
async function released({ api }: Cluster, source: Manifest, name: string, release: string, spec = {}) {
  const { namespace = '' } = source.metadata;
  const owner = await api.create(helmRelease(namespace, name, [entryFor(source)], { spec }));
  const { creationTimestamp: at } = owner.metadata;
  const entry = {
    name: release,
    namespace,
    version: 1,
    status: 'deployed',
    firstDeployed: at,
    lastDeployed: at,
  };
  await api.patchStatus(owner, {
    history: [{ ...entry, chartName: 'app', chartVersion: '1', digest: '', configDigest: '' }],
  });
}

describe.skipIf(lacks('kube-controller-manager')).concurrent('audit', () => {
  let pods: PodCluster;
  beforeAll(async () => void (pods = await joinPodCluster(secondCluster)));
  afterAll(() => pods?.stop());

  test('makes no request twice, however many workloads read the same sources', async () => {
    const { api } = pods;
    const namespace = await pods.namespace();
    const values = await api.create(secret(namespace, 'db', { 'values.yaml': 'value: hunter1' }));
    const rendered = Array.from({ length: 40 }, (_, index) =>
      secret(namespace, `part-${index}`, { [`v${index}`]: 'hunter1' }),
    );
    await Promise.all(rendered.map((each) => api.create(each)));
    await storeRelease(api, {
      namespace,
      name: 'app',
      revision: 1,
      values: { value: 'hunter1' },
      objects: rendered,
    });
    await released(pods.cluster, values, 'app', 'app');
    const apps = ['a', 'b', 'c'].map((name) =>
      workload(DEPLOYMENT, namespace, name, { reads: rendered.map(envFrom) }),
    );
    await Promise.all(apps.map(async (app) => pods.rolledOut(await api.create(app))));

    const user = await pods.cluster.createUser();
    expect(await commandsOf({ cluster: pods.cluster, user, namespace })('audit', 'secret/db')).toMatchObject({
      code: 0,
    });
    const gets = () =>
      pods.cluster.requests({ user: user.name, verb: ['get', 'list'], namespace }).map(({ uri }) => uri);
    await eventually(() => expect(gets().filter((uri) => uri.includes('/secrets/part-'))).toHaveLength(40));
    expect(gets()).toEqual([...new Set(gets())]);
  });

  test('reads each release from its own cluster, where two kubeconfigs are keys of one Secret', async () => {
    const namespace = await cluster.namespace();
    await secondCluster.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const values = await cluster.api.create(secret(namespace, 'db', { 'values.yaml': 'value: hunter2' }));
    const [east, west] = [cluster, secondCluster].map(({ info }) => JSON.stringify(kubeconfigOf(info)));
    await cluster.api.create(secret(namespace, 'clusters', { east, west }));
    for (const [key, { api }, value] of [
      ['east', cluster, 'hunter2'],
      ['west', secondCluster, 'hunter1'],
    ] as const) {
      await storeRelease(api, { namespace, name: 'app', revision: 1, values: { value } });
      await released(cluster, values, key, 'app', { kubeConfig: { secretRef: { name: 'clusters', key } } });
    }
    expect(verdictsOf(await commandsOf({ namespace })('audit', 'secret/db', '-o', 'json'))).toEqual({
      'HelmRelease/east': 'Current/ValuesMatch',
      'HelmRelease/west': 'Stale/ValuesDiffer',
    });
  });
});
