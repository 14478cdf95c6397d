// One case's share of a running Fleet: a workspace, a Cluster with its agent, and a namespace to deploy to.
import { expect, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import type { Manifest } from '../../support/cluster/api.ts';
import type { Cluster } from '../../support/cluster/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { RealNode } from '../../support/node/node.ts';
import { App } from './app.ts';
import { chartFiles } from './chart-repository.ts';
import { fleetObject, registerCluster } from './fleet.ts';
import { startJobRunner } from './job-runner.ts';
import { Trial } from './trial.ts';

/** The Bundle options that deploy `app` with the values of its Secret. */
export function optionsFor(app: App, helm = {}) {
  const valuesFrom = [{ secretKeyRef: { name: app.source.metadata.name } }];
  return { defaultNamespace: app.namespace, helm: { releaseName: app.name, valuesFrom, ...helm } };
}

/** It lasts until the end of the test. `target` is the cluster to deploy to, and `spec` that of its Cluster. */
export async function createWorkspace(
  place: Cluster | RealNode,
  options: { target?: Cluster; spec?: object } = {},
) {
  const management = place instanceof RealNode ? place.cluster : place;
  const { target = management, spec = {} } = options;
  const { api } = management;
  const workspace = await management.namespace('workspace');
  const clusterName = target === management ? 'local' : 'downstream';
  const { agent, namespace } = await registerCluster(management, target, {
    workspace,
    name: clusterName,
    spec,
  });
  const jobs = place instanceof RealNode ? undefined : await startJobRunner(management, workspace);
  onTestFinished(async () => {
    jobs?.stop();
    await agent.stop();
  });
  const apps = await target.namespace('apps');
  const targets = [{ clusterName }];
  const create = (kind, name, spec) =>
    api.create({ ...fleetObject(kind, workspace, name), spec: { targets, ...spec } });
  const deployment = (bundle: string) => fleetObject('BundleDeployment', namespace, bundle);

  return {
    name: workspace,
    clusterName,
    clusterNamespace: namespace,
    agent,
    jobs,
    deployment,

    /** The options of a gitops-resync that sees this workspace alone. */
    scope: (...flags: string[]) => ({
      namespaces: [workspace, namespace, apps],
      flags: [`--fleet-local-cluster=${workspace}/local`, ...flags],
    }),

    /** An app whose Secret holds the value `first`. */
    async app(name?: string) {
      const app = new App(target.api, apps, name);
      await app.set('first');
      return app;
    },

    /** A standalone Bundle that has the app's name. */
    bundle(app: App, more = {}) {
      const resources = Object.entries(chartFiles('.')).map(([name, content]) => ({ name, content }));
      return create('Bundle', app.name, { ...optionsFor(app), resources, ...more });
    },

    /** A HelmOp that has the app's name. */
    helmOp(app: App, { url, chart, version }) {
      return create('HelmOp', app.name, optionsFor(app, { repo: url, chart, version }));
    },

    /** A GitRepo with one Bundle for each app, named after it. `more` goes into each fleet.yaml. */
    async gitRepo(git, apps: App[], more = {}, spec = {}) {
      const files = apps.map((app) => ({
        ...chartFiles(app.name),
        [`${app.name}/fleet.yaml`]: stringify({ name: app.name, ...optionsFor(app), ...more }),
      }));
      const remote = git.create(workspace, Object.assign({}, ...files));
      const paths = apps.map((app) => app.name);
      const gitRepo = await create('GitRepo', 'repo', {
        repo: remote.url,
        branch: remote.branch,
        paths,
        ...spec,
      });
      return { gitRepo, remote };
    },

    trial(app: App, more = {}) {
      const owner = deployment(app.name);
      return new Trial({ app, owner, settle: () => agentPass(api, owner), ...more });
    },
  };
}

/**
 * Has the agent reconcile a deployed BundleDeployment from start to end, for a case that must show that the agent
 * then deploys nothing. A change of `status.syncGeneration` starts it, and its last step puts the right number back.
 */
export async function agentPass(api, deployment: Manifest) {
  const { status } = await eventually(async () => {
    const found = await api.get(deployment);
    expect(found.status.appliedDeploymentID).toBe(found.spec.deploymentID);
    expect(found.status.syncGeneration).toBe(found.spec.options.forceSyncGeneration ?? 0);
    return found;
  });
  await api.patchStatus(deployment, { syncGeneration: 1_000_000 });
  await eventually(async () => (await api.get(deployment)).status.syncGeneration === status.syncGeneration);
}
