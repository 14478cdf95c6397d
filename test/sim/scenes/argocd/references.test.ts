import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { type Manifest, ref } from '../../../support/cluster/api.ts';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { configMap, secret } from '../../../support/cluster/objects.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { type Controller, startController } from '../../../support/program/controller.ts';
import { type AppOptions, deployApp, TestApp } from '../../../support/scenes/argocd-app.ts';
import { eventOn, recordIn, recordOf } from '../../../support/scenes/records.ts';
import { type ArgoStandIn, startArgo } from '../../../support/stand-ins/argocd/argocd.ts';
import { APPLICATION_SET } from '../../../support/stand-ins/argocd/objects.ts';

const UNDECLARED = { 'gitops-resync.io/sources': null };

let argo: ArgoStandIn;
let controller: Controller;
const apps: TestApp[] = [];

/** Exactly what the docs say that the adapter needs, and what the engine needs beside it. */
function leastPrivilege() {
  const read = ['get', 'list', 'watch'];
  const rules = [
    { apiGroups: ['argoproj.io'], resources: ['applications', 'applicationsets'], verbs: [...read, 'patch'] },
    { apiGroups: ['argoproj.io'], resources: ['appprojects'], verbs: read },
    { apiGroups: ['', 'gitops-resync.io'], resources: ['*'], verbs: ['*'] },
  ];
  return cluster.createUser([{ rules }]);
}

beforeAll(async () => {
  argo = await startArgo(cluster);
  const argocdPlugins = [
    { plugin: 'shared', sources: [`secret/${argo.namespace}/shared#values.yaml`] },
    { selector: { matchLabels: { team: 'blue' } }, sources: ['configmap/blue'] },
    { plugin: 'avp', avpBackend: 'kubernetessecret' },
  ];
  const config = cluster.writeFile('config', stringify({ argocdPlugins }));
  const flags = ['--config', config, '--no-fleet', '--no-flux'];
  controller = await startController(cluster, {
    namespaces: argo.namespaces,
    flags,
    user: await leastPrivilege(),
  });
});
afterAll(() => [...apps, argo].forEach((part) => part?.stop()));

async function deploy(options: AppOptions) {
  const app = await deployApp(argo, { annotations: UNDECLARED, ...options });
  apps.push(app);
  return app;
}

/** An Application that the stand-in deploys, whether or not it is tracked. */
async function create(options: AppOptions) {
  const app = new TestApp(argo, { annotations: UNDECLARED, ...options });
  apps.push(app);
  await app.prepare();
  await api.create(app.manifest);
  await app.idle('Synced');
  return app;
}

function withSource(change: (app: TestApp) => object): AppOptions {
  return { sourceFields: (source, app) => ({ source: { ...source, plugin: undefined, ...change(app) } }) };
}

const env = (values: Record<string, string>) =>
  Object.entries(values).map(([name, value]) => ({ name, value }));
const placeholder = (app: TestApp) => `password: <path:${argo.namespace}:${app.secretName}#values.yaml>`;

/** A change to a later Application has been delivered, so earlier events were handled. */
async function sentinel() {
  const app = await deploy({ annotations: {} });
  await app.set({ value: 'new' });
  await app.recordIn('Current/Deployed');
}

describe.concurrent('an Application follows', () => {
  const kinds: Record<string, (app: TestApp) => object> = {
    'a secret:// value file': (app) => ({
      helm: { valueFiles: ['values.yaml', `secret://${argo.namespace}/${app.secretName}`] },
    }),
    'a placeholder in env, with the backend on the Application': (app) => ({
      plugin: { env: env({ AVP_TYPE: 'kubernetessecret', HELM_VALUES: placeholder(app) }) },
    }),
    'a placeholder in a parameter, with the backend in the config file': (app) => ({
      plugin: { name: 'avp', parameters: [{ name: 'values', map: { inline: placeholder(app) } }] },
    }),
  };
  test.each(Object.keys(kinds))('%s', async (kind) => {
    const app = await deploy(withSource(kinds[kind]));
    await app.set({ value: 'new' });
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  });

  async function expectToFollow(source: (text: string) => Manifest, options: AppOptions) {
    await api.apply(source('value: old'));
    const repoURL = argo.repository(uniqueName('repository'), [source('')]).url;
    const sourceFields = (base: object, app: TestApp) => options.sourceFields!({ ...base, repoURL }, app);
    const app = await deploy({ ...options, sourceFields });
    await api.apply(source('value: new'));
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
  }

  test('a cm:// value file in the second of its sources', () =>
    expectToFollow((text) => configMap(argo.namespace, 'by-url', { 'values.yaml': text }), {
      sourceFields: (source) => {
        const helm = { valueFiles: [`cm://${argo.namespace}/by-url/values.yaml`] };
        return { sources: [source, { ...source, plugin: undefined, helm }] };
      },
    }));

  test('what the config file lists for its plugin, in another namespace too', () =>
    expectToFollow((text) => secret(argo.namespace, 'shared', { 'values.yaml': text }), {
      namespace: argo.tenant,
      ...withSource(() => ({ plugin: { name: 'shared' } })),
    }));

  test('what the config file lists for its labels', () =>
    expectToFollow((text) => configMap(argo.tenant, 'blue', { 'values.yaml': text }), {
      namespace: argo.tenant,
      labels: { team: 'blue' },
      ...withSource(() => ({ plugin: {} })),
    }));
});

