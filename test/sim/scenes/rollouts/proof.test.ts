// What counts as evidence that a canary's pods have run the change.
import { describe, expect, test } from 'vitest';
import { secret } from '../../../support/cluster/objects.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, ENABLED, envFrom, workload } from '../../../support/cluster/workloads.ts';
import { valuesOf } from '../../../support/scenes/app.ts';
import { AWAITING, HALTED, runs, twoWaves, withPods } from '../../../support/scenes/canary.ts';
import { applyStamped, restartPods, stampOf } from '../../../support/scenes/charts.ts';
import { recordIn } from '../../../support/scenes/records.ts';
import { approve } from '../../../support/scenes/rollout.ts';
import { entryFor, helmRelease } from '../../../support/stand-ins/flux/objects.ts';
import { sleep } from '../../../support/time.ts';

describe.concurrent('a canary that proved nothing', () => {
  test(
    'soaks once its pods are restarted by hand, and then lets the next wave go',
    withPods({ soak: '2s' }, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, 'nothing');
      await canary.set('b');
      await rest.is(AWAITING);
      await sleep(3000);
      await restartPods(api, canary.deployment);
      await rest.is('Pending/AwaitingWave');
      await rest.delivered('b');
      expect(rest.triggers[0].at - pods.runs.at(-1).endedAt).toBeGreaterThanOrEqual(2000);
    }),
  );

  test(
    'halts the rollout if its pods fail after such a restart',
    withPods({}, async (scene) => {
      const [canary, rest] = await twoWaves(scene, 'nothing');
      await canary.set('wrong');
      await rest.is(AWAITING);
      await restartPods(api, canary.deployment);
      await rest.is(HALTED);
    }),
  );

  test.each([
    ['deleted', (deployment) => api.delete(deployment)],
    ['scaled', (deployment) => api.patch(deployment, { spec: { minReadySeconds: 1, replicas: 1 } })],
    [
      'tracked from then on',
      (deployment) => api.annotate(deployment, ENABLED).then(() => recordIn(api, deployment, 'Current')),
    ],
  ])('proves no more when its Deployment is %s', (_, act) =>
    withPods({}, async (scene) => {
      const [canary, rest] = await twoWaves(scene, 'nothing');
      await canary.set('wrong');
      await rest.is(AWAITING);
      await act(canary.deployment);
      await scene.controller.restart();
      await sleep(2000);
      await rest.is(AWAITING);
      expect(rest.history).toEqual(['a']);
    })(),
  );
});

describe.concurrent('a canary proves nothing', () => {
  test(
    'by a restart that came before its deploy',
    withPods({ approval: true }, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, 'nothing');
      await canary.set('wrong');
      await canary.is(AWAITING);
      await restartPods(api, canary.deployment);
      await runs(pods, canary, ['a', 'a']);
      for (const app of [rest, canary]) await approve(api, app.owner);
      await canary.delivered('wrong');
      await sleep(2000);
      expect((await rest.is(AWAITING)).message).toContain('Nothing has restarted');
    }),
  );

  test.each([
    [
      'Nothing has restarted the pods of Deployment',
      (namespace, read) =>
        workload(DEPLOYMENT, namespace, 'other', { reads: [envFrom(read)], annotations: {} }),
    ],
    [
      'Nothing has redeployed HelmRelease',
      (namespace, read) =>
        helmRelease(namespace, 'other', [entryFor(read)], {
          annotations: { 'gitops-resync.io/enabled': 'false' },
        }),
    ],
  ])('if it renders only a Secret, whose reader is not tracked: %s', (message, readerOf) =>
    withPods({}, async (scene) => {
      const source = await scene.source();
      const [canary, rest] = await Promise.all(
        ['canary', 'rest'].map((tier) => scene.release({ source, labels: { tier } })),
      );
      const render = ({ value }) =>
        applyStamped(api, secret(scene.namespace, 'rendered', valuesOf(value)), stampOf(canary.owner));
      scene.flux.releases.setChart(canary.owner, render);
      await api.create(readerOf(scene.namespace, await render({ value: 'a' })));
      await canary.set('wrong');
      expect((await rest.is(AWAITING)).message).toContain(message);
    })(),
  );
});

describe.concurrent('a canary in a cluster that is not watched', () => {
  async function twoRemoteWaves(scene) {
    const source = await scene.source();
    const kubeconfig = await api.create(secret(scene.namespace, 'kubeconfig', { value: '' }));
    const spec = { kubeConfig: { secretRef: { name: kubeconfig.metadata.name } } };
    return Promise.all(['canary', 'rest'].map((tier) => scene.release({ source, labels: { tier }, spec })));
  }

  test(
    'proves nothing',
    withPods({}, async (scene) => {
      const [canary, rest] = await twoRemoteWaves(scene);
      await canary.set('b');
      expect((await rest.is(AWAITING)).message).toMatch(
        /whose pods the controller does not see.*trustRemoteHealth/,
      );
      await approve(api, rest.owner);
      await rest.delivered('b');
    }),
  );

  test(
    "passes by its tool's health under trustRemoteHealth",
    withPods({ trustRemoteHealth: true }, async (scene) => {
      const [canary, rest] = await twoRemoteWaves(scene);
      await canary.set('b');
      await rest.delivered('b');
    }),
  );
});
