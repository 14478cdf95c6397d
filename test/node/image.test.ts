// The Dockerfile's image under the chart, as users run it.
import { beforeAll, expect, inject, it } from 'vitest';
import { CHART, Release } from '../support/chart/chart.ts';
import { ref } from '../support/cluster/api.ts';
import { secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT, envKey, workload } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { PRODUCT_IMAGE } from '../support/node/images.ts';
import { type RealNode, startNode } from '../support/node/node.ts';
import { recordIn } from '../support/scenes/records.ts';

const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };

let node: RealNode, controller, namespace: string, web, other;

const setPassword = (password: string) => node.api.apply(secret(namespace, 'db', { password }));

async function expectDelivery(password: string) {
  await setPassword(password);
  await eventually(async () => expect(await node.env(web, 'password')).toEqual([password]));
  await recordIn(node.api, web, 'Current/Deployed');
}

beforeAll(async () => {
  node = await startNode();
  await node.importImage(inject('productImage')!);
  const release = new Release(node.cluster, await node.namespace('system'));
  await release.install({ image: PRODUCT_IMAGE, adapters: { workloads: { enabled: true } } }, CHART);
  controller = ref(DEPLOYMENT, release.namespace, release.name);

  namespace = await node.namespace();
  const reads = [envKey(await setPassword('first'), 'password')];
  web = await node.api.create(workload(DEPLOYMENT, namespace, 'web', { reads }));
  other = await node.api.create(workload(DEPLOYMENT, namespace, 'other', { reads, annotations: {} }));
  for (const each of [controller, web, other]) await node.rolledOut(each);
  await recordIn(node.api, web, 'Current');
});

it('delivers a rotation to the pods that opted in, and to no others', async () => {
  expect(await node.env(web, 'password')).toEqual(['first']);
  await expectDelivery('second');
  expect(await node.env(other, 'password')).toEqual(['first']);
});

it('goes on delivering when the pod of the leader is deleted', async () => {
  const { namespace: system, name } = controller.metadata;
  const { spec } = await node.api.get(ref(LEASE, system, name));
  const leaders = (await node.pods(controller)).filter((pod) =>
    spec.holderIdentity.startsWith(pod.metadata.name),
  );
  expect(leaders).toHaveLength(1);
  await node.api.delete(leaders[0]);
  await expectDelivery('third');
});

it('runs its commands in the pod, with the rights that the chart grants', async () => {
  await node.rolledOut(controller);
  const { namespace: system, name } = controller.metadata;
  const status = ['node', '/app/gitops-resync.js', 'status', '--workloads', `--namespace=${namespace}`];
  const output = await node.kubectl('exec', `deployment/${name}`, `--namespace=${system}`, '--', ...status);
  expect(output).toMatch(/web\s.*Current/);
});

it('has restarted no container of its own', async () => {
  const statuses = (await node.pods(controller)).flatMap(({ status }) => status.containerStatuses);
  expect(statuses.map(({ restartCount }) => restartCount)).toEqual([0, 0]);
});
