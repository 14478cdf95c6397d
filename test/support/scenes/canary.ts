// A canary and a later wave whose charts render a Secret and a Deployment.
import { expect } from 'vitest';
import { api, cluster } from '../cluster/shared-cluster.ts';
import { eventually } from '../eventually.ts';
import { startDeployments } from '../stand-ins/deployments.ts';
import { webChart } from './charts.ts';
import { recordIn } from './records.ts';
import { tier } from './rollout.ts';
import { inScene } from './scene.ts';

export const HALTED = 'Blocked/RolloutHalted';
export const AWAITING = 'Blocked/AwaitingApproval';

/** The policy takes every owner, so a Deployment without a tier would be in the last wave by itself. */
export function withPods({ soak = '0', flags = ['--workloads'], fleet, ...policy }: any, play) {
  const env = {
    GITOPS_RESYNC_POLICIES: JSON.stringify([
      { name: 'prod', waves: [{ ...tier('canary'), soak }], ...policy },
    ]),
  };
  return inScene({ env, flags, fleet }, async (scene) => {
    const pods = await startDeployments(cluster, scene.namespace);
    await play(scene, pods).finally(pods.stop);
  });
}

export async function install(scene, releases, app, restart) {
  const chart = webChart(api, app.owner, scene.namespace, restart);
  releases.setChart(app.owner, chart.render);
  await chart.render({ value: 'a' });
  await eventually(async () => (await api.get(chart.deployment)).status?.replicas === 1);
  if (['tracked', 'both'].includes(restart)) await recordIn(api, chart.deployment, 'Current');
  return Object.assign(app, chart);
}

export async function twoWaves(scene, restart) {
  const source = await scene.source();
  const create = async (name) =>
    install(scene, scene.flux.releases, await scene.release({ source, labels: { tier: name } }), restart);
  return [await create('canary'), await create('rest')];
}

export function runs(pods, { deployment }, passwords: string[]) {
  return eventually(() => expect(pods.passwordsOf(deployment)).toEqual(passwords));
}
