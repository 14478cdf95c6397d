// A trigger that is not ours counts only if it came after the change, which a cache that lags can hide.
import { describe, expect, test } from 'vitest';
import { type Manifest, ref } from '../../../support/cluster/api.ts';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { installCrds } from '../../../support/cluster/crds.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, RESYNCED, tokenOf, workload } from '../../../support/cluster/workloads.ts';
import { eventually } from '../../../support/eventually.ts';
import type { FaultProxy } from '../../../support/faults/fault-rules.ts';
import { inFaultScene, withArgo } from '../../../support/faults/fault-scene.ts';
import { deployApp } from '../../../support/scenes/argocd-app.ts';
import type { Scene } from '../../../support/scenes/scene.ts';
import { customKinds } from '../../../support/stand-ins/simple-tools.ts';

/** Stops the watch of the owner's kind until the next write to it, which is dropped. */
function lagUntilDroppedWrite(proxy: FaultProxy, { kind, metadata: { namespace } }: Manifest) {
  const resource = `${kind.toLowerCase()}s`;
  const dropped = proxy.fail({ verb: 'write', resource }, { type: 'drop' }, 1);
  const asked = dropped.hit();
  proxy.fail({ verb: 'watch', resource }, { type: 'hold', until: asked });
  for (const watch of proxy.watches({ resource })) watch.drop();
  // Whatever the controller asks next is answered only after the watch is back.
  const back = asked.then(() => eventually(() => proxy.watches({ resource, namespace }).length > 0));
  proxy.fail(({ verb }) => dropped.hits.length > 0 && verb !== 'watch', { type: 'hold', until: back });
}

async function deployment(scene: Scene) {
  const source = await scene.source();
  const manifest = workload(DEPLOYMENT, scene.namespace, 'web', { reads: [envFrom(source)] });
  const app = await scene.fluxApp(manifest, source);
  await app.is('Current');
  return app;
}

function setToken(owner: Manifest, token: string) {
  return api.patch(owner, { spec: { template: { metadata: { annotations: { [RESYNCED]: token } } } } });
}

describe.concurrent('a trigger from before the change is not taken for ours', () => {
  test(
    'on an Application',
    withArgo(async (argo, proxy) => {
      const app = await deployApp(argo);
      lagUntilDroppedWrite(proxy, app.manifest);
      await app.refresh('hard');
      await app.set({ value: 'new' });
      await app.expectDeployed('new', { syncs: 1, hardRefreshes: 2 });
      app.stop();
    }),
  );

  test(
    'on a Deployment',
    inFaultScene({ flags: ['--workloads'] }, async (scene, proxy) => {
      const app = await deployment(scene);
      lagUntilDroppedWrite(proxy, app.owner);
      await setToken(app.owner, 'older');
      await app.set('b');
      await eventually(() => expect(app.triggers).toHaveLength(1));
      expect(tokenOf(await api.get(app.owner))).toBe((await app.is('Resyncing')).request.token);
    }),
  );

  test('in a counter', async () => {
    const { gadget, crds, customAdapters } = customKinds(`${uniqueName('late')}.example.test`);
    await installCrds(api, crds);
    const flags = ['--config', cluster.writeFile('config', JSON.stringify({ customAdapters }))];
    await inFaultScene({ flags }, async (scene, proxy) => {
      const source = await scene.source();
      const spec = { source: { kind: source.kind, name: source.metadata.name }, runs: 0 };
      const app = await scene.fluxApp({ ...ref(gadget, scene.namespace, 'gadget'), spec }, source);
      await app.is('Current');
      lagUntilDroppedWrite(proxy, app.owner);
      await api.patch(app.owner, { spec: { runs: 1 } });
      await app.set('b');
      await eventually(() => expect(app.triggers).toHaveLength(1));
      expect((await api.get(app.owner)).spec.runs).toBe(2);
    })();
  });
});

test(
  'a token that replaces ours on a Deployment does as well, also after a restart',
  inFaultScene({ flags: ['--workloads'] }, async (scene) => {
    const app = await deployment(scene);
    await app.set('b');
    await app.is('Resyncing/RollingOut');
    await setToken(app.owner, 'later');
    await eventually(async () => (await app.is('Resyncing')).request.memo.wrote === 'later');
    await scene.controller.restart();
    await scene.caughtUp();
    expect(app.triggers).toHaveLength(1);
    expect(tokenOf(await api.get(app.owner))).toBe('later');
  }),
);
