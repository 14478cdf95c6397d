// Policies on the real Fleet and Flux, with real pods.
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import { kubeconfigOf } from '../support/cluster/cluster.ts';
import { NAMESPACE, secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import type { RealNode } from '../support/node/node.ts';
import { startController } from '../support/program/controller.ts';
import { recordIn } from '../support/scenes/records.ts';
import { App } from './support/app.ts';
import { agentPass, createWorkspace, optionsFor } from './support/fleet-workspace.ts';
import { FLEET_FILES, fleetObject, registerCluster, startFleetControllers } from './support/fleet.ts';
import { FLUX_FILES, startFlux } from './support/flux.ts';
import { startGitRemote } from './support/git-remote.ts';
import { startToolNode } from './support/tool-cluster.ts';
import { describeOnNode } from './support/upstream.ts';

const CANARY = { matchLabels: { tier: 'canary' } };
const policyOf = (...waves: object[]) => ['--policies', JSON.stringify([{ name: 'prod', waves }])];
/** Has the chart add a Deployment whose pods restart with each new value. */
const WITH_PODS = { values: { consumer: 'checksum' } };
const valuesOf = (apps: App[]) => Promise.all(apps.map((app) => app.value()));

/** Waits until the app's only pod holds the value. */
function running(node: RealNode, { namespace, name }: App, value: string) {
  const web = ref(DEPLOYMENT, namespace, `${name}-web`);
  return eventually(async () => expect(await node.env(web, 'VALUE')).toEqual([value]));
}

async function install(cluster, options, owners) {
  const controller = await startController(cluster, options);
  onTestFinished(() => controller.kill());
  for (const owner of owners) await recordIn(cluster.api, owner, 'Current');
}

/** By the server's own order of writes, so the apps must share one. */
async function expectDeployedInOrder(node: RealNode, apps: App[], value: string) {
  for (const app of apps) await running(node, app, value);
  const outputs = await Promise.all(apps.map(({ api, output }) => api.get(output)));
  const versions = outputs.map(({ metadata }) => Number(metadata.resourceVersion));
  expect(versions).toEqual(versions.toSorted((a, b) => a - b));
}

describeOnNode('A rollout on Fleet', FLEET_FILES, () => {
  let node: RealNode, canaryNode: RealNode, management, downstream, git;

  beforeAll(async () => {
    [node, canaryNode] = await Promise.all([startToolNode(FLEET_FILES), startToolNode([])]);
    [management, downstream] = [node.cluster, canaryNode.cluster];
    git = await startGitRemote(node.address);
    await startFleetControllers(management, 'rollouts');
  });
  afterAll(() => git?.stop());

  it('stops a bad value at the canary cluster, and takes its correction to both, in order', async () => {
    const { api } = management;
    const workspace = await createWorkspace(node);
    const spec = { kubeConfigSecret: 'canary' };
    const { agent, namespace } = await registerCluster(management, downstream, {
      workspace: workspace.name,
      name: 'canary',
      spec,
    });
    onTestFinished(() => agent.stop());
    await api.patch(fleetObject('Cluster', workspace.name, 'canary'), {
      metadata: { labels: CANARY.matchLabels },
    });
    await api.create(
      secret(workspace.name, 'canary', {
        value: JSON.stringify(kubeconfigOf(await downstream.createUser())),
      }),
    );
    const production = await workspace.app();
    await downstream.api.create(ref(NAMESPACE, undefined, production.namespace));
    const canary = new App(downstream.api, production.namespace);
    await canary.set('first');
    const targets = [{ clusterName: 'canary' }, { clusterName: 'local' }];
    const { gitRepo } = await workspace.gitRepo(git, [production], optionsFor(production, WITH_PODS), {
      targets,
    });
    const owners = [fleetObject('BundleDeployment', namespace, 'app'), workspace.deployment('app')];
    await running(canaryNode, canary, 'first');
    await running(node, production, 'first');
    for (const owner of owners) await eventually(async () => (await api.get(owner)).status.ready === true);
    const scope = workspace.scope('--fleet-downstream', ...policyOf({ clusterSelector: CANARY, soak: '2s' }));
    await install(management, { ...scope, namespaces: [...scope.namespaces, namespace] }, owners);

    // Production's copy comes first, both times.
    await production.set('bad', { broken: true });
    await recordIn(api, owners[1], 'Pending/AwaitingWave');
    await canary.set('bad', { broken: true });
    await recordIn(api, owners[0], 'Failed');
    await recordIn(api, owners[1], 'Blocked/RolloutHalted');
    await agentPass(api, owners[1]);
    expect(await production.state()).toEqual({ value: 'first', revision: 1 });
    await running(node, production, 'first');

    await production.set('second');
    await recordIn(api, owners[1], 'Pending/AwaitingWave');
    expect(await valuesOf([canary, production])).toEqual(['first', 'first']);
    await canary.set('second');
    await production.deployed('second');
    expect(await canaryNode.holding(canary.namespace, 'second')).toHaveLength(1);
    await running(node, production, 'second');
    await recordIn(api, owners[1], 'Current/Deployed');
    expect([await production.revision(), (await api.get(gitRepo)).spec.forceSyncGeneration ?? 0]).toEqual([
      2, 0,
    ]);
  });

  it('deploys a Bundle after the one that it depends on', async () => {
    const workspace = await createWorkspace(node);
    const [migrate, serve] = await Promise.all([workspace.app('migrate'), workspace.app('serve')]);
    Object.assign(serve, { source: migrate.source });
    await workspace.bundle(migrate, optionsFor(migrate, WITH_PODS));
    await workspace.bundle(serve, { ...optionsFor(serve, WITH_PODS), dependsOn: [{ name: 'migrate' }] });
    await running(node, serve, 'first');
    const owners = ['migrate', 'serve'].map(workspace.deployment);
    await install(management, workspace.scope(), owners);
    for (const value of ['second', 'third', 'fourth']) {
      await migrate.set(value);
      await expectDeployedInOrder(node, [migrate, serve], value);
      for (const owner of owners) await recordIn(management.api, owner, 'Current/Deployed');
    }
  });
});

describeOnNode('A rollout on Flux', FLUX_FILES, () => {
  let node: RealNode, cluster, api, flux;

  beforeAll(async () => {
    node = await startToolNode(FLUX_FILES);
    ({ cluster, api } = node);
    flux = await startFlux(cluster, 'rollouts');
  });
  afterAll(() => flux?.stop());

  /** HelmReleases that read one Secret, by name, each with its spec. One named `canary` is of that tier. */
  async function begin(specs: Record<string, object>, flags: string[] = []) {
    const { namespace, source } = await flux.app();
    const apps = Object.keys(specs).map((name) => Object.assign(new App(api, namespace, name), { source }));
    const owners = await Promise.all(
      apps.map((app) => {
        const manifest = flux.helmRelease(app, { ...WITH_PODS, ...specs[app.name] });
        return api.create({ ...manifest, metadata: { ...manifest.metadata, labels: { tier: app.name } } });
      }),
    );
    for (const app of apps) await running(node, app, 'first');
    for (const owner of owners) await flux.settle(owner);
    await install(cluster, { namespaces: [namespace], flags }, owners);
    return { apps, owners };
  }

  it('stops a bad value at the canary, and takes its correction to all, in order', async () => {
    const waves = [{ selector: CANARY, soak: '2s' }, { selector: { matchLabels: { tier: 'early' } } }];
    const { apps, owners } = await begin({ canary: {}, early: {}, late: {} }, policyOf(...waves));
    await apps[0].set('bad', { broken: true });
    await recordIn(api, owners[0], 'Failed');
    for (const [n, owner] of [...owners.entries()].slice(1)) {
      await recordIn(api, owner, 'Blocked/RolloutHalted');
      await flux.settle(owner);
      expect(await apps[n].state()).toEqual({ value: 'first', revision: 1 });
      expect((await api.get(owner)).status.lastHandledReconcileAt).toBeUndefined();
      await running(node, apps[n], 'first');
    }
    await apps[0].set('second');
    await expectDeployedInOrder(node, apps, 'second');
  });

  it("keeps an emptied Secret from deploying the chart's defaults", async () => {
    const { apps, owners } = await begin({ app: {} }, policyOf());
    await api.apply(secret(apps[0].namespace, apps[0].source.metadata.name, { 'values.yaml': '' }));
    await recordIn(api, owners[0], 'Blocked/ValuesEmptied');
    await flux.settle(owners[0]);
    expect(await valuesOf(apps)).toEqual(['first']);
    await running(node, apps[0], 'first');
  });

  it('deploys a HelmRelease after the one that it depends on, five times out of five', async () => {
    const { apps, owners } = await begin({ migrate: {}, serve: { dependsOn: [{ name: 'migrate' }] } });
    for (let round = 0; round < 5; round++) {
      await apps[0].set(`round-${round}`);
      await expectDeployedInOrder(node, apps, `round-${round}`);
      await recordIn(api, owners[1], 'Current/Deployed');
    }
  });
});
