// The Secrets Store CSI driver. The tests write what it, and the Deployment's controller, would.
import { describe, expect, test } from 'vitest';
import { type Manifest, ref } from '../support/cluster/api.ts';
import { secret } from '../support/cluster/objects.ts';
import { api } from '../support/cluster/shared-cluster.ts';
import {
  AUTO,
  DEPLOYMENT,
  envFrom,
  mounted,
  POD_STATUS,
  PROVIDER_CLASS,
  tokenOf,
  workload,
} from '../support/cluster/workloads.ts';
import { until } from '../support/eventually.ts';
import { recordIn, recordOf } from '../support/scenes/records.ts';
import { inScene, type Scene } from '../support/scenes/scene.ts';
import { sleep } from '../support/time.ts';

const FLAGS = { quick: false, flags: ['--workloads', '--no-fleet', '--no-argocd'] };
const MINUTE = 60_000;
let pods = 0;

async function deploy({ namespace, controller }: Scene, { spec = {}, ...options }: any = {}, name = 'web') {
  const providerClass = await api.apply({ ...ref(PROVIDER_CLASS, namespace, 'vault'), spec });
  const owner = await api.create(
    workload(DEPLOYMENT, namespace, name, {
      reads: [mounted(providerClass)],
      annotations: AUTO,
      spec: { replicas: 2 },
      ...options,
    }),
  );
  const statusOf = (pod: string, version: string) => ({
    ...ref(POD_STATUS, namespace, `${pod}-${namespace}-vault`),
    status: {
      podName: pod,
      secretProviderClassName: 'vault',
      mounted: true,
      objects: [{ id: 'db', version }],
    },
  });
  const app = {
    owner,
    rollouts: () => controller.writes({ resource: 'deployments', name }).length,
    async start(version: string, prefix = `${name}-5d8f7c`) {
      await sleep(1000);
      return api.create(statusOf(`${prefix}-${String(++pods).padStart(5, 'x')}`, version));
    },
    rotate: (mount: Manifest, version: string) => api.patch(mount, statusOf(mount.status.podName, version)),
    async report(replicas: number, updatedReplicas = replicas) {
      const observedGeneration = (await api.get(owner)).metadata.generation;
      const ready = { readyReplicas: replicas, availableReplicas: replicas };
      await api.patchStatus(owner, { observedGeneration, replicas, updatedReplicas, ...ready });
    },
    /** Waits until the template has another token than `before`. */
    triggered: (before?: string) =>
      until(async () => [tokenOf(await api.get(owner))].find((token) => token !== before), {
        timeout: 10 * MINUTE,
      }),
  };
  await app.report(2);
  await recordIn(api, owner, 'Current/Baselined');
  return app;
}

describe('a mount that syncs no Secret', () => {
  test.for([
    { kind: 'the same in every pod', versions: ['3', '3', '3', '3'] },
    { kind: 'different in each pod', versions: ['a3', 'b3', 'c1', 'd1'] },
  ])('is rolled once for a rotation, with versions that are $kind', ({ versions }) =>
    inScene(FLAGS, async (scene) => {
      const app = await deploy(scene);
      const old = [await app.start('1'), await app.start('1')];
      await sleep(MINUTE);
      expect(app.rollouts()).toBe(0);

      await app.rotate(old[0], versions[0]);
      await app.triggered();
      await app.report(3, 1);
      await app.start(versions[2]);
      await api.delete(old[0]);
      await app.start(versions[3]);
      await app.report(2);
      const { status } = await recordIn(api, app.owner, 'Current/Deployed');
      expect(status.lastChange.source).toBe(`SecretProviderClass ${scene.namespace}/vault`);
      // It is terminating, and its own poll comes round.
      await app.rotate(old[1], versions[1]);
      await sleep(MINUTE);
      await api.delete(old[1]);
      await sleep(MINUTE);
      expect(app.rollouts()).toBe(1);
    })(),
  );

  test(
    'is not rolled for a new pod that has newer content, and is for the old pod that then follows',
    inScene(FLAGS, async (scene) => {
      const app = await deploy(scene);
      const old = await app.start('1');
      await sleep(MINUTE);
      await app.start('2');
      await sleep(MINUTE);
      expect(app.rollouts()).toBe(0);
      await app.rotate(old, '2');
      await app.triggered();
    }),
  );

  test(
    'is rolled for a rotation while no controller ran, and for no other workload or restart',
    inScene(FLAGS, async (scene) => {
      const [app, other] = [await deploy(scene), await deploy(scene, {}, 'web-api')];
      const [mount] = [await app.start('1'), await other.start('1')];
      await sleep(MINUTE);
      await scene.controller.stop();
      await app.rotate(mount, 'hunter2');
      await scene.controller.start();
      await app.triggered();
      await scene.controller.stop();
      await scene.controller.start();
      await sleep(MINUTE);
      expect([app.rollouts(), other.rollouts()]).toEqual([1, 0]);
      expect(JSON.stringify(await recordOf(api, app.owner))).not.toContain('hunter2');
    }),
  );

  test(
    "is rolled for a rotation although a finished Job's pod, which is newer, has mounted the class too",
    inScene(FLAGS, async (scene) => {
      const app = await deploy(scene);
      await app.report(1);
      const mount = await app.start('1');
      await app.start('1', 'web-migrate');
      await sleep(MINUTE);
      await app.rotate(mount, '2');
      await app.triggered();
    }),
  );

  test(
    "rolls a workload that only lists the class when another's pod is rotated",
    inScene(FLAGS, async (scene) => {
      const mounter = await deploy(scene);
      const mount = await mounter.start('1');
      const annotations = { 'secretproviderclass.reloader.stakater.com/reload': 'vault' };
      const lister = await deploy(scene, { annotations, reads: [] }, 'lister');
      await mounter.rotate(mount, '2');
      await lister.triggered();
    }),
  );
});

describe('a source that each rollout changes', () => {
  /** Plays rollouts whose new pods overwrite the Secret, until none follows. */
  async function loop(scene: Scene, spec: object) {
    const set = (value: string) => api.apply(secret(scene.namespace, 'db', { value }));
    const reads = [envFrom(await set('first')), mounted({ ...PROVIDER_CLASS, metadata: { name: 'vault' } })];
    const app = await deploy(scene, { spec, reads: 'secretObjects' in spec ? reads : [reads[0]] });
    await set('rotated');
    let token: string | undefined;
    for (let round = 0; round < 30; round++) {
      const next = await app.triggered(token).catch(() => undefined);
      if (!next) break;
      token = next;
      await sleep(3000);
      await set(`of pod ${round}`);
      await app.report(2);
    }
    return { app, set, token };
  }

  test(
    'is given up after four rollouts if the driver syncs it, until a person asks',
    inScene(FLAGS, async (scene) => {
      const { app, set, token } = await loop(scene, { secretObjects: [{ secretName: 'db' }] });
      await set('of another pod');
      await scene.controller.stop();
      await scene.controller.start();
      await sleep(30 * MINUTE);
      expect(app.rollouts()).toBe(4);
      const record = await recordIn(api, app.owner, 'Blocked/SelfTriggering');
      expect(record.status.message).toMatch(/db changed after each of the last 4 resyncs/);
      await api.annotate(record, { 'gitops-resync.io/trigger': 'now' });
      await app.triggered(token);
    }),
  );

  test(
    'is given up in any case, once it has stayed still through each long back-off',
    inScene(FLAGS, async (scene) => {
      const { app } = await loop(scene, {});
      await recordIn(api, app.owner, 'Blocked/SelfTriggering');
      expect(app.rollouts()).toBeLessThan(15);
    }),
  );
});
