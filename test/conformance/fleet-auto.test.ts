// Strategy auto, the guards of strategy owner, and readiness.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { ref } from '../support/cluster/api.ts';
import { kubeconfigOf } from '../support/cluster/cluster.ts';
import { secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { eventOn, recordIn } from '../support/scenes/records.ts';
import { App } from './support/app.ts';
import { chartFiles, startChartRepository } from './support/chart-repository.ts';
import { agentPass, createWorkspace } from './support/fleet-workspace.ts';
import { FLEET_FILES, fleetObject, registerCluster, startFleetControllers } from './support/fleet.ts';
import { startGitRemote } from './support/git-remote.ts';
import { startToolCluster } from './support/tool-cluster.ts';
import { describeUpstream } from './support/upstream.ts';

const HOLD = 'gitops-resync.io/hold';
const CHOOSE_AUTO = { 'gitops-resync.io/fleet-strategy': 'auto' };

describeUpstream('Fleet', FLEET_FILES, () => {
  let cluster, api, git, charts;

  beforeAll(async () => {
    cluster = await startToolCluster(FLEET_FILES);
    api = cluster.api;
    [git, charts] = await Promise.all([
      startGitRemote(),
      startChartRepository(),
      startFleetControllers(cluster, 'auto'),
    ]);
  });
  afterAll(() => Promise.all([git?.stop(), charts?.stop()]));

  const bumps = async (object) => (await api.get(object)).spec.forceSyncGeneration ?? 0;

  async function begin(workspace, app, strategy, ...flags) {
    const trial = workspace.trial(app);
    await trial.showStale();
    await trial.install(cluster, workspace.scope(`--fleet-strategy=${strategy}`, ...flags));
    return trial;
  }

  /** A GitRepo with two Bundles. If `shared`, both read the Secret of the first. */
  async function pair(strategy, shared) {
    const workspace = await createWorkspace(cluster);
    const [app, sibling] = await Promise.all([workspace.app(), workspace.app('sibling')]);
    if (shared) Object.assign(sibling, { source: app.source });
    const { gitRepo } = await workspace.gitRepo(git, [app, sibling]);
    await sibling.deployed('first');
    const trial = await begin(workspace, app, strategy);
    const owner = workspace.deployment(sibling.name);
    await recordIn(api, owner, shared ? 'Blocked/Stale' : 'Current');
    const siblingState = async () => (await agentPass(api, owner), sibling.state());
    return { app, sibling, owner, gitRepo, trial, siblingState, before: await siblingState() };
  }

  /** No kubelet runs here, so that a case decides when the pods are ready. */
  async function startPods(app, owner) {
    const { metadata } = await eventually(() => api.get(ref(DEPLOYMENT, app.namespace, app.name)));
    const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    const conditions = [
      { type: 'Available', status: 'True' },
      { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
    ];
    await api.patchStatus(ref(DEPLOYMENT, app.namespace, app.name), {
      ...counts,
      conditions,
      observedGeneration: metadata.generation,
    });
    await eventually(async () => (await api.get(owner)).status.ready === true);
  }

  describe('strategy auto', () => {
    it('raises the number for Bundles that share a Secret, and leaves a held one alone', async () => {
      const { owner, gitRepo, trial, siblingState, before } = await pair('auto', true);
      await trial.rotate('second');
      await recordIn(api, owner, 'Current/Deployed');
      expect([await bumps(gitRepo), await siblingState()]).toEqual([
        1,
        { value: 'second', revision: before.revision + 1 },
      ]);
      expect((await eventOn(api, gitRepo, 'Triggered')).message).toContain('app-values');

      await api.annotate(owner, { [HOLD]: 'true' });
      await trial.rotate('third');
      await recordIn(api, owner, 'Pending/Held');
      expect([await bumps(gitRepo), await siblingState()]).toEqual([
        1,
        { value: 'second', revision: before.revision + 1 },
      ]);
    });

    it('ships no commit of a GitRepo that is not polled', async () => {
      const workspace = await createWorkspace(cluster);
      const app = await workspace.app();
      const { gitRepo, remote } = await workspace.gitRepo(git, [app], {}, { disablePolling: true });
      const trial = await begin(workspace, app, 'auto');
      remote.commit({ 'app/values.yaml': 'label: unreleased' });
      await trial.rotate('second');
      expect([await bumps(gitRepo), (await api.get(app.output)).metadata.labels.echo]).toEqual([0, 'valid']);

      // The warning is true.
      await api.annotate(gitRepo, { 'gitops-resync.io/fleet-strategy': 'owner' });
      await trial.rotate('third');
      expect((await eventOn(api, gitRepo, 'Triggered')).message).toContain('any commit');
      expect((await api.get(app.output)).metadata.labels.echo).toBe('unreleased');
    });

    it('redeploys a HelmOp whose chart version is a range by itself', async () => {
      const workspace = await createWorkspace(cluster);
      const app = await workspace.app();
      const helmOp = await workspace.helmOp(app, { ...charts, version: '1.x' });
      await (await begin(workspace, app, 'auto')).rotate('second');
      expect(await bumps(helmOp)).toBe(0);
    });

    it('takes one cluster after the other, as the rolloutStrategy says', async () => {
      const workspace = await createWorkspace(cluster);
      const { agent, namespace } = await registerCluster(cluster, cluster, {
        ...{ workspace: workspace.name, name: 'canary' },
        spec: { kubeConfigSecret: 'canary' },
      });
      onTestFinished(() => agent.stop());
      const value = JSON.stringify(kubeconfigOf(await cluster.createUser()));
      await api.create(secret(workspace.name, 'canary', { value }));
      const apps = [new App(api, await cluster.namespace('apps')), await workspace.app()];
      const setAll = async (value) => {
        for (const app of apps) await app.set(value, { workload: true });
      };
      await setAll('first');
      // A target's own number keeps it from raising.
      const targets = ['canary', 'local'].map((clusterName, n) => ({
        clusterName,
        defaultNamespace: apps[n].namespace,
        forceSyncGeneration: 3,
      }));
      const bundle = await workspace.bundle(apps[1], { targets });
      const owners = [fleetObject('BundleDeployment', namespace, 'app'), workspace.deployment('app')];
      for (const [n, app] of apps.entries()) {
        await app.deployed('first');
        await startPods(app, owners[n]);
      }
      const partitions = [
        { name: 'canary', clusterName: 'canary', maxUnavailable: 0 },
        { name: 'rest', clusterName: 'local' },
      ];
      await api.patch(bundle, { spec: { rolloutStrategy: { partitions } } });
      const scope = workspace.scope('--fleet-strategy=auto', '--fleet-downstream', '--debounce=1s');
      const trial = workspace.trial(apps[1]);
      await trial.install(cluster, { ...scope, namespaces: [...scope.namespaces, namespace] });
      await recordIn(api, owners[0], 'Current');

      await setAll('second');
      await recordIn(api, owners[0], 'Resyncing/NotReady');
      await trial.reaches('Pending/RolloutLimit');
      await trial.settle();
      expect(await Promise.all(apps.map((app) => app.value()))).toEqual(['second', 'first']);
      await startPods(apps[0], owners[0]);
      await apps[1].deployed('second');
    });
  });

  describe('strategy owner', () => {
    it('does not break a sibling whose source is missing, nor redeploy a held one', async () => {
      const { app, sibling, owner, gitRepo, trial, siblingState, before } = await pair('owner', false);
      await api.delete(sibling.source);
      await app.set('second');
      await trial.reaches('Blocked/SiblingSourceMissing');
      await api.annotate(owner, { [HOLD]: 'true' });
      await trial.reaches('Blocked/SiblingHeld');

      await trial.deliver('second', { cause: () => api.annotate(gitRepo, CHOOSE_AUTO) });
      expect([await bumps(gitRepo), await siblingState()]).toEqual([0, before]);
    });

    it('leaves the number of a GitRepo that Fleet deploys, whose parent can then still be upgraded', async () => {
      const workspace = await createWorkspace(cluster);
      const app = await workspace.app();
      const valuesFrom = [{ secretKeyRef: { name: app.source.metadata.name } }];
      const options = {
        name: 'app',
        defaultNamespace: app.namespace,
        helm: { releaseName: 'app', valuesFrom },
      };
      const remote = git.create(workspace.name, {
        ...chartFiles('app'),
        'app/fleet.yaml': stringify(options),
      });
      const targets = [{ clusterName: 'local' }];
      const gitRepo = fleetObject('GitRepo', workspace.name, 'child');
      const spec = {
        repo: remote.url,
        branch: remote.branch,
        paths: ['app'],
        targets,
        forceSyncGeneration: 1,
      };
      const resources = (labels) => [
        {
          name: 'child.yaml',
          content: stringify({ ...gitRepo, metadata: { ...gitRepo.metadata, labels }, spec }),
        },
      ];
      const parent = await api.create({
        ...fleetObject('Bundle', workspace.name, 'parent'),
        spec: { defaultNamespace: workspace.name, targets, resources: resources({ round: 'one' }) },
      });
      const trial = await begin(workspace, app, 'owner');
      await app.set('second');
      await trial.reaches('Blocked/NumberManaged');

      await trial.deliver('second', { cause: () => api.annotate(workspace.deployment('app'), CHOOSE_AUTO) });
      await api.patch(parent, { spec: { resources: resources({ round: 'two' }) } });
      await eventually(async () => (await api.get(gitRepo)).metadata.labels.round === 'two');
      expect(await bumps(gitRepo)).toBe(1);
    });

    it('gives up on a number that is put back before the Job ends', async () => {
      const workspace = await createWorkspace(cluster);
      const app = await workspace.app();
      const { gitRepo } = await workspace.gitRepo(git, [app]);
      const trial = await begin(workspace, app, 'owner');
      workspace.jobs.hold();
      await app.set('second');
      await eventually(() => workspace.jobs.outcomes().includes('running'));
      await api.patch(gitRepo, { spec: { forceSyncGeneration: null } });
      await trial.reaches('Failed/Reverted');

      await trial.deliver('second', { cause: () => api.annotate(workspace.deployment('app'), CHOOSE_AUTO) });
      expect(trial.controller.writes({ resource: 'gitrepos' })).toHaveLength(1);
    });
  });

  it.each(['owner', 'deployment'])(
    'strategy %s says Deployed only once the new pods are ready',
    async (strategy) => {
      const workspace = await createWorkspace(cluster);
      const app = await workspace.app();
      await app.set('first', { workload: true });
      await workspace.bundle(app);
      const owner = workspace.deployment(app.name);
      await startPods(app, owner);
      const trial = workspace.trial(app);
      await trial.install(cluster, workspace.scope(`--fleet-strategy=${strategy}`, '--confirm-timeout=8s'));

      await app.set('second', { workload: true });
      await trial.reaches('Resyncing/NotReady');
      await trial.reaches('Failed/ConfirmTimeout');
      expect(trial.states()).not.toContain('Current/Deployed');
      await startPods(app, owner);
      expect((await trial.reaches('Current/Deployed')).message).toContain('it is ready');
    },
  );
});
