import { expect, onTestFinished, test } from 'vitest';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, workload } from '../../../support/cluster/workloads.ts';
import { eventually } from '../../../support/eventually.ts';
import { startController } from '../../../support/program/controller.ts';
import { deployApp } from '../../../support/scenes/argocd-app.ts';
import { recordIn } from '../../../support/scenes/records.ts';
import { CANARY_FIRST, under } from '../../../support/scenes/rollout.ts';
import { startArgo } from '../../../support/stand-ins/argocd/argocd.ts';
import { startDeployments } from '../../../support/stand-ins/deployments.ts';

test("the pods that read what an Application lists among its resources are in that Application's wave", async () => {
  const argo = await startArgo(cluster);
  const pods = await startDeployments(cluster, argo.tenant);
  const controller = await startController(cluster, {
    ...under(CANARY_FIRST),
    namespaces: argo.namespaces,
    flags: ['--workloads'],
  });
  const canary = await deployApp(argo, { labels: { tier: 'canary' } });
  // Its plugin reads a Secret of its own, but it is resynced for the canary's.
  const sources = `secret/${argo.namespace}/${canary.secretName}#values.yaml`;
  const rest = await deployApp(argo, {
    labels: { tier: 'rest' },
    annotations: { 'gitops-resync.io/sources': sources },
  });
  onTestFinished(async () => {
    for (const part of [canary, rest, pods, argo]) part.stop();
    await controller.kill();
  });
  const web = await api.create(
    workload(DEPLOYMENT, argo.tenant, 'web', { reads: [envFrom(await canary.deployed())] }),
  );
  await eventually(async () => (await api.get(web)).status?.replicas === 1);
  await recordIn(api, web, 'Current');

  await canary.set({ value: 'wrong' });
  const { status } = await recordIn(api, rest.manifest, 'Blocked/RolloutHalted');
  expect(status.message).toContain(`Deployment ${argo.tenant}/web, below Application`);
  await canary.set({ value: 'right' });
  await recordIn(api, rest.manifest, 'Current');
  expect(pods.passwordsOf(web)).toEqual(['old', 'wrong', 'right']);
});
