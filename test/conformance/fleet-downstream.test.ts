import { afterAll, beforeAll, expect, it } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import { kubeconfigOf } from '../support/cluster/cluster.ts';
import { NAMESPACE, secret } from '../support/cluster/objects.ts';
import { recordIn } from '../support/scenes/records.ts';
import { App } from './support/app.ts';
import { createWorkspace } from './support/fleet-workspace.ts';
import { FLEET_FILES, startFleetControllers } from './support/fleet.ts';
import { startGitRemote } from './support/git-remote.ts';
import { startToolCluster } from './support/tool-cluster.ts';
import { describeUpstream } from './support/upstream.ts';

const READ = ['get', 'list', 'watch'];

describeUpstream('Fleet with a downstream cluster', FLEET_FILES, () => {
  let management, downstream, git;

  beforeAll(async () => {
    [management, downstream, git] = await Promise.all([
      startToolCluster(FLEET_FILES),
      startToolCluster([]),
      startGitRemote(),
    ]);
    await startFleetControllers(management, 'downstream');
  });
  afterAll(() => git?.stop());

  async function begin(spec = {}) {
    const workspace = await createWorkspace(management, { target: downstream, spec });
    const app = await workspace.app();
    const { gitRepo } = await workspace.gitRepo(git, [app]);
    const trial = workspace.trial(app);
    await trial.showStale();
    const bumps = async () => (await management.api.get(gitRepo)).spec.forceSyncGeneration ?? 0;
    return { workspace, app, trial, bumps };
  }

  it.each(['owner', 'deployment'])(
    'from the management cluster, strategy %s follows the downstream Secret and not its namesake',
    async (strategy) => {
      const { workspace, app, trial, bumps } = await begin({ kubeConfigSecret: 'kubeconfig' });
      const reader = await downstream.createUser([
        { rules: [{ apiGroups: [''], resources: ['secrets', 'configmaps'], verbs: READ }] },
      ]);
      await management.api.create(
        secret(workspace.name, 'kubeconfig', { value: JSON.stringify(kubeconfigOf(reader)) }),
      );
      await management.api.create(ref(NAMESPACE, undefined, app.namespace));
      const namesake = new App(management.api, app.namespace);
      await namesake.set('namesake');
      // Once a later change to this one is deployed, a change to the namesake has had its chance.
      const sentinel = await workspace.app('sentinel');
      await workspace.bundle(sentinel);
      await sentinel.deployed('first');
      await trial.install(management, workspace.scope('--fleet-downstream', `--fleet-strategy=${strategy}`));
      await recordIn(management.api, workspace.deployment(sentinel.name), 'Current');

      await trial.rotate('second');
      const seen = trial.states().length;
      await namesake.set('changed-namesake');
      await sentinel.set('later');
      await sentinel.deployed('later');
      expect(trial.states().slice(seen)).toEqual([]);
      await trial.rotate('third');

      expect(await bumps()).toBe(strategy === 'owner' ? 2 : 0);
    },
  );

  it('from the downstream cluster, deploys with a Role in one namespace of the management cluster', async () => {
    const { workspace, trial, bumps } = await begin();
    const apiGroups = ['fleet.cattle.io'];
    const rules = [
      { apiGroups, resources: ['bundledeployments'], verbs: READ },
      { apiGroups, resources: ['bundledeployments/status'], verbs: ['patch'] },
      {
        apiGroups: ['gitops-resync.io'],
        resources: ['resyncs'],
        verbs: [...READ, 'create', 'patch', 'delete'],
      },
      { apiGroups: [''], resources: ['events'], verbs: ['create'] },
    ];
    const user = await management.createUser([{ namespace: workspace.clusterNamespace, rules }]);
    const kubeconfig = management.kubeconfig(user, workspace.clusterNamespace);
    const flags = [`--fleet-management-kubeconfig=${kubeconfig}`];
    await trial.install(downstream, { flags }, management);

    await trial.rotate('second');
    await trial.rotate('third');

    expect(await bumps()).toBe(0);
    expect(management.requests({ user: user.name, code: 403 })).toEqual([]);
  });
});
