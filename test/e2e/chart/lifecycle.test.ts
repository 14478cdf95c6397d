// One cluster, from the first install to a reinstall. The cases follow each other.
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { trackedRelease } from '../../support/chart/chart-resyncs.ts';
import { CHART, chartFile, permissionsOf, QUICK, Release } from '../../support/chart/chart.ts';
import { ref } from '../../support/cluster/api.ts';
import { WRITES } from '../../support/cluster/audit.ts';
import { lacks } from '../../support/cluster/binaries.ts';
import type { Cluster } from '../../support/cluster/cluster.ts';
import { startCluster } from '../../support/cluster/control-plane.ts';
import { fluxCrds } from '../../support/cluster/crds.ts';
import { SECRET } from '../../support/cluster/objects.ts';
import { DEPLOYMENT } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import type { Controller } from '../../support/program/controller.ts';
import { temporaryFolder } from '../../support/program/processes.ts';
import type { App } from '../../support/scenes/app.ts';
import { type Flux, startFlux } from '../../support/stand-ins/flux/flux.ts';

const CLUSTER_ROLE = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };
const CRD = parse(chartFile('files/crd.yaml'));

describe.skipIf(lacks('helm'))('a release', () => {
  let cluster: Cluster, release: Release, flux: Flux, controller: Controller;
  let apps: string, changed: App, untouched: App;
  const key = () => ref(SECRET, release.namespace, 'gitops-resync-key');

  /** Changes a source while nothing runs, starts a pod, and expects that change alone to be delivered. */
  async function expectCaughtUp(value: string, start: () => Promise<Release>) {
    const before = changed.history;
    await changed.set(value);
    controller = await (await start()).startPod();
    await changed.delivered(value);
    await controller.stop();
    expect(changed.history).toEqual([...before, value]);
    expect(cluster.requests({ verb: 'patch', name: untouched.owner.metadata.name })).toEqual([]);
  }

  beforeAll(async () => {
    cluster = await startCluster({ crds: fluxCrds() });
    const restricted = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    release = new Release(cluster, await cluster.namespace('system', restricted));
    apps = await cluster.namespace();
    flux = await startFlux(cluster, { namespaces: [apps] });

    const older = temporaryFolder('chart');
    cpSync(CHART, older, { recursive: true });
    const crd = structuredClone(CRD);
    delete crd.spec.versions[0].additionalPrinterColumns;
    writeFileSync(join(older, 'files/crd.yaml'), stringify(crd));
    await release.install({ ...QUICK, networkPolicy: { enabled: true } }, older);
  });
  afterAll(() => flux?.stop());

  test('has a pod that the restricted Pod Security Standard admits', async () => {
    const { metadata, spec } = await release.pod();
    const pod = { metadata: { ...metadata, name: 'trial' }, spec };
    const admit = () =>
      cluster.api.request('POST', `/api/v1/namespaces/${release.namespace}/pods?dryRun=All`, pod);
    await admit();
    expect(spec.containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
    delete spec.securityContext.seccompProfile;
    await expect(admit()).rejects.toThrow('violates PodSecurity');
  });

  test('lets the view role read records', async () => {
    const view = await cluster.api.get(ref(CLUSTER_ROLE, undefined, 'view'));
    const [[label, value]] = Object.entries(view.aggregationRule.clusterRoleSelectors[0].matchLabels);
    const labelSelector = `${label}=${value},app.kubernetes.io/name=gitops-resync`;
    expect(permissionsOf(await cluster.api.list(CLUSTER_ROLE, { labelSelector }))).toEqual(
      ['get', 'list', 'watch'].map((verb) => `${verb} resyncs.gitops-resync.io`),
    );
  });

  test('has two replicas that pass their probes, of which the second takes over', async () => {
    const { spec } = await cluster.api.get(ref(DEPLOYMENT, release.namespace, release.name));
    expect(spec.replicas).toBe(2);
    const leader = await release.startPod();
    controller = await release.startPod('ready');
    for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) {
      const { path } = spec.template.spec.containers[0][probe].httpGet;
      for (const pod of [leader, controller]) expect((await pod.probe(path)).status).toBe(200);
    }
    expect(await controller.metric('gitops_resync_leader')).toBe(0);
    [changed, untouched] = await Promise.all([1, 2].map(() => trackedRelease(leader, flux, apps)));
    await leader.stop();
    await changed.rotate('b');
    await controller.stop();
  });

  test('upgrades the CRD, and rolls its pods for a changed option', async () => {
    const columns = async () => (await cluster.api.get(CRD)).spec.versions[0].additionalPrinterColumns;
    const before = await release.pod();
    expect(await columns()).toBeUndefined();
    await expectCaughtUp('c', () => release.install({ ...QUICK, burst: 5 }));
    expect(await columns()).toHaveLength(CRD.spec.versions[0].additionalPrinterColumns.length);
    expect((await release.pod()).metadata.annotations).not.toEqual(before.metadata.annotations);
  });

  test('renders no field that the server drops, which Argo CD would show as drift for ever', async () => {
    for (const object of await release.objects()) expect(await cluster.api.get(object)).toMatchObject(object);
  });

  test('keeps the CRD and the key on uninstall, so that a reinstall delivers what changed', async () => {
    const { data } = await cluster.api.get(key());
    await release.helm(['uninstall', release.name]);
    expect(await cluster.api.list(DEPLOYMENT, { namespace: release.namespace })).toEqual([]);
    await expectCaughtUp('d', () => release.install(QUICK));
    expect((await cluster.api.get(key())).data).toEqual(data);
  });

  test('loses no change with its key', async () => {
    await cluster.api.delete(key());
    await expectCaughtUp('e', () => Promise.resolve(release));
  });

  test('hands a namespace to a second release that shares its key', async () => {
    const second = new Release(cluster, release.namespace, 'gitops-resync-apps');
    await release.install({ ...QUICK, excludeNamespaces: [apps] });
    const first = await release.startPod();
    // A change of metadata would count if the second release had another key.
    await cluster.api.annotate(untouched.source, { touched: 'true' });
    await expectCaughtUp('f', () =>
      second.install({ ...QUICK, namespaces: [apps], crds: { install: false } }),
    );
    await first.stop();
    expect(cluster.requests({ code: 403 })).toEqual([]);
  });

  test('runs dry without asking for a write', async () => {
    const dry = new Release(cluster, release.namespace, 'gitops-resync-dry');
    await dry.install({ ...QUICK, dryRun: true, crds: { install: false } });
    controller = await dry.startPod();
    await changed.set('g');
    await controller.logged('would trigger');
    await eventually(() => controller.requests({ name: changed.source.metadata.name }).length > 0);
    expect([...controller.requests({ verb: WRITES }), ...controller.requests({ code: 403 })]).toEqual([]);
  });
});
