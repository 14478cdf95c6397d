// What the controller keeps in the cluster is deleted under it, or written without its knowing.
import { describe, expect, test } from 'vitest';
import { ref } from '../../../support/cluster/api.ts';
import { RESYNC, SECRET } from '../../../support/cluster/objects.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import {
  expectDeliveredOnce,
  FLUX_ONLY,
  inFaultScene,
  withReplicas,
} from '../../../support/faults/fault-scene.ts';
import { startController } from '../../../support/program/controller.ts';
import { recordOf } from '../../../support/scenes/records.ts';

describe.concurrent('the cluster', () => {
  test(
    'loses records, at rest, with a change held and with a trigger under way: each is written back',
    inFaultScene({}, async (scene) => {
      const hold = 'gitops-resync.io/hold';
      const [idle, held, busy] = await Promise.all([
        scene.release(),
        scene.release({ annotations: { [hold]: 'true' } }),
        scene.release(),
      ]);
      const install = scene.flux.gates.hold(busy.owner, 'install');
      await Promise.all([held.set('b'), busy.set('b')]);
      await Promise.all([held.is('Pending/Held'), install.reached()]);
      for (const record of await api.list(RESYNC, { namespace: scene.namespace })) await api.delete(record);
      await Promise.all([idle.is('Current'), held.is('Pending/Held'), busy.is('Resyncing')]);

      install.release();
      await api.annotate(held.owner, { [hold]: null });
      await expectDeliveredOnce(scene, held, 'b');
      await expectDeliveredOnce(scene, busy, 'b');
      await expectDeliveredOnce(scene, idle);
    }),
  );

  test(
    'loses the digest key: changes before and after the next start are delivered, and nothing else',
    inFaultScene({}, async (scene) => {
      const { controller } = scene;
      const [before, after, same] = await Promise.all([scene.release(), scene.release(), scene.release()]);
      await api.delete(ref(SECRET, controller.namespace, 'gitops-resync-key'));
      await before.rotate('b');
      await controller.kill();
      await after.set('b');
      await controller.start();
      await expectDeliveredOnce(scene, after, 'b');
      await expectDeliveredOnce(scene, before, 'b');
      await expectDeliveredOnce(scene, same);
    }),
  );

  test(
    'loses a record while a write to it is failing: the change is still delivered',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      const record = (await recordOf(api, app.owner))!;
      const meanwhile = () => api.delete(record).then(() => scene.caughtUp());
      const lost = proxy.fail(
        { verb: 'write', name: record.metadata.name },
        { type: 'lose-answer', meanwhile },
        1,
      );
      await app.set('b');
      await expectDeliveredOnce(scene, app, 'b');
      expect(lost.hits).toHaveLength(1);
    }),
  );

  test(
    'loses a record that the leader cannot write back: the standby does',
    withReplicas({}, async (scene, { all: [leader] }) => {
      const app = await scene.release();
      const refused = leader.proxy.fail({ verb: 'write', resource: 'resyncs' }, { type: 'drop' });
      await api.delete((await recordOf(api, app.owner))!);
      await Promise.all([app.set('b'), refused.hit()]);
      await leader.stop();
      await expectDeliveredOnce(scene, app, 'b');
    }),
  );
});

test(
  'a deleted record comes back as another leader left it, and not as a failed write would have',
  inFaultScene({}, async (scene, proxy) => {
    const app = await scene.release();
    let fail = () => {};
    const until = new Promise<void>((resolve) => (fail = resolve));
    const late = proxy.fail({ verb: 'write', resource: 'resyncs' }, { type: 'hold', until }, 1);
    await app.set('b');
    await late.hit();
    const other = await startController(cluster, {
      namespaces: [scene.namespace],
      controllerNamespace: scene.controller.namespace,
      flags: FLUX_ONLY,
    });
    await app.delivered('b');
    await other.kill();
    await api.delete((await recordOf(api, app.owner))!);
    await scene.caughtUp();
    fail();
    await app.is('Current');
    await scene.caughtUp();
    expect(app.triggers).toEqual([]);
    expect((await app.is('Current/Deployed')).lastResync).toBeDefined();
  }),
);
