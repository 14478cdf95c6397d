import { describe, expect, test } from 'vitest';
import { ref } from '../../../support/cluster/api.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, tokenOf, workload } from '../../../support/cluster/workloads.ts';
import { eventually, until } from '../../../support/eventually.ts';
import { valuesOf } from '../../../support/scenes/app.ts';
import { eventOn, recordIn, recordOf } from '../../../support/scenes/records.ts';
import { inScene } from '../../../support/scenes/scene.ts';
import { secret } from '../../../support/cluster/objects.ts';

const annotate = (namespace: string, name: string, value: string | null) =>
  api.annotate(ref({ apiVersion: 'v1', kind: 'Namespace' }, undefined, namespace), {
    [`gitops-resync.io/${name}`]: value,
  });

describe.concurrent('an annotation on a Namespace', () => {
  test(
    'holds what deploys to it, and nothing that deploys elsewhere',
    inScene({ fleet: {} }, async (scene) => {
      const shop = await cluster.namespace('shop');
      await annotate(shop, 'hold', 'true');
      const free = await scene.release();
      const { source } = free;
      const held = [
        await scene.release({
          source,
          spec: { targetNamespace: shop },
          annotations: { 'gitops-resync.io/hold': 'false' },
        }),
        await scene.gitRepo({ source, bundle: { defaultNamespace: shop } }),
      ];
      await free.rotate('b');
      for (const app of held)
        expect((await app.is('Pending/Held')).message).toContain(`taken off Namespace ${shop}`);
      await annotate(shop, 'hold', null);
      for (const app of held) await app.delivered('b');
    }),
  );

  test(
    'keeps a raise from carrying a change into it',
    inScene({ fleet: {}, flags: ['--fleet-strategy=owner'] }, async (scene) => {
      const shop = await cluster.namespace('shop');
      await annotate(shop, 'hold', 'true');
      const app = await scene.gitRepo({
        others: { shop: { defaultNamespace: shop, targets: [{ clusterName: 'local' }] } },
      });
      await scene.fleet.releases.deployed(scene.fleet.deployment('shop'));
      await app.set('b');
      await app.is('Blocked/SiblingHeld');
      await annotate(shop, 'hold', null);
      await app.delivered('b');
    }),
  );

  test(
    'leaves its owners out, but for those that opt in',
    inScene({}, async (scene) => {
      const [plain, eager] = [
        await scene.release(),
        await scene.release({ annotations: { 'gitops-resync.io/enabled': 'true' } }),
      ];
      await annotate(scene.namespace, 'enabled', 'False');
      await eventually(async () => !(await recordOf(api, plain.owner)));
      await eager.rotate('b');
      await annotate(scene.namespace, 'enabled', 'no');
      expect((await eventOn(api, plain.owner, 'InvalidConfiguration')).message).toContain(
        `On Namespace ${scene.namespace}`,
      );
      await plain.is('Current');
    }),
  );

  test(
    'opts in workloads that have no annotation',
    inScene({ flags: ['--workloads'] }, async (scene) => {
      const source = await scene.source();
      const owner = await api.create(
        workload(DEPLOYMENT, scene.namespace, 'web', { reads: [envFrom(source)], annotations: {} }),
      );
      await annotate(scene.namespace, 'enabled', 'true');
      await recordIn(api, owner, 'Current');
      await api.apply(secret(scene.namespace, source.metadata.name, valuesOf('b')));
      expect(await until(async () => tokenOf(await api.get(owner)))).toBeDefined();
    }),
  );
});
