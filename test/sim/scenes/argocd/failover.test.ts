// An Application from before the refresh is Synced too, so a new leader must not take its cache's word for that.
import { expect, test } from 'vitest';
import { cluster } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { startReplicas } from '../../../support/program/replicas.ts';
import { deployApp } from '../../../support/scenes/argocd-app.ts';
import { startArgo } from '../../../support/stand-ins/argocd/argocd.ts';

const resource = 'applications';

test('a new leader whose watch has missed the refresh still syncs', async ({ onTestFinished }) => {
  const argo = await startArgo(cluster);
  onTestFinished(argo.stop);
  const replicas = await startReplicas(cluster, { namespaces: argo.namespaces });
  onTestFinished(replicas.stop);
  const [leader, standby] = replicas.all;
  const app = await deployApp(argo);
  onTestFinished(() => app.stop());
  await eventually(() => standby.proxy.watches({ resource }).length === argo.namespaces.length);

  const stalled = standby.proxy.watches({ resource });
  for (const watch of stalled) watch.stall();
  const sync = leader.proxy.fail(
    (request) => request.resource === resource && request.body.includes('"operation"'),
    { type: 'status', code: 503 },
  );
  await app.set({ value: 'new' });
  await sync.hit();
  await leader.stop();

  await eventually(() => app.syncs.length > 0 || app.phases.includes('Current'));
  expect(app.phases).not.toContain('Current');
  for (const watch of stalled) watch.drop();
  await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
});
