// Several instances that share one key, split by namespace or by adapter.
import { describe, expect, test } from 'vitest';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, workload } from '../../support/cluster/workloads.ts';
import { expectDeliveredOnce, FLUX_ONLY } from '../../support/faults/fault-scene.ts';
import { type Controller, startController } from '../../support/program/controller.ts';
import { App } from '../../support/scenes/app.ts';
import { recordOf } from '../../support/scenes/records.ts';
import { inScene, startScene } from '../../support/scenes/scene.ts';

const HOLD = 'gitops-resync.io/hold';

/** The same app, with the triggers that another controller wrote. */
const seenBy = (controller: Controller, { owner, source }: App, releases) =>
  new App({ controller, releases, owner, source });

async function writesToRecord(controller: Controller, { owner }: App) {
  const { namespace, name } = (await recordOf(api, owner))!.metadata;
  return controller.requests({ verb: ['patch', 'update', 'delete'], resource: 'resyncs', namespace, name });
}

describe.concurrent('instances', () => {
  test(
    "that are split by adapter each deliver a shared source, and leave the other's records alone",
    inScene({ flags: [...FLUX_ONLY, '--leader-elect', '--lease-name', 'flux'] }, async (scene) => {
      const { namespace, controller: flux } = scene;
      const release = await scene.release();
      const pods = await startController(cluster, {
        namespaces: [namespace],
        controllerNamespace: flux.namespace,
        flags: [...FLUX_ONLY, '--no-flux', '--workloads', '--leader-elect', '--lease-name', 'workloads'],
      });
      const manifest = workload(DEPLOYMENT, namespace, 'web', { reads: [envFrom(release.source)] });
      const deployment = seenBy(pods, await scene.fluxApp(manifest, release.source), scene.flux.releases);
      await deployment.is('Current');
      // A start looks at every record that it can see.
      await flux.restart();
      await release.set('b');
      await deployment.is('Resyncing');
      await expectDeliveredOnce(scene, release, 'b');
      expect(deployment.triggers).toHaveLength(1);
      expect(await writesToRecord(flux, deployment)).toEqual([]);
      expect(await writesToRecord(pods, release)).toEqual([]);
      await pods.kill();
    }),
  );

  test('that are split by namespace lose no change of a namespace that moves between them', async () => {
    const controllerNamespace = await cluster.namespace('controller');
    const start = (shard: string) => {
      const scope = ['--namespace-selector', `shard=${shard}`, '--leader-elect', '--lease-name', shard];
      return { controllerNamespace, flags: [...FLUX_ONLY, ...scope] };
    };
    const [moving, staying] = await Promise.all([startScene(start('one')), startScene(start('two'))]);
    const [one, two] = [moving.controller, staying.controller];
    const namespaces = [moving.namespace, staying.namespace];
    const assign = (name: string, shard: string | null) =>
      api.patch(
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
        { metadata: { labels: { shard } } },
      );
    try {
      await Promise.all([assign(moving.namespace, 'one'), assign(staying.namespace, 'two')]);
      await Promise.all([one.restart({ namespaces }), two.restart({ namespaces })]);
      const [held, busy, between, same, neighbour] = await Promise.all([
        moving.release({ annotations: { [HOLD]: 'true' } }),
        ...[moving, moving, moving, staying].map((scene) => scene.release()),
      ]);
      const install = moving.flux.gates.hold(busy.owner, 'install');
      await Promise.all([held.set('b'), busy.set('b'), neighbour.rotate('b')]);
      await Promise.all([held.is('Pending/Held'), install.reached()]);
      for (const app of [held, busy, same]) expect(await writesToRecord(two, app)).toEqual([]);
      expect(await writesToRecord(one, neighbour)).toEqual([]);

      await assign(moving.namespace, null);
      await one.process.waitFor(async () => !(await one.metric('gitops_resync_owners')));
      // With a key of its own, the next instance would take this new version for a change.
      await Promise.all([between.set('b'), api.annotate(same.source, { touched: 'true' })]);
      await assign(moving.namespace, 'two');
      install.release();
      await api.annotate(held.owner, { [HOLD]: null });

      await Promise.all([held, busy, between].map((app) => app.delivered('b')));
      await moving.caughtUp();
      const triggers = (app: App) =>
        [one, two].map((by) => seenBy(by, app, moving.flux.releases).triggers.length);
      expect([held, busy, between, same].map(triggers)).toEqual([
        [0, 1],
        [1, 0],
        [0, 1],
        [0, 0],
      ]);
    } finally {
      await Promise.all([moving.stop(), staying.stop()]);
    }
  });
});
