// What gitops-resync never does to an Application, and how the record says so.
import { describe, expect } from 'vitest';
import { uniqueName } from '../cluster/cluster.ts';
import {
  APP_PROJECT,
  appProject,
  type Argo,
  CLOSED_WINDOW,
  GENERATE_PATHS,
  SKIP_RECONCILE,
} from '../stand-ins/argocd/objects.ts';
import { SYNC } from './argocd-app.ts';
import type { ArgoTest } from './argocd-cases.ts';

const ALWAYS = { [SYNC]: 'always' };

/** A project whose window, once closed, is for one Application only: other cases run beside it. */
export async function createProject({ cluster, namespace }: Argo) {
  const name = uniqueName('project');
  await cluster.api.create(appProject(namespace, name));
  const setWindows = (syncWindows: object[]) =>
    cluster.api.patch({ ...APP_PROJECT, metadata: { namespace, name } }, { spec: { syncWindows } });
  return {
    name,
    close: (app: { name: string }) => setWindows([{ ...CLOSED_WINDOW, applications: [app.name] }]),
    limitToOpenWindow: (app?: { name: string }) =>
      setWindows([{ ...CLOSED_WINDOW, kind: 'allow', applications: [app?.name ?? '*'] }]),
    open: () => setWindows([]),
  };
}

function consentCases(test: ArgoTest) {
  const manual = { 'no policy': {}, 'automated.enabled: false': { automated: { enabled: false } } };
  for (const [name, syncPolicy] of Object.entries(manual)) {
    test(`a manual Application (${name}), until a person syncs it`, async ({ deploy }) => {
      const app = await deploy({ syncPolicy });
      await app.set({ value: 'new' });
      expect(await app.expectLeftAlone('Blocked/ManualSync')).toMatch(
        /Refreshed, not synced.*argocd-sync: always/,
      );
      await app.idle('OutOfSync');
      await app.sync();
      await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    });
  }

  test('argocd-sync: never', async ({ deploy }) => {
    const app = await deploy({ annotations: { [SYNC]: 'never' } });
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/SyncDisabled');
  });

  test('drift that was there before, until argocd-sync: always', async ({ argo, deploy }) => {
    const app = await deploy();
    await app.untracked(async () => {
      await argo.cluster.api.patch(await app.deployed(), { data: { value: 'hotfix' } });
      await app.idle('OutOfSync');
    });
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/AlreadyOutOfSync', 'hotfix');
    await app.annotate(ALWAYS);
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  });

  test('a last sync that had failed, even with self-heal, until argocd-sync: always', async ({ deploy }) => {
    const app = await deploy({ syncPolicy: { automated: { selfHeal: true } } });
    await app.untracked(async () => {
      await app.set({ value: 'bad', label: 'not a label' });
      await app.refresh('hard');
      await app.idle('OutOfSync', 'Failed');
    });
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/LastSyncFailed');
    await app.annotate(ALWAYS);
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  });

  test('a manual Application, until argocd-sync: always, also at a commit that it was Synced at', async ({
    deploy,
  }) => {
    const app = await deploy({ syncPolicy: {} });
    await app.passUnrelatedCommit();
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/ManualSync');
    await app.annotate(ALWAYS);
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  });

  test('skip-reconcile, until it is lifted', async ({ deploy }) => {
    const app = await deploy();
    await app.annotate({ [SKIP_RECONCILE]: 'true' });
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Pending/ReconcileSkipped');
    expect(app.hardRefreshes).toBe(0);
    await app.annotate({ [SKIP_RECONCILE]: null });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  });
}

function neverCases(test: ArgoTest) {
  test('ships a commit that was not deployed', async ({ deploy }) => {
    const app = await deploy({ syncPolicy: {}, annotations: ALWAYS });
    app.repository.commit();
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/RevisionNotDeployed');
  });

  test('ships a commit after the one that it was Synced at', async ({ deploy }) => {
    const app = await deploy({ syncPolicy: {}, annotations: ALWAYS });
    await app.passUnrelatedCommit();
    app.repository.commit();
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/RevisionNotDeployed');
  });

  for (const seen of [true, false]) {
    test(`waits for an auto-sync that manifest-generate-paths rules out (commit seen: ${seen})`, async ({
      deploy,
    }) => {
      const app = await deploy({ annotations: { [GENERATE_PATHS]: '.' } });
      if (seen) await app.passUnrelatedCommit();
      else app.repository.commit();
      await app.set({ value: 'new' });
      await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    });
  }

  test('ships an edit of the source that was not deployed', async ({ deploy }) => {
    const app = await deploy({ syncPolicy: {}, annotations: ALWAYS });
    const env = [...app.manifest.spec.source.plugin.env, { name: 'UNRELEASED', value: 'true' }];
    await app.patch({ spec: { source: { plugin: { env } } } });
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/RevisionNotDeployed');
  });

  test('prunes, even if auto-sync would', async ({ argo, deploy }) => {
    const app = await deploy({ syncPolicy: { automated: { prune: true } }, values: { extra: true } });
    await app.set({ value: 'new' });
    await app.recordIn('Blocked/PruneNeeded');
    expect(await app.value()).toBe('new');
    const extra = await app.deployed('-extra');
    expect(extra.metadata.deletionTimestamp).toBeUndefined();
    await argo.cluster.api.delete(extra);
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  });
}

function windowCases(test: ArgoTest) {
  for (const selfHeal of [false, true]) {
    test(`automated, selfHeal ${selfHeal}: syncs when the window opens`, async ({ argo, deploy }) => {
      const project = await createProject(argo);
      const app = await deploy({ project: project.name, syncPolicy: { automated: { selfHeal } } });
      await project.close(app);
      await app.refresh('normal');
      await app.set({ value: 'new' });
      await app.expectLeftAlone('Resyncing/SyncWindow');
      await app.refresh('normal');
      await app.expectLeftAlone('Resyncing/SyncWindow');
      await project.open();
      await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    });
  }

  test('automated: an open window delays nothing', async ({ argo, deploy }) => {
    const project = await createProject(argo);
    const app = await deploy({ project: project.name });
    await project.limitToOpenWindow(app);
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  });

  test('manual with argocd-sync: always: no sync', async ({ argo, deploy }) => {
    const project = await createProject(argo);
    const app = await deploy({ project: project.name, syncPolicy: {}, annotations: ALWAYS });
    await project.close(app);
    await app.set({ value: 'new' });
    expect(await app.expectLeftAlone('Blocked/SyncWindow')).toContain(project.name);
  });

  test('no hand-over to an auto-sync that would prune', async ({ argo, deploy }) => {
    const project = await createProject(argo);
    const syncPolicy = { automated: { prune: true } };
    const app = await deploy({ project: project.name, syncPolicy, values: { extra: true } });
    await project.close(app);
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/PruneNeeded');
    expect((await app.get()).status.operationState.phase).toBe('Succeeded');
  });
}

export function guardCases(test: ArgoTest) {
  describe.concurrent('leaves alone', () => consentCases(test));
  describe.concurrent('never', () => neverCases(test));
  describe.concurrent('parks nothing behind a sync window', () => windowCases(test));
}
