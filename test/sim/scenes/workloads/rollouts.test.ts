// Argo Rollouts. The tests write the status that its controller would.
import { beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../../../support/cluster/api.ts';
import { secret } from '../../../support/cluster/objects.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import { AUTO, DEPLOYMENT, envFrom, ROLLOUT, tokenOf, workload } from '../../../support/cluster/workloads.ts';
import { until } from '../../../support/eventually.ts';
import { startController } from '../../../support/program/controller.ts';
import { recordIn, recordOf } from '../../../support/scenes/records.ts';
import { laterChangesRolled } from '../../../support/scenes/workload-sentinel.ts';
import { now } from '../../../support/time.ts';

const RESTART = { ...AUTO, 'reloader.stakater.com/rollout-strategy': 'restart' };
const HEALTHY = {
  phase: 'Healthy',
  replicas: 1,
  updatedReplicas: 1,
  readyReplicas: 1,
  pauseConditions: null,
};
const MIDWAY = { phase: 'Progressing', replicas: 2, updatedReplicas: 1, currentPodHash: 'second' };
const PAUSED = {
  ...MIDWAY,
  phase: 'Paused',
  pauseConditions: [{ reason: 'CanaryPauseStep', startTime: '2026-01-01T00:00:00Z' }],
};

let ns: string;

beforeAll(async () => {
  ns = await cluster.namespace();
  // The rules that the manual asks for.
  const verbs = ['get', 'list', 'watch'];
  const rules = [
    { apiGroups: [''], resources: ['secrets', 'configmaps'], verbs },
    { apiGroups: ['', 'gitops-resync.io'], resources: ['events', 'resyncs'], verbs: ['*'] },
    {
      apiGroups: ['apps'],
      resources: ['deployments', 'statefulsets', 'daemonsets'],
      verbs: [...verbs, 'patch'],
    },
    { apiGroups: ['argoproj.io'], resources: ['rollouts'], verbs: [...verbs, 'patch'] },
    { apiGroups: ['secrets-store.csi.x-k8s.io'], resources: ['secretproviderclasses'], verbs },
  ];
  const controllerNamespace = await cluster.namespace('controller');
  const own = {
    namespace: controllerNamespace,
    rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }],
  };
  const user = await cluster.createUser([{ namespace: ns, rules }, own]);
  const flags = ['--workloads', '--no-fleet', '--no-flux', '--no-argocd'];
  await startController(cluster, { namespaces: [ns], flags, user, controllerNamespace });
});

async function report(rollout: Manifest, status: object) {
  const { metadata } = await api.get(rollout);
  await api.patchStatus(rollout, { observedGeneration: String(metadata.generation), ...status });
}

async function healthy(manifest: Manifest) {
  const rollout = await api.create(manifest);
  await report(rollout, { ...HEALTHY, currentPodHash: 'first', workloadObservedGeneration: '1' });
  await recordIn(api, rollout, 'Current/Baselined');
  return rollout;
}

const change = (name: string) => api.apply(secret(ns, name, { value: 'new' }));

async function ownTemplate(name: string, annotations = AUTO, spec = {}) {
  const reads = [envFrom(await api.create(secret(ns, name, { value: 'old' })))];
  return healthy(workload(ROLLOUT, ns, name, { reads, annotations, spec }));
}

async function borrowedTemplate(name: string, onRollout: Record<string, string>, onDeployment = {}) {
  const reads = [envFrom(await api.create(secret(ns, name, { value: 'old' })))];
  const options = { reads, annotations: onDeployment, spec: { replicas: 0 } };
  const deployment = await api.create(workload(DEPLOYMENT, ns, name, options));
  await api.patchStatus(deployment, { observedGeneration: 1 });
  const spec = { workloadRef: { ...DEPLOYMENT, name } };
  const rollout = await healthy({
    ...ROLLOUT,
    metadata: { namespace: ns, name, annotations: onRollout },
    spec,
  });
  return { deployment, rollout };
}

async function expectStill(rollout: Manifest, phase: string) {
  await laterChangesRolled(api, ns);
  expect((await recordOf(api, rollout)).status.phase).toBe(phase);
}

