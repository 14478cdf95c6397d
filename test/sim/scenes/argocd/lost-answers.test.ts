// Argo CD removes a refresh request when it is done, so only the watch can show that ours arrived.
import { describe, expect, test } from 'vitest';
import { type Manifest, ref } from '../../../support/cluster/api.ts';
import { configMap } from '../../../support/cluster/objects.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import type { FaultProxy } from '../../../support/faults/fault-rules.ts';
import { withArgo } from '../../../support/faults/fault-scene.ts';
import { deployApp } from '../../../support/scenes/argocd-app.ts';
import { recordIn } from '../../../support/scenes/records.ts';
import { APPLICATION_SET, REFRESH, SET_REFRESH } from '../../../support/stand-ins/argocd/objects.ts';

/** Loses the answer to the next write to the owner, once Argo CD has removed the annotation. */
function loseAnswer(proxy: FaultProxy, owner: Manifest, annotation: string, watchLags: boolean) {
  const resource = `${owner.kind.toLowerCase()}s`;
  const meanwhile = () => eventually(async () => !(await api.get(owner)).metadata.annotations[annotation]);
  if (watchLags) {
    // It comes back only after the controller has read the owner, and has had time to act on that.
    const read = eventually(() => proxy.requests({ verb: 'get', resource }).length > 0);
    const until = read.then(() => api.get(owner));
    proxy.fail({ verb: 'watch', resource }, { type: 'hold', until });
    for (const watch of proxy.watches({ resource })) watch.drop();
  }
  return proxy.fail({ verb: 'write', resource }, { type: 'lose-answer', meanwhile }, 1);
}

describe.concurrent.each([
  ['is up to date', false],
  ['lags', true],
])('a refresh whose answer is lost is not repeated while the watch %s', (_, watchLags) => {
  test(
    'for an Application',
    withArgo(async (argo, proxy) => {
      const app = await deployApp(argo);
      const lost = loseAnswer(proxy, app.manifest, REFRESH, watchLags);
      await app.set({ value: 'new' });
      await app.expectDeployed('new', { syncs: 1, hardRefreshes: 1 });
      expect(lost.hits).toHaveLength(1);
      app.stop();
    }),
  );

  test(
    'for an ApplicationSet',
    withArgo(async ({ namespace }, proxy, controller) => {
      await api.create(configMap(namespace, 'settings', { value: 'old' }));
      const set = ref(APPLICATION_SET, namespace, 'set');
      set.metadata.annotations = { 'gitops-resync.io/sources': 'cm/settings' };
      const template = { metadata: {}, spec: { project: 'default', destination: {} } };
      await api.create({ ...set, spec: { generators: [{ list: { elements: [] } }], template } });
      await recordIn(api, set, 'Current/Baselined');

      const lost = loseAnswer(proxy, set, SET_REFRESH, watchLags);
      await api.apply(configMap(namespace, 'settings', { value: 'new' }));
      await recordIn(api, set, 'Current/Applied');
      expect(lost.hits).toHaveLength(1);
      expect(controller.writes({ resource: 'applicationsets' })).toHaveLength(1);
    }),
  );
});

test.concurrent(
  'a sync is started once when the answer is lost to storing that it is next',
  withArgo(async (argo, proxy) => {
    const app = await deployApp(argo);
    const lost = proxy.fail(({ body }) => body.includes('"stage":"syncing"'), { type: 'lose-answer' }, 1);
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { syncs: 1, hardRefreshes: 1 });
    expect(lost.hits).toHaveLength(1);
    app.stop();
  }),
);