describe.concurrent('is not tracked', () => {
  test('a placeholder for Vault, or for a backend that is not known', async () => {
    const HELM_VALUES = 'user: <path:kv/data/db#user>\npassword: <path:db#password>';
    const plugins = [
      { name: 'avp', env: env({ AVP_TYPE: 'vault', HELM_VALUES }) },
      { env: env({ HELM_VALUES }) },
    ];
    const created = await Promise.all(plugins.map((plugin) => create(withSource(() => ({ plugin })))));
    await sentinel();
    for (const { manifest, name } of created) {
      expect(await recordOf(api, manifest)).toBeUndefined();
      expect(controller.writes({ name })).toEqual([]);
    }
  });

  test("a tenant's value file or placeholder in another namespace, and a Warning says so", async () => {
    const app = await create({
      namespace: argo.tenant,
      ...withSource((self) => ({
        helm: { valueFiles: [`secret://${argo.namespace}/${self.secretName}`] },
        plugin: { name: 'avp', env: env({ HELM_VALUES: `token: hunter2\n${placeholder(self)}` }) },
      })),
    });
    const { message } = await eventOn(api, app.manifest, 'InvalidConfiguration');
    expect(message).toContain('--allow-cross-namespace');
    await sentinel();
    expect(controller.requests({ resource: 'secrets', name: app.secretName })).toEqual([]);
    expect(JSON.stringify([message, controller.logs])).not.toContain('hunter2');
  });
});

describe.concurrent('is not refreshed', () => {
  test('an Application with a source hydrator', async () => {
    const app = await deploy({ annotations: {} });
    const { repoURL } = app.manifest.spec.source;
    const drySource = { repoURL, path: 'chart', targetRevision: 'main' };
    await app.patch({
      spec: { sourceHydrator: { drySource, syncSource: { path: 'out', targetBranch: 'env' } } },
    });
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/Hydrated');
    expect(app.hardRefreshes).toBe(0);
  });

  test('an Application while a sync runs, but after it', async () => {
    const app = await deploy({ annotations: {} });
    const apply = argo.gates.hold(app.manifest, 'apply');
    await app.sync();
    await apply.reached();
    await app.set({ value: 'new' });
    await app.recordIn('Pending/SyncUnderWay');
    expect(app.hardRefreshes).toBe(0);
    apply.release();
    await app.expectDeployed('new', { hardRefreshes: 1, syncs: 2 });
  });

  test('an Application that was last synced from local files', async () => {
    const app = await deploy({ annotations: {} });
    await app.sync({ manifests: ['{}'] });
    await app.idle('Synced', 'Succeeded');
    await app.forget();
    await app.set({ value: 'new' });
    await app.expectLeftAlone('Blocked/LocalManifests');
    expect(app.hardRefreshes).toBe(0);
  });
});

test.concurrent(
  'an ApplicationSet follows the token of a generator nested two deep, and only that key',
  async () => {
    const source = (token: string, other: string) =>
      api.apply(secret(argo.tenant, 'forge', { token, other }));
    const pullRequest = {
      github: { owner: 'o', repo: 'r', tokenRef: { secretName: 'forge', key: 'token' } },
    };
    const list = { list: { elements: [] } };
    const merge = { mergeKeys: ['name'], generators: [list, { pullRequest }] };
    await source('a', 'a');
    const set = await api.create({
      ...ref(APPLICATION_SET, argo.tenant, 'nested'),
      spec: {
        generators: [{ matrix: { generators: [list, { merge }] } }],
        template: { metadata: {}, spec: { project: 'default', destination: {} } },
      },
    });
    await recordIn(api, set, 'Current/Baselined');
    await source('a', 'b');
    await sentinel();
    expect(controller.writes({ resource: 'applicationsets' })).toEqual([]);
    await source('b', 'b');
    await recordIn(api, set, 'Current/Applied');
    await eventually(() => expect(controller.writes({ resource: 'applicationsets' })).toHaveLength(1));
  },
);
