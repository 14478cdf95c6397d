import { afterAll, beforeAll, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { ref } from '../support/cluster/api.ts';
import { dataOf } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { SECRETS_FILES, startExternalSecrets } from './support/external-secrets.ts';
import { createWorkspace } from './support/fleet-workspace.ts';
import { FLEET_FILES, startFleetControllers } from './support/fleet.ts';
import { FLUX_FILES, startFlux } from './support/flux.ts';
import { startGitRemote } from './support/git-remote.ts';
import { startToolCluster } from './support/tool-cluster.ts';
import { describeUpstream } from './support/upstream.ts';

const apiVersion = 'external-secrets.io/v1';

async function startClusterWithExternalSecrets(suite, toolFiles) {
  const cluster = await startToolCluster([...SECRETS_FILES, ...toolFiles]);
  await startExternalSecrets(cluster, suite);
  return cluster;
}

/** Hands the app's Secret over to External Secrets. Gives the way to change the value at the provider. */
async function provide({ api, namespace, source }) {
  const store = ref({ apiVersion, kind: 'SecretStore' }, namespace, 'provider');
  const externalSecret = ref({ apiVersion, kind: 'ExternalSecret' }, namespace, source.metadata.name);
  await api.delete(source);
  await api.create({
    ...externalSecret,
    spec: {
      refreshInterval: '1s',
      secretStoreRef: { kind: 'SecretStore', name: 'provider' },
      data: [{ secretKey: 'values.yaml', remoteRef: { key: 'values' } }],
    },
  });

  async function change(value) {
    const text = stringify({ value });
    await api.apply({ ...store, spec: { provider: { fake: { data: [{ key: 'values', value: text }] } } } });
    await eventually(async () => expect(dataOf(await api.get(source))).toEqual({ 'values.yaml': text }));
  }

  /** Waits out two refreshes that find nothing new. */
  async function refreshed() {
    const times = new Set();
    await eventually(async () => times.add((await api.get(externalSecret)).status.refreshTime).size > 2);
  }

  await change('first');
  return { change, refreshed };
}

async function expectRotations(trial, provider) {
  await trial.rotate('second');
  const seen = trial.states().length;
  await provider.refreshed();
  expect(trial.states().slice(seen)).toEqual([]);
  await trial.rotate('third');
}

describeUpstream('External Secrets through Fleet', [...SECRETS_FILES, ...FLEET_FILES], () => {
  let cluster, git;

  beforeAll(async () => {
    cluster = await startClusterWithExternalSecrets('secrets-fleet', FLEET_FILES);
    [git] = await Promise.all([startGitRemote(), startFleetControllers(cluster, 'secrets')]);
  });
  afterAll(() => git?.stop());

  it("deploys a provider's change through a GitRepo, with no annotation on anything", async () => {
    const workspace = await createWorkspace(cluster);
    const app = await workspace.app();
    const provider = await provide(app);
    await workspace.gitRepo(git, [app]);
    const trial = workspace.trial(app, { change: provider.change });
    await trial.showStale();
    await trial.install(cluster, { ...workspace.scope(), quick: false });

    await expectRotations(trial, provider);
  });
});

describeUpstream('External Secrets through Flux', [...SECRETS_FILES, ...FLUX_FILES], () => {
  let cluster, flux;

  beforeAll(async () => {
    cluster = await startClusterWithExternalSecrets('secrets-flux', FLUX_FILES);
    flux = await startFlux(cluster, 'secrets');
  });
  afterAll(() => flux?.stop());

  it("deploys a provider's change through a HelmRelease, with no annotation on anything", async () => {
    const app = await flux.app();
    const provider = await provide(app);
    const trial = flux.trial(app, await cluster.api.create(flux.helmRelease(app)), {
      change: provider.change,
    });
    await trial.showStale();
    await trial.install(cluster, { namespaces: [app.namespace], quick: false });

    await expectRotations(trial, provider);
  });
});