describe.concurrent('an Argo Rollout', () => {
  test('is followed through its pauses until it is Healthy', async () => {
    const steps = [{ pause: { duration: '1h' } }, { pause: {} }];
    const rollout = await ownTemplate('canary', AUTO, { strategy: { canary: { steps } } });
    await change('canary');
    await until(async () => tokenOf(await api.get(rollout)));
    await expectStill(rollout, 'Resyncing');
    await report(rollout, { ...PAUSED, currentStepIndex: 0 });
    await recordIn(api, rollout, 'Resyncing/TimedPause');
    await report(rollout, { ...PAUSED, currentStepIndex: 1 });
    const { status } = await recordIn(api, rollout, 'Blocked/AwaitingPromotion');
    expect(status.message).toContain(`kubectl argo rollouts promote canary -n ${ns}`);
    await report(rollout, HEALTHY);
    await recordIn(api, rollout, 'Current/Deployed');
    expect((await api.get(rollout)).metadata.generation).toBe(2);
  });

  test('is Failed when it is Degraded, without its message', async () => {
    const rollout = await ownTemplate('aborted');
    await change('aborted');
    await until(async () => tokenOf(await api.get(rollout)));
    await report(rollout, { ...MIDWAY, phase: 'Degraded', message: 'analysis saw hunter2' });
    expect(JSON.stringify(await recordIn(api, rollout, 'Failed/Degraded'))).not.toContain('hunter2');
  });

  const CANARY = { ...MIDWAY, stableRS: 'first' };
  const ABORTED = { ...CANARY, phase: 'Degraded', abort: true };

  async function updating(name: string, status: object) {
    const rollout = await ownTemplate(name);
    const [container] = rollout.spec.template.spec.containers;
    await api.patch(rollout, {
      spec: { template: { spec: { containers: [{ ...container, image: 'app:2' }] } } },
    });
    await report(rollout, status);
    await expectStill(rollout, 'Current');
    await change(name);
    return rollout;
  }

  test.for([
    { name: 'running', status: CANARY, state: 'Pending/UpdateUnderWay', end: { stableRS: 'second' } },
    { name: 'rejected', status: ABORTED, state: 'Blocked/RolloutAborted', end: { currentPodHash: 'first' } },
  ])('whose update is $name gets its trigger only afterwards', async ({ name, status, state, end }) => {
    const rollout = await updating(name, status);
    await recordIn(api, rollout, state);
    expect(tokenOf(await api.get(rollout))).toBeUndefined();
    await report(rollout, { ...HEALTHY, abort: null, ...end });
    await until(async () => tokenOf(await api.get(rollout)));
  });

  test('that was aborted for a bad value gets the corrected one, also after it was scaled', async () => {
    const rollout = await ownTemplate('corrected');
    await change('corrected');
    const token = await until(async () => tokenOf(await api.get(rollout)));
    await report(rollout, ABORTED);
    await recordIn(api, rollout, 'Failed/Degraded');
    await api.patch(rollout, { spec: { replicas: 3 } });
    await report(rollout, ABORTED);
    await api.apply(secret(ns, 'corrected', { value: 'right' }));
    await until(async () => tokenOf(await api.get(rollout)) !== token);
  });

  test('with the restart strategy gets restartAt, and is Deployed when that is reported', async () => {
    const rollout = await ownTemplate('restarted', RESTART);
    const before = now();
    await change('restarted');
    const restartAt = await until(async () => (await api.get(rollout)).spec.restartAt);
    expect(Date.parse(restartAt)).toBeGreaterThan(before);
    await report(rollout, HEALTHY);
    await expectStill(rollout, 'Resyncing');
    await report(rollout, { ...HEALTHY, restartedAt: restartAt });
    await recordIn(api, rollout, 'Current/Deployed');
    expect((await api.get(rollout)).spec).toEqual({ ...rollout.spec, restartAt });
  });

  test.for([
    { name: 'on-rollout', onRollout: AUTO, onDeployment: {} },
    { name: 'on-deployment', onRollout: {}, onDeployment: AUTO },
    { name: 'on-both', onRollout: AUTO, onDeployment: AUTO },
  ])('with a workloadRef rolls once, through the Deployment: annotated $name', async (row) => {
    const { deployment, rollout } = await borrowedTemplate(row.name, row.onRollout, row.onDeployment);
    await change(row.name);
    await until(async () => tokenOf(await api.get(deployment)));
    await expectStill(rollout, 'Resyncing');
    await report(rollout, { ...HEALTHY, currentPodHash: 'second', workloadObservedGeneration: '2' });
    await recordIn(api, rollout, 'Current/Deployed');
    expect((await api.get(deployment)).metadata.generation).toBe(2);
    expect((await api.get(rollout)).spec).toEqual(rollout.spec);
    expect(await recordOf(api, deployment)).toBeUndefined();
  });

  test('with a workloadRef and the restart strategy leaves the Deployment alone', async () => {
    const { deployment, rollout } = await borrowedTemplate('borrow-restart', RESTART);
    await change('borrow-restart');
    await until(async () => (await api.get(rollout)).spec.restartAt);
    expect((await api.get(deployment)).metadata.generation).toBe(1);
  });

  test('with a workloadRef is not Deployed by a revert to its stable pods', async () => {
    const { deployment, rollout } = await borrowedTemplate('borrow-revert', AUTO);
    await change('borrow-revert');
    await until(async () => tokenOf(await api.get(deployment)));
    await api.patchStatus(deployment, { observedGeneration: 2 });
    await api.patch(deployment, { spec: { template: { metadata: { annotations: null } } } });
    await report(rollout, { ...HEALTHY, workloadObservedGeneration: '3' });
    await recordIn(api, rollout, 'Failed/Reverted');
  });
});
