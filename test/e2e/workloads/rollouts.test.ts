import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { lacks } from '../../support/cluster/binaries.ts';
import { secret } from '../../support/cluster/objects.ts';
import { joinPodCluster, type PodCluster } from '../../support/cluster/pod-cluster.ts';
import { secondCluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, POD, workload } from '../../support/cluster/workloads.ts';
import { startController } from '../../support/program/controller.ts';
import { recordIn } from '../../support/scenes/records.ts';
import { tier, under } from '../../support/scenes/rollout.ts';

describe.skipIf(lacks('kube-controller-manager')).concurrent('Deployments under a policy', () => {
  let pods: PodCluster;
  beforeAll(async () => void (pods = await joinPodCluster(secondCluster)));
  afterAll(() => pods?.stop());

  async function begin(soak: string, onTestFinished) {
    const { cluster, api } = pods;
    const namespace = await pods.namespace();
    const write = (value: string) => api.apply(secret(namespace, 'db', { value }));
    const reads = [envFrom(await write('first'))];
    const owners = await Promise.all(
      ['canary', 'rest', 'rest'].map(async (name, n) => {
        const manifest = workload(DEPLOYMENT, namespace, `web-${n}`, {
          reads,
          spec: { progressDeadlineSeconds: 5 },
        });
        const owner = await api.create({
          ...manifest,
          metadata: { ...manifest.metadata, labels: { tier: name } },
        });
        await pods.rolledOut(owner);
        return owner;
      }),
    );
    const policy = under({ waves: [{ ...tier('canary'), soak }, { maxUpdate: 1 }] });
    const controller = await startController(cluster, {
      ...policy,
      namespaces: [namespace],
      flags: ['--workloads'],
    });
    onTestFinished(() => controller.kill());
    const reach = (state: string, some = owners) =>
      Promise.all(some.map((owner) => recordIn(api, owner, state)));
    await reach('Current');
    return { namespace, write, owners, reach, controller };
  }

  test('a password that keeps pods unready reaches the canary alone, and its correction all, in order', async ({
    onTestFinished,
  }) => {
    const { write, owners, reach, controller } = await begin('1s', onTestFinished);
    const contents = (some) => Promise.all(some.map((owner) => pods.kubelet.contentsOf(owner)));
    await write('broken');
    await reach('Blocked/RolloutHalted', owners.slice(1));
    expect(await contents(owners.slice(1))).toEqual(Array(2).fill([{ value: 'first' }]));

    await write('second');
    const turns = (await reach('Current/Deployed')).map(({ status }) => status.rollout.turns[0]);
    const [canary, next, last] = turns.toSorted((a, b) => a.startedAt.localeCompare(b.startedAt));
    expect([canary, next.startedAt > canary.endedAt, last.startedAt >= next.endedAt]).toEqual([
      turns[0],
      true,
      true,
    ]);
    expect(
      controller
        .writes({ resource: 'deployments' })
        .map(({ name }) => name)
        .slice(0, 2),
    ).toEqual(['web-0', 'web-0']);
    for (const owner of owners) await pods.rolledOut(owner);
    expect(await contents(owners)).toEqual(Array(3).fill([{ value: 'second' }]));
  });

  test('a canary may scale up in its soak, and halts the rollout when it loses a pod', async ({
    onTestFinished,
  }) => {
    const { namespace, write, owners, reach } = await begin('1h', onTestFinished);
    const [canary, ...rest] = owners;
    await write('second');
    await reach('Current/Deployed', [canary]);
    await pods.api.patch(canary, { spec: { replicas: 2 } });
    await pods.rolledOut(canary);
    await reach('Pending/AwaitingWave', rest);
    const [pod] = await pods.api.list(POD, { namespace, labelSelector: 'app=web-0' });
    await pods.api.patchStatus(pod, { conditions: [{ type: 'Ready', status: 'False' }] });
    await reach('Blocked/RolloutHalted', rest);
  });
});
