// etcd is restored from a backup under a running controller. The server then accepts a watch from a
// version that it has not reached, and says nothing on it.
import { describe, expect, test } from 'vitest';
import { type Cluster, kubeconfigOf, uniqueName } from '../support/cluster/cluster.ts';
import { configMap, secret } from '../support/cluster/objects.ts';
import { api, cluster, useCluster } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { inFaultScene } from '../support/faults/fault-scene.ts';
import { App, valuesOf } from '../support/scenes/app.ts';
import { inScene } from '../support/scenes/scene.ts';
import type { SimulatedCluster } from '../support/sim/cluster.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';
import { sleep } from '../support/time.ts';

const PATIENCE = { timeout: 180_000 };

async function writeElsewhere(where: Cluster, count: number) {
  for (let n = 0; n < count; n++)
    await where.api.apply(configMap('default', 'busy', { value: uniqueName('v') }));
}

/** Takes a backup, lets 300 writes pass that the controller sees, and gives the function that restores it. */
async function backUp(where: Cluster, app: App) {
  const restore = (where as SimulatedCluster).backUp();
  await writeElsewhere(where, 300);
  await where.api.annotate(app.source, { touched: 'true' });
  await sleep(80_000);
  return restore;
}

function inOwnWorld(play: () => Promise<void>) {
  return () => {
    // A restore takes back what every other test has written, too.
    useCluster(cluster.simulation!.startCluster());
    return play();
  };
}

describe.each([
  ['with the server down for a while', 10_000, 0],
  ['and its versions overtake the old ones before the controller is back', 10_000, 400],
  ['behind a proxy that hides the outage', 0, 0],
])('after a restore %s', (_, outage, writes) => {
  async function restoreAndChange(where: Cluster, app: App) {
    const restore = await backUp(where, app);
    await Promise.all([restore(outage), app.set('b').then(() => writeElsewhere(where, writes))]);
    await eventually(() => expect(app.history).toEqual(['a', 'b']), PATIENCE);
    await sleep(PATIENCE.timeout);
    await app.is('Current/Deployed');
    expect(app.triggers).toHaveLength(1);
  }

  test(
    'a change is triggered once',
    inOwnWorld(
      inScene({}, async (scene) => {
        const [app, same] = await Promise.all([scene.release(), scene.release()]);
        await restoreAndChange(cluster, app);
        expect(same.triggers).toEqual([]);
        expect(await scene.controller.metric('gitops_resync_relists_total')).toBeGreaterThan(0);
        expect((await scene.controller.probe('/readyz')).status).toBe(200);
      }),
    ),
  );

  test(
    'a change in a downstream cluster is triggered once',
    inOwnWorld(
      inScene({ fleet: {}, flags: ['--fleet-downstream'] }, async (scene) => {
        const { fleet, controller } = scene;
        const edge = cluster.simulation!.startCluster();
        await api.create(secret(fleet.workspace, 'edge', { value: JSON.stringify(kubeconfigOf(edge.info)) }));
        await fleet.addCluster('edge', {
          target: edge,
          namespace: scene.namespace,
          spec: { kubeConfigSecret: 'edge' },
        });
        const source = await edge.api.apply(secret('apps', 'values', valuesOf('a')));
        const target = await fleet.gitRepo('web', { web: bundleReading([source], ['edge']) });
        const parts = {
          controller,
          releases: fleet.releases,
          owner: fleet.deployment('web', 'edge'),
          source,
          target,
        };
        await restoreAndChange(edge, await new App({ ...parts, sourceCluster: edge }).settled());
      }),
    ),
  );
});

test(
  'a restore that takes back a change and its record alike triggers nothing',
  inOwnWorld(
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      const restore = await backUp(cluster, app);
      await app.rotate('b');
      // The records are listed again long before the sources are.
      proxy.fail({ verb: 'list', resource: 'secrets' }, { type: 'slow', milliseconds: 20_000 });
      await restore(10_000);
      await sleep(PATIENCE.timeout);
      await app.is('Current/Baselined');
      expect(app.triggers).toHaveLength(1);
    }),
  ),
);
