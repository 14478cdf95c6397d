// What a policy reads besides owners and sources is optional.
import { expect, test } from 'vitest';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { inFaultScene } from '../../../support/faults/fault-scene.ts';
import { webChart } from '../../../support/scenes/charts.ts';
import { installExternalSecrets } from '../../../support/scenes/external-secrets.ts';
import { CANARY_FIRST, releasesIn, under } from '../../../support/scenes/rollout.ts';

const WORKLOADS = ['deployments', 'statefulsets', 'daemonsets', 'rollouts'];

async function forbid(scene, proxy, resources: string[]) {
  await installExternalSecrets(api);
  proxy.addRule(({ resource }) => (resources.includes(resource) ? { type: 'status', code: 403 } : undefined));
  await scene.controller.restart();
}

test(
  'an install that may not list ExternalSecrets says so, and goes on',
  inFaultScene(under(CANARY_FIRST), async (scene, proxy) => {
    await forbid(scene, proxy, ['externalsecrets', 'secretstores']);
    const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
    await canary.set('b');
    await rest.delivered('b');
    expect(scene.controller.logs).toContainEqual(
      expect.objectContaining({ level: 'warn', kind: 'ExternalSecret' }),
    );
    expect((await scene.controller.probe('/readyz')).status).toBe(200);
  }),
);

test(
  'an install that may not list workloads cannot tell that the pods have run a rendered Secret',
  inFaultScene(under(CANARY_FIRST), async (scene, proxy) => {
    await forbid(scene, proxy, WORKLOADS);
    const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
    scene.flux.releases.setChart(
      canary.owner,
      webChart(api, canary.owner, scene.namespace, 'checksum').render,
    );
    await canary.set('b');
    expect((await rest.is('Blocked/AwaitingApproval')).message).toContain('may not list workloads');
  }),
);
