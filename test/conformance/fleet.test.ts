import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { App } from './support/app.ts';
import { startChartRepository } from './support/chart-repository.ts';
import { createWorkspace, optionsFor } from './support/fleet-workspace.ts';
import { FLEET_FILES, startFleetControllers, watchesCopies } from './support/fleet.ts';
import { startGitRemote } from './support/git-remote.ts';
import { startToolCluster } from './support/tool-cluster.ts';
import { describeUpstream } from './support/upstream.ts';

describeUpstream('Fleet', FLEET_FILES, () => {
  let cluster, api, git, charts;

  beforeAll(async () => {
    cluster = await startToolCluster(FLEET_FILES);
    api = cluster.api;
    [git, charts] = await Promise.all([
      startGitRemote(),
      startChartRepository(),
      startFleetControllers(cluster, 'fleet'),
    ]);
  });
  afterAll(() => Promise.all([git?.stop(), charts?.stop()]));

  const bumps = async (object) => (await api.get(object)).spec.forceSyncGeneration ?? 0;

  /** Deploys an app through `create`, shows that Fleet alone misses a change, and installs gitops-resync. */
  async function begin(create, strategy = 'owner') {
    const workspace = await createWorkspace(cluster);
    const app = await workspace.app();
    const created = await create(workspace, app);
    const trial = workspace.trial(app);
    await trial.showStale();
    await trial.install(cluster, workspace.scope(`--fleet-strategy=${strategy}`));
    return { workspace, app, created, trial };
  }

  const throughGitRepo = (workspace, app) => workspace.gitRepo(git, [app]);
  const throughBundle = (workspace, app) => workspace.bundle(app);

  describe.each(['owner', 'deployment'])('strategy %s', (strategy) => {
    const bumpsEach = strategy === 'owner' ? 1 : 0;

    it("deploys to a GitRepo's Bundle, and to its sibling only if it bumps", async () => {
      const workspace = await createWorkspace(cluster);
      const [app, sibling] = await Promise.all([workspace.app(), workspace.app('sibling')]);
      const { gitRepo } = await workspace.gitRepo(git, [app, sibling]);
      const trial = workspace.trial(app);
      await trial.showStale();
      await sibling.deployed('first');
      const before = await sibling.revision();
      await trial.install(cluster, workspace.scope(`--fleet-strategy=${strategy}`));

      await trial.rotate('second');
      await trial.rotate('third');

      expect(await bumps(gitRepo)).toBe(2 * bumpsEach);
      expect(workspace.jobs.outcomes()).toEqual(Array(1 + 2 * bumpsEach).fill('succeeded'));
      await eventually(async () => expect(await sibling.revision()).toBe(before + 2 * bumpsEach));
    });

    it('deploys to a HelmOp with a pinned chart', async () => {
      const { trial, created } = await begin((workspace, app) => workspace.helmOp(app, charts), strategy);
      await trial.rotate('second');
      expect(await bumps(created)).toBe(bumpsEach);
    });

    it('deploys to a standalone Bundle, by one revision each time', async () => {
      const { trial, created } = await begin(throughBundle, strategy);
      for (let round = 1; round <= 4; round++) await trial.rotate(`round-${round}`);
      expect(await bumps(created)).toBe(4 * bumpsEach);
    });

    it('leaves drift correction restoring the new value', async () => {
      const correctDrift = { enabled: true };
      const { app, trial } = await begin(
        (workspace, app) => workspace.bundle(app, { correctDrift }),
        strategy,
      );
      await trial.rotate('second');
      const revision = await app.revision();

      await api.patch(app.output, { data: { value: 'edited' } });
      await eventually(async () =>
        expect(await app.state()).toEqual({ value: 'second', revision: revision + 1 }),
      );
    });

    it('holds a change while the Bundle is paused, and deploys it on resume', async () => {
      const { workspace, app, created, trial } = await begin(throughBundle, strategy);
      const before = await app.state();
      await api.patch(created, { spec: { paused: true } });
      await eventually(async () => (await api.get(workspace.deployment(app.name))).spec.paused === true);

      await app.set('second');
      await trial.reaches('Pending/Paused');
      expect(await app.state()).toEqual(before);
      await trial.rotate('second', { cause: () => api.patch(created, { spec: { paused: false } }) });
    });

    it('reports values that Fleet keeps retrying, and then their correction', async () => {
      const { workspace, app, trial } = await begin(throughBundle, strategy);
      await app.set('hunter2', { broken: true });
      const status = await trial.reaches('Failed/DeployFailed');
      expect(JSON.stringify(status)).not.toContain('hunter2');
      expect(await app.value()).toBe('first');
      // By then it backs off for seconds. A retry that coincides with the trigger costs a second revision.
      await eventually(() => workspace.agent.log().split('Reconciler error').length > 11, {
        timeout: 120_000,
      });

      await trial.deliver('corrected');
    });

    it('reports values that Fleet gives up on, and deploys their correction', async () => {
      const { app, trial } = await begin(throughBundle, strategy);
      await app.set('hunter2', { hopeless: true });
      await trial.reaches('Failed/InstallFailed');
      expect(await app.value()).toBe('first');

      await trial.deliver('corrected');
    });

    it('installs a Bundle whose first values Fleet gave up on, once they are corrected', async () => {
      const workspace = await createWorkspace(cluster);
      const app = await workspace.app();
      await app.set('first', { hopeless: true });
      await workspace.bundle(app);
      await eventually(async () => {
        const { status } = await api.get(workspace.deployment(app.name));
        expect(status.conditions).toContainEqual(
          expect.objectContaining({ type: 'Installed', status: 'False' }),
        );
      });
      const trial = workspace.trial(app);
      await trial.install(cluster, workspace.scope(`--fleet-strategy=${strategy}`));

      await trial.rotate('corrected');
    });
  });

  it('holds a change while the GitRepo is paused, and deploys it on resume', async () => {
    const { workspace, app, created, trial } = await begin(throughGitRepo);
    await api.patch(created.gitRepo, { spec: { paused: true } });
    await eventually(async () => (await api.get(workspace.deployment(app.name))).spec.paused === true);

    await app.set('second');
    await trial.reaches('Pending/Paused');
    expect(await app.value()).toBe('first');
    await trial.rotate('second', { cause: () => api.patch(created.gitRepo, { spec: { paused: false } }) });
  });

  it("is blocked by a target's own number, and gets past it with strategy auto", async () => {
    const { app, created, trial } = await begin((workspace, app) =>
      workspace.bundle(app, { targets: [{ clusterName: 'local', forceSyncGeneration: 7 }] }),
    );
    await app.set('second');
    await trial.reaches('Blocked/TargetMasked');
    expect(await bumps(created)).toBe(0);

    // The record is right: a bump does nothing here.
    const bumped = await api.patch(created, { spec: { forceSyncGeneration: 1 } });
    await eventually(
      async () => (await api.get(created)).status.observedGeneration === bumped.metadata.generation,
    );
    await trial.settle();
    expect(await app.value()).toBe('first');

    const cause = () => api.annotate(created, { 'gitops-resync.io/fleet-strategy': 'auto' });
    await trial.deliver('second', { cause });
  });

  it('is blocked by a HelmOp whose chart version is a range', async () => {
    const { app, created, trial } = await begin((workspace, app) =>
      workspace.helmOp(app, { ...charts, version: '1.x' }),
    );
    await app.set('second');
    await trial.reaches('Blocked/ChartNotPinned');
    expect(await bumps(created)).toBe(0);
    expect(await app.value()).toBe('first');
  });

  it('reports a failed Job, and deploys the last value when git is back', async () => {
    const { workspace, app, created, trial } = await begin(throughGitRepo);
    created.remote.setReachable(false);
    await app.set('second');
    await trial.reaches('Failed/JobFailed');
    expect(workspace.jobs.outcomes()).toContain('failed');
    await app.set('third');
    expect(await app.value()).toBe('first');

    await trial.deliver('third', { cause: async () => created.remote.setReachable(true) });
  });

  it('lets a running Job finish', async () => {
    const { workspace, app, created, trial } = await begin(throughGitRepo);
    const release = workspace.jobs.hold();
    created.remote.commit({ 'README.md': 'Part of no Bundle.' });
    await eventually(() => workspace.jobs.outcomes().includes('running'));

    await app.set('second');
    await trial.reaches('Pending/JobRunning');
    expect(await bumps(created.gitRepo)).toBe(0);
    await trial.rotate('second', { cause: async () => release() });
    expect(workspace.jobs.outcomes()).not.toContain('deleted');
  });

  it.runIf(watchesCopies())(
    'leaves a Secret in downstreamResources to Fleet, and still follows the others',
    async () => {
      const workspace = await createWorkspace(cluster);
      const app = await workspace.app();
      const original = new App(api, workspace.name, 'copied');
      await original.set('overridden', { label: 'one' });
      const { name } = original.source.metadata;
      const valuesFrom = [
        { secretKeyRef: { name, namespace: workspace.name } },
        ...optionsFor(app).helm.valuesFrom,
      ];
      const downstreamResources = [{ kind: 'Secret', name }];
      const bundle = await workspace.bundle(app, { ...optionsFor(app, { valuesFrom }), downstreamResources });
      const trial = workspace.trial(app);
      await trial.showStale();
      await trial.install(cluster, workspace.scope('--fleet-strategy=owner'));
      await trial.rotate('second');
      const [before, states] = [await app.revision(), trial.states()];

      await original.set('overridden', { label: 'two' });
      await eventually(async () => (await api.get(app.output)).metadata.labels.echo === 'two');
      await trial.settle();
      expect(await app.revision()).toBe(before + 1);
      expect(trial.states()).toEqual(states);
      expect(await bumps(bundle)).toBe(1);
    },
  );
});
