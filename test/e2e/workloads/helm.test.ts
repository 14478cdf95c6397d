import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Manifest, ref } from '../../support/cluster/api.ts';
import { binary, lacks } from '../../support/cluster/binaries.ts';
import { CONFIG_MAP, configMap, dataOf, SECRET, secret } from '../../support/cluster/objects.ts';
import { joinPodCluster, type PodCluster } from '../../support/cluster/pod-cluster.ts';
import { secondCluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, ENABLED, envFrom, workload } from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { type Controller, startController } from '../../support/program/controller.ts';
import { run, temporaryFolder } from '../../support/program/processes.ts';
import { isolatedEnv } from '../../support/program/program.ts';
import { recordIn } from '../../support/scenes/records.ts';
import { laterChangesRolled } from '../../support/scenes/workload-sentinel.ts';
import { entryFor, HELM_RELEASE, helmRelease, REQUESTED_AT } from '../../support/stand-ins/flux/objects.ts';
import { Pass, succeeded } from '../../support/stand-ins/flux/pass.ts';
import { Reconciler } from '../../support/stand-ins/reconciler.ts';

const NAME = '{{ .Release.Name }}';
const NAMESPACE = '{{ .Release.Namespace }}';

/** One source, and a Deployment that reads it. */
function writeChart(source: Manifest, templateAnnotations?: Record<string, string>) {
  const folder = temporaryFolder('chart');
  // Long enough for a slow machine to finish one upgrade within it.
  const annotations = { ...ENABLED, 'gitops-resync.io/debounce': '4s' };
  const deployment = workload(DEPLOYMENT, NAMESPACE, NAME, {
    reads: [envFrom(source)],
    annotations,
    templateAnnotations,
  });
  mkdirSync(join(folder, 'templates'));
  writeFileSync(join(folder, 'Chart.yaml'), 'apiVersion: v2\nname: app\nversion: 1.0.0\n');
  writeFileSync(join(folder, 'templates/source.yaml'), JSON.stringify(source));
  writeFileSync(join(folder, 'templates/deployment.yaml'), JSON.stringify(deployment));
  return folder;
}

const CHART_CONFIG_MAP = { ...ref(CONFIG_MAP, NAMESPACE, NAME), data: { value: '{{ .Values.value }}' } };
const CHART_SECRET = { ...ref(SECRET, NAMESPACE, NAME), data: { value: '{{ .Values.value | b64enc }}' } };
const CHECKSUM = { checksum: '{{ .Values.value | sha256sum }}' };

describe.skipIf(lacks('kube-controller-manager', 'helm'))('workloads under the real helm', () => {
  let pods: PodCluster;
  let api: PodCluster['api'];
  let controller: Controller;
  let ns: string;
  let flux: Reconciler;
  const charts = new Map<string, string>();

  async function helmUpgrade(name: string, values: string) {
    const file = pods.cluster.writeFile('values', values);
    const args = ['upgrade', '--install', name, charts.get(name), '--namespace', ns, '--values', file];
    const env = isolatedEnv({ KUBECONFIG: pods.cluster.kubeconfig() });
    const { code, stderr } = await run(binary('helm'), args, { env });
    if (code !== 0) throw new Error(stderr);
  }

  beforeAll(async () => {
    pods = await joinPodCluster(secondCluster);
    api = pods.api;
    ns = await pods.namespace();
    controller = await startController(pods.cluster, { namespaces: [ns], flags: ['--workloads'] });
    // In place of helm-controller: a request runs the real helm with the values as they are then.
    flux = new Reconciler(api, {
      type: HELM_RELEASE,
      namespaces: [ns],
      wakes: (a, b) => a.metadata.annotations?.[REQUESTED_AT] !== b.metadata.annotations?.[REQUESTED_AT],
      async reconcile(release) {
        const pass = new Pass(api, release);
        const values = dataOf(await api.get(ref(SECRET, ns, release.spec.valuesFrom[0].name)));
        await helmUpgrade(release.metadata.name, values['values.yaml']);
        await pass.finish(succeeded('UpgradeSucceeded'), { observedGeneration: release.metadata.generation });
      },
    });
    await flux.start();
  });
  afterAll(async () => {
    flux?.stop();
    await pods?.stop();
  });

  async function installed(name: string) {
    const deployment = ref(DEPLOYMENT, ns, name);
    await eventually(async () => (await api.get(deployment)).status.readyReplicas === 1);
    await recordIn(api, deployment, 'Current/Baselined');
    return deployment;
  }

  async function expectRolled(deployment: Manifest, expected: { replicaSets: number; triggers: number }) {
    await eventually(async () =>
      expect(await pods.kubelet.contentsOf(deployment)).toEqual([{ value: 'new' }]),
    );
    expect((await recordIn(api, deployment, 'Current/Deployed')).status.request).toBeUndefined();
    await laterChangesRolled(api, ns);
    const triggers = controller.writes({ resource: 'deployments', name: deployment.metadata.name }).length;
    expect({ replicaSets: await pods.replicaSetsOf(deployment), triggers }).toEqual(expected);
  }

  test.concurrent(
    'an upgrade that changes a ConfigMap and then the template gives one new ReplicaSet',
    async () => {
      charts.set('both', writeChart(CHART_CONFIG_MAP, { build: '{{ .Values.build }}' }));
      await helmUpgrade('both', '{ value: old, build: one }');
      const deployment = await installed('both');
      await helmUpgrade('both', '{ value: new, build: two }');
      await expectRolled(deployment, { replicaSets: 2, triggers: 0 });
    },
  );

  test.concurrent('a ConfigMap that is written after the template is rolled out', async () => {
    const settings = await api.create(configMap(ns, 'after', { value: 'old' }));
    await api.create(workload(DEPLOYMENT, ns, 'after', { reads: [envFrom(settings)] }));
    const deployment = await installed('after');
    await api.patch(deployment, { spec: { template: { metadata: { annotations: { build: 'two' } } } } });
    await api.apply(configMap(ns, 'after', { value: 'new' }));
    await expectRolled(deployment, { replicaSets: 3, triggers: 1 });
  });

  test.concurrent('an upgrade that changes nothing keeps the trigger and rolls nothing', async () => {
    charts.set('again', writeChart(CHART_CONFIG_MAP));
    await helmUpgrade('again', 'value: old');
    const deployment = await installed('again');
    await helmUpgrade('again', 'value: new');
    await expectRolled(deployment, { replicaSets: 2, triggers: 1 });
    await helmUpgrade('again', 'value: new');
    expect((await api.get(deployment)).metadata.generation).toBe(2);
  });

  test.concurrent.for([
    { name: 'with-checksum', annotations: CHECKSUM, triggers: 0 },
    { name: 'without-checksum', annotations: undefined, triggers: 1 },
  ])('a new values Secret upgrades the release and rolls its pods once: $name', async (chart) => {
    const { name, annotations, triggers } = chart;
    charts.set(name, writeChart(CHART_SECRET, annotations));
    const values = (value: string) => secret(ns, `${name}-values`, { 'values.yaml': `value: ${value}` });
    const release = helmRelease(ns, name, [entryFor(await api.create(values('old')))]);
    await api.create(release);
    const deployment = await installed(name);
    await recordIn(api, release, 'Current');
    await api.apply(values('new'));
    await expectRolled(deployment, { replicaSets: 2, triggers });
    expect(await api.list(SECRET, { namespace: ns, labelSelector: `owner=helm,name=${name}` })).toHaveLength(
      2,
    );
  });
});
