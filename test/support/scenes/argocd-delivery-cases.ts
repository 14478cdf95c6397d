// A change reaches an Application, under each sync policy and whatever else is going on.
import { describe, expect } from 'vitest';
import { eventually } from '../eventually.ts';
import { REFRESH } from '../stand-ins/argocd/objects.ts';
import { SYNC } from './argocd-app.ts';
import type { ArgoTest } from './argocd-cases.ts';

const HOLD = 'gitops-resync.io/hold';
const OURS = { username: 'gitops-resync', automated: true };
const ARGOS = { automated: true };
const SELF_HEAL = { automated: { selfHeal: true } };

function syncPolicyCases(test: ArgoTest) {
  test('automated without self-heal: one hard refresh, one sync, and nothing left behind', async ({
    deploy,
  }) => {
    const app = await deploy({ syncPolicy: { automated: {}, syncOptions: ['ServerSideApply=true'] } });
    const before = await app.get();
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    expect(app.phases).not.toContain('Failed');
    expect(app.syncs[0]).toMatchObject({
      initiatedBy: OURS,
      sync: { revision: before.status.sync.revision, syncOptions: ['ServerSideApply=true'] },
    });
    const { metadata, spec } = await app.get();
    expect([metadata.annotations, metadata.labels, spec]).toEqual([
      before.metadata.annotations,
      before.metadata.labels,
      before.spec,
    ]);
  });

  test('self-heal: Argo CD syncs by itself', async ({ deploy }) => {
    const app = await deploy({ syncPolicy: SELF_HEAL });
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    expect(app.syncs[0].initiatedBy).toEqual(ARGOS);
    expect((await app.get()).status.history).toHaveLength(1);
  });

  test('automated with no last operation: Argo CD syncs by itself', async ({ deploy }) => {
    const app = await deploy();
    await app.patch({ status: { operationState: null } });
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    expect(app.syncs[0].initiatedBy).toEqual(ARGOS);
  });

  test('automated and last synced at another revision: Argo CD syncs by itself', async ({ deploy }) => {
    const app = await deploy();
    app.repository.commit();
    await app.refresh('normal');
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    expect(app.syncs[0].initiatedBy).toEqual(ARGOS);
  });

  test('manual with argocd-sync: always', async ({ deploy }) => {
    const app = await deploy({ syncPolicy: {}, annotations: { [SYNC]: 'Always' } });
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  });

  test('several sources', async ({ deploy }) => {
    const app = await deploy({
      sourceFields: (source) => ({ sources: [{ ...source, path: 'plain', plugin: undefined }, source] }),
    });
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    expect(app.syncs[0].sync.revisions).toEqual((await app.get()).status.sync.revisions);
    expect(app.syncs[0].sync.revisions).toHaveLength(2);
  });

  test("an Application outside Argo CD's namespace", async ({ argo, deploy }) => {
    const app = await deploy({ namespace: argo.tenant });
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    expect(app.syncs[0].initiatedBy).toEqual(OURS);
  });

  test('a change that renders the same is not synced', async ({ deploy }) => {
    const app = await deploy();
    await app.set({ value: 'old', unused: true });
    await app.expectLeftAlone('Current/Unchanged');
    expect(app.hardRefreshes).toBe(1);
  });
}

function raceCases(test: ArgoTest) {
  test('a change during our own slow refresh gets another, and one sync in all', async ({ argo, deploy }) => {
    const app = await deploy();
    const render = argo.holdRender(app.manifest);
    await app.set({ value: 'first' });
    await render.reached();
    const { metadata } = await app.set({ value: 'second' });
    await app.recordShows((status) => status.references[0].resourceVersion === metadata.resourceVersion);
    render.release();
    await app.expectDeployed('second', { hardRefreshes: 2, syncs: 1 });
  });

  test("a change during somebody else's hard refresh waits for its end", async ({ argo, deploy }) => {
    const app = await deploy();
    const render = argo.holdRender(app.manifest);
    await app.annotate({ [REFRESH]: 'hard' });
    await render.reached();
    await app.set({ value: 'new' });
    await app.recordIn('Pending/RefreshUnderWay');
    render.release();
    await app.expectDeployed('new', { hardRefreshes: 2, syncs: 1 });
  });

  test('a hard refresh that a webhook turns into a normal one is repeated', async ({ argo, deploy }) => {
    const app = await deploy();
    const render = argo.holdRender(app.manifest);
    await app.set({ value: 'new' });
    await render.reached();
    await app.annotate({ [REFRESH]: 'normal' });
    render.release();
    await app.expectDeployed('new', { hardRefreshes: 2, syncs: 1 });
  });
}

function failureCases(test: ArgoTest) {
  test('a failed render is not forgotten when a normal refresh says Synced', async ({ argo, deploy }) => {
    const app = await deploy();
    const render = argo.holdRender(app.manifest);
    await app.set({ value: 'hunter2', broken: true });
    await render.reached();
    // No retries for now: after three failures Argo CD caches the error in place of the old manifests.
    await app.annotate({ [HOLD]: 'true' });
    render.release();
    await app.idle('Unknown');
    await app.refresh('normal');
    await app.idle('Synced');
    await app.annotate({ [HOLD]: null });
    await app.recordShows(({ phase, reason }) => `${phase}/${reason}` === 'Failed/ComparisonError');
    await eventually(() => app.hardRefreshes > 1);
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { syncs: 1 });
    expect(JSON.stringify(app.records)).not.toContain('hunter2');
  });

  for (const [policy, syncPolicy] of Object.entries({ ours: { automated: {} }, 'self-heal': SELF_HEAL })) {
    test(`a sync that fails (${policy}) is not repeated until the values are corrected`, async ({
      deploy,
    }) => {
      const app = await deploy({ syncPolicy });
      await app.set({ value: 'bad', label: 'hunter2 is no label' });
      await app.recordIn('Failed/SyncFailed');
      await app.refresh('normal');
      await app.set({ value: 'new', extra: true });
      await app.expectDeployed('new', { hardRefreshes: 2, syncs: 2 });
      // The list of resources in a self-heal has not leaked into our sync.
      await app.deployed('-extra');
      expect(JSON.stringify(app.records)).not.toContain('hunter2');
    });
  }
}

export function deliveryCases(test: ArgoTest) {
  describe.concurrent('delivers a change', () => syncPolicyCases(test));
  describe.concurrent('loses no change to a race', () => raceCases(test));
  describe.concurrent('reports failures, and recovers', () => failureCases(test));
}
