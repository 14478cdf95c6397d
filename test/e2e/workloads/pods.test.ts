import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../../support/cluster/api.ts';
import { lacks } from '../../support/cluster/binaries.ts';
import { configMap, secret } from '../../support/cluster/objects.ts';
import { joinPodCluster, type PodCluster } from '../../support/cluster/pod-cluster.ts';
import { secondCluster } from '../../support/cluster/shared-cluster.ts';
import {
  DAEMON_SET,
  DEPLOYMENT,
  ENABLED,
  envFrom,
  mounted,
  POD,
  RESYNCED,
  STATEFUL_SET,
  tokenOf,
  workload,
} from '../../support/cluster/workloads.ts';
import { eventually } from '../../support/eventually.ts';
import { type Controller, startController } from '../../support/program/controller.ts';
import { recordIn } from '../../support/scenes/records.ts';
import { laterChangesRolled } from '../../support/scenes/workload-sentinel.ts';
import { Reconciler } from '../../support/stand-ins/reconciler.ts';

const HOLD = 'gitops-resync.io/hold';

describe.skipIf(lacks('kube-controller-manager'))('workloads under the real controller manager', () => {
  let pods: PodCluster;
  let api: PodCluster['api'];
  let controller: Controller;
  let ns: string;

  beforeAll(async () => {
    pods = await joinPodCluster(secondCluster);
    api = pods.api;
    ns = await pods.namespace();
    controller = await startController(pods.cluster, { namespaces: [ns], flags: ['--workloads'] });
  });
  afterAll(() => pods?.stop());

  const ready = (owner: Manifest) =>
    eventually(async () => {
      const { status } = await api.get(owner);
      return (status.readyReplicas ?? status.numberReady) === (owner.spec.replicas ?? 1);
    });
  const podsHave = (owner: Manifest, ...contents: object[]) =>
    eventually(async () => expect(await pods.kubelet.contentsOf(owner)).toEqual(contents));
  const triggers = ({ metadata: { name }, kind }: Manifest) =>
    controller.writes({ name, resource: `${kind.toLowerCase()}s` }).length;

  /** A running, tracked workload that reads the Secret of its own name, and the way to change that. */
  async function running(type, name: string, options = {}) {
    const source = await api.create(secret(ns, name, { value: 'old' }));
    const owner = await api.create(workload(type, ns, name, { reads: [envFrom(source)], ...options }));
    await Promise.all([ready(owner), recordIn(api, owner, 'Current/Baselined')]);
    return { owner, change: (value = 'new') => api.apply(secret(ns, name, { value })) };
  }

  test.concurrent.for([DEPLOYMENT, STATEFUL_SET, DAEMON_SET])(
    'a $kind is Deployed only once its pods have the new content',
    async (type) => {
      const { owner, change } = await running(type, type.kind.toLowerCase());
      await change();
      await recordIn(api, owner, 'Current/Deployed');
      expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'new' }]);
      await eventually(() => expect(triggers(owner)).toBe(1));
    },
  );

  test.concurrent.for([
    { name: 'placeholder', before: { data: { 'ca.crt': ' ' } }, after: { data: { 'ca.crt': 'pem' } } },
    { name: 'new-key', before: { data: { other: ' ' } }, after: { data: { 'ca.crt': 'pem' } } },
    {
      name: 'binary',
      before: { binaryData: { 'ca.crt': 'IA==' } },
      after: { binaryData: { 'ca.crt': 'cGVt' } },
    },
  ])(
    'the first write to a ConfigMap mounted by subPath rolls once: $name',
    async ({ name, before, after }) => {
      const ca = await api.create({ ...configMap(ns, name, {}), ...before });
      const owner = await api.create(workload(STATEFUL_SET, ns, name, { reads: [mounted(ca, 'ca.crt')] }));
      await Promise.all([ready(owner), recordIn(api, owner, 'Current')]);
      await api.patch(ca, { metadata: { labels: { 'trust.cert-manager.io/bundle': 'ca' } }, ...after });
      await recordIn(api, owner, 'Current/Deployed');
      expect(await pods.kubelet.contentsOf(owner)).toMatchObject([Object.values(after)[0]]);
      expect((await api.get(owner)).metadata.generation).toBe(2);
    },
  );

  test.concurrent('a source that was missing at first sight rolls the pod that runs without it', async () => {
    const ca = await api.create(configMap(ns, 'returning', { 'ca.crt': 'old' }));
    const reads = [mounted(ca, 'ca.crt')];
    const owner = await api.create(workload(STATEFUL_SET, ns, 'returning', { reads, annotations: {} }));
    await ready(owner);
    await api.delete(ca);
    await laterChangesRolled(api, ns);
    await api.annotate(owner, ENABLED);
    await recordIn(api, owner, 'Blocked/SourceMissing');
    await api.create(configMap(ns, 'returning', { 'ca.crt': 'new' }));
    await recordIn(api, owner, 'Current/Deployed');
    expect(await pods.kubelet.contentsOf(owner)).toEqual([{ 'ca.crt': 'new' }]);
  });

  test.concurrent.for([1, 2])(
    'pods that waited for their Secrets (%i) start with them and are not rolled',
    async (count) => {
      const late = ['a', 'b']
        .slice(0, count)
        .map((key) => secret(ns, `late-${count}-${key}`, { [key]: 'first' }));
      const owner = await api.create(workload(DEPLOYMENT, ns, `late-${count}`, { reads: late.map(envFrom) }));
      const release = pods.kubelet.hold(owner);
      for (const source of late) {
        await eventually(async () => {
          const { status } = await recordIn(api, owner, 'Blocked/SourceMissing');
          expect(status.message).toContain(source.metadata.name);
        });
        await api.create(source);
      }
      await recordIn(api, owner, 'Current/Unchanged');
      release();
      await ready(owner);
      await laterChangesRolled(api, ns);
      expect(await pods.replicaSetsOf(owner)).toBe(1);
    },
  );

  test.concurrent('a rollout that waited for a new Secret goes on without a second one', async () => {
    const { owner } = await running(DEPLOYMENT, 'gains');
    const extra = secret(ns, 'gained', { extra: 'yes' });
    const { template } = workload(DEPLOYMENT, ns, 'gains', { reads: [envFrom(extra)] }).spec;
    await api.patch(owner, { spec: { template } });
    await recordIn(api, owner, 'Blocked/SourceMissing');
    const release = pods.kubelet.hold(owner);
    await api.create(extra);
    await recordIn(api, owner, 'Resyncing');
    release();
    await recordIn(api, owner, 'Current/Deployed');
    expect(await pods.kubelet.contentsOf(owner)).toEqual([{ extra: 'yes' }]);
    expect(await pods.replicaSetsOf(owner)).toBe(2);
  });

  test.concurrent(
    'a pod that runs unready on a bad value is rolled when the value is corrected',
    async () => {
      const source = await api.create(secret(ns, 'unready', { value: 'broken' }));
      const owner = await api.create(workload(DEPLOYMENT, ns, 'unready', { reads: [envFrom(source)] }));
      await Promise.all([podsHave(owner, { value: 'broken' }), recordIn(api, owner, 'Current')]);
      await api.apply(secret(ns, 'unready', { value: 'good' }));
      await recordIn(api, owner, 'Current/Deployed');
      expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'good' }]);
    },
  );

  test.concurrent('a rollout past its deadline is Failed, and recovers with the next value', async () => {
    const { owner, change } = await running(DEPLOYMENT, 'deadline', { spec: { progressDeadlineSeconds: 2 } });
    await change('broken');
    await recordIn(api, owner, 'Failed/ProgressDeadlineExceeded');
    await change('good');
    await recordIn(api, owner, 'Current/Deployed');
    expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'good' }]);
  });

  test.concurrent.for([STATEFUL_SET, DAEMON_SET])(
    'a $kind with OnDelete is Blocked until its pods are deleted',
    async (type) => {
      const name = `on-delete-${type.kind.toLowerCase()}`;
      const { owner, change } = await running(type, name, { spec: { updateStrategy: { type: 'OnDelete' } } });
      await change();
      expect((await recordIn(api, owner, 'Blocked/OnDelete')).status.message).toContain('Delete each pod');
      expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'old' }]);
      const [pod] = await api.list(POD, { namespace: ns, labelSelector: `app=${name}` });
      await api.delete(pod);
      await recordIn(api, owner, 'Current/Deployed');
      expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'new' }]);
    },
  );

  test.concurrent('a partitioned StatefulSet is Blocked until the partition is lowered', async () => {
    const partition = (at: number) => ({ updateStrategy: { rollingUpdate: { partition: at } } });
    const { owner, change } = await running(STATEFUL_SET, 'split', {
      spec: { replicas: 2, ...partition(1) },
    });
    await change();
    await podsHave(owner, { value: 'old' }, { value: 'new' });
    expect((await recordIn(api, owner, 'Blocked/Partitioned')).status.message).toContain('partition to 0');
    await api.patch(owner, { spec: partition(0) });
    await recordIn(api, owner, 'Current/Deployed');
    expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'new' }, { value: 'new' }]);
  });

  test.concurrent('a paused Deployment is Blocked, and rolls once when it is resumed', async () => {
    const { owner, change } = await running(DEPLOYMENT, 'paused');
    await api.patch(owner, { spec: { paused: true } });
    await change();
    const { status } = await recordIn(api, owner, 'Blocked/Paused');
    expect(status.message).toContain(`kubectl rollout resume deployment paused -n ${ns}`);
    await api.patch(owner, { spec: { paused: false } });
    await recordIn(api, owner, 'Current/Deployed');
    expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'new' }]);
    expect(await pods.replicaSetsOf(owner)).toBe(2);
  });

  test.concurrent('an undone change rolls only if a pod started meanwhile', async () => {
    const annotations = { ...ENABLED, [HOLD]: 'true' };
    const calm = await running(DEPLOYMENT, 'undone-calm', { annotations });
    const scaled = await running(DEPLOYMENT, 'undone-scaled', { annotations });
    for (const { owner, change } of [calm, scaled]) {
      await change();
      await recordIn(api, owner, 'Pending/Held');
    }
    await ready(await api.patch(scaled.owner, { spec: { replicas: 2 } }));
    await laterChangesRolled(api, ns);
    await Promise.all([calm.change('old'), scaled.change('old')]);
    await recordIn(api, calm.owner, 'Current');
    await Promise.all([calm, scaled].map(({ owner }) => api.annotate(owner, { [HOLD]: null })));
    await recordIn(api, scaled.owner, 'Current/Deployed');
    expect(await pods.kubelet.contentsOf(scaled.owner)).toEqual([{ value: 'old' }, { value: 'old' }]);
    expect(await pods.replicaSetsOf(calm.owner)).toBe(1);
  });

  test.concurrent('a return to a template that still has pods does not count as their rollout', async () => {
    const { owner, change } = await running(DEPLOYMENT, 'rollback', {
      annotations: { ...ENABLED, [HOLD]: 'true' },
    });
    const setBuild = (build: string | null) =>
      api.patch(owner, { spec: { template: { metadata: { annotations: { build } } } } });
    const release = pods.kubelet.hold(owner);
    await setBuild('2');
    await change();
    await recordIn(api, owner, 'Pending/Held');
    await setBuild(null);
    await podsHave(owner, { value: 'old' });
    release();
    await api.annotate(owner, { [HOLD]: null });
    await recordIn(api, owner, 'Current/Deployed');
    expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'new' }]);
  });

  test('a trigger that an operator reverts is Failed, and is not repeated, even after a restart', async () => {
    const { owner, change } = await running(DEPLOYMENT, 'operated');
    const release = pods.kubelet.hold(owner);
    const restore = { spec: { template: { metadata: { annotations: { [RESYNCED]: null } } } } };
    const operator = new Reconciler(api, {
      type: DEPLOYMENT,
      namespaces: [ns],
      reconcile: async (it) => it.metadata.name === 'operated' && tokenOf(it) && api.patch(it, restore),
    });
    await operator.start();
    await change();
    expect((await recordIn(api, owner, 'Failed/Reverted')).status.message).toContain('was reverted');
    await podsHave(owner, { value: 'old' });
    await controller.restart();
    await laterChangesRolled(api, ns);
    await recordIn(api, owner, 'Failed/Reverted');
    expect(triggers(owner)).toBe(1);

    release();
    await api.patch(owner, { spec: { template: { metadata: { annotations: { restartedAt: 'now' } } } } });
    await recordIn(api, owner, 'Current/Deployed');
    expect(await pods.kubelet.contentsOf(owner)).toEqual([{ value: 'new' }]);
    operator.stop();
  });
});
