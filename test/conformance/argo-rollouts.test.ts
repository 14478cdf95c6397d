// The real Argo Rollouts controller and ReplicaSet controller, with a stand-in kubelet.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { uniqueName } from '../support/cluster/cluster.ts';
import { secret } from '../support/cluster/objects.ts';
import { type PodCluster, startPodCluster } from '../support/cluster/pod-cluster.ts';
import { AUTO, envFrom, ROLLOUT, tokenOf, workload } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { startController } from '../support/program/controller.ts';
import { recordIn } from '../support/scenes/records.ts';
import { laterChangesRolled } from '../support/scenes/workload-sentinel.ts';
import { startUpstream } from './support/upstream-process.ts';
import { describeUpstream, upstreamCrds, upstreamFile } from './support/upstream.ts';

const FILES = ['rollouts-controller', 'crds/argo-rollouts.yaml'];
const CANARY = { steps: [{ setWeight: 50 }, { pause: {} }] };

let pods: PodCluster;

async function deploy(canary: object, annotations = AUTO) {
  const { api, cluster, kubelet } = pods;
  const namespace = await cluster.namespace();
  const set = (value: string) => api.apply(secret(namespace, 'db', { value }));
  const spec = { replicas: 2, strategy: { canary } };
  const rollout = await api.create(
    workload(ROLLOUT, namespace, 'web', { reads: [envFrom(await set('old'))], annotations, spec }),
  );
  const reaches = (status: object) =>
    eventually(async () => {
      const found = await api.get(rollout);
      expect(found.status).toMatchObject({
        ...status,
        observedGeneration: String(found.metadata.generation),
      });
    });
  await reaches({ phase: 'Healthy' });
  await recordIn(api, rollout, 'Current/Baselined');
  /** The controller writes its own last version over its cache, and so can miss a write that follows at once. */
  async function setStatus(status: object) {
    await api.patchStatus(rollout, status);
    await eventually(async () => {
      const found = await api.annotate(rollout, { nudge: uniqueName('nudge') });
      return (
        found.status.phase !== 'Paused' || (!found.status.abort && found.status.pauseConditions?.length > 0)
      );
    });
  }
  const [container] = rollout.spec.template.spec.containers;
  return {
    ...{ rollout, set, reaches },
    is: (state: string) => recordIn(api, rollout, state),
    setImage: (image: string) =>
      api.patch(rollout, { spec: { template: { spec: { containers: [{ ...container, image }] } } } }),
    // What `kubectl argo rollouts` writes.
    promote: () => setStatus({ pauseConditions: null }),
    abort: () => setStatus({ abort: true }),
    holds: (value: string) =>
      eventually(async () => expect(await kubelet.contentsOf(rollout)).toEqual([{ value }, { value }])),
    async expectNoTrigger() {
      await laterChangesRolled(api, namespace);
      expect(tokenOf(await api.get(rollout))).toBeUndefined();
    },
  };
}

describeUpstream('Argo Rollouts', FILES, () => {
  beforeAll(async () => {
    pods = await startPodCluster(upstreamCrds(...FILES));
    const args = [`--kubeconfig=${pods.cluster.kubeconfig()}`, '--leader-elect=false'];
    await startUpstream('argo-rollouts', upstreamFile('rollouts-controller'), args).logged(
      /Started rollout workers/i,
    );
    await startController(pods.cluster, { flags: ['--workloads'] });
  });
  afterAll(() => pods?.stop());

  describe.concurrent('a Rollout', () => {
    it('takes a change through its steps', async () => {
      const app = await deploy(CANARY);
      await app.set('new');
      await app.is('Blocked/AwaitingPromotion');
      await app.promote();
      await app.is('Current/Deployed');
      await app.holds('new');
    });

    it('is restarted under the restart strategy, with no new ReplicaSet', async () => {
      const app = await deploy(CANARY, { ...AUTO, 'reloader.stakater.com/rollout-strategy': 'restart' });
      await app.set('new');
      await app.is('Current/Deployed');
      await app.holds('new');
      expect(await pods.replicaSetsOf(app.rollout)).toBe(1);
    });

    it('puts an aborted image back into the canary for any new template', async () => {
      const app = await deploy(CANARY);
      await app.setImage('app:2');
      await app.reaches({ phase: 'Paused' });
      await app.abort();
      await app.reaches({ phase: 'Degraded' });
      await pods.api.patch(app.rollout, {
        spec: { template: { metadata: { annotations: { by: 'hand' } } } },
      });
      await app.reaches({ phase: 'Paused', updatedReplicas: 1 });
    });

    it('that was aborted is Blocked, and gets the change when its template is put back', async () => {
      const app = await deploy(CANARY);
      await app.setImage('app:2');
      await app.reaches({ phase: 'Paused' });
      await app.abort();
      await app.reaches({ phase: 'Degraded' });
      await app.set('new');
      await app.is('Blocked/RolloutAborted');
      await app.expectNoTrigger();
      await app.setImage('app:1');
      await app.is('Blocked/AwaitingPromotion');
      await app.promote();
      await app.holds('new');
    });

    it('that is in the middle of an update finishes that first', async () => {
      const app = await deploy(CANARY);
      await app.setImage('app:2');
      await app.reaches({ phase: 'Paused' });
      await app.set('new');
      await app.is('Pending/UpdateUnderWay');
      await app.expectNoTrigger();
      await app.promote();
      await app.is('Blocked/AwaitingPromotion');
      await app.promote();
      await app.is('Current/Deployed');
      await app.holds('new');
    });

    it('that was aborted for a bad value gets the corrected one', async () => {
      const app = await deploy(CANARY);
      await app.set('bad');
      await app.is('Blocked/AwaitingPromotion');
      await app.abort();
      await app.is('Failed/Degraded');
      await app.set('right');
      await app.is('Blocked/AwaitingPromotion');
      await app.promote();
      await app.holds('right');
    });
  });
});
