// The rights that the chart grants, as it renders them.
import { describe, expect, test } from 'vitest';
import { configOf, DEFINITION, ofKind, only, permissionsOf, render } from '../../support/chart/chart.ts';
import { lacks } from '../../support/cluster/binaries.ts';

const granted = async (values: object) => permissionsOf(ofKind(await render(values), 'Role', 'ClusterRole'));
const may = (verbs: string, ...kinds: string[]) =>
  kinds.flatMap((kind) => verbs.split(' ').map((verb) => `${verb} ${kind}`));

describe.skipIf(lacks('helm')).concurrent('the chart', () => {
  test('grants an install that allows strategy owner alone no write of the others', async () => {
    const values = { adapters: { fleet: { strategy: 'owner', allowOtherStrategy: false } } };
    expect(configOf(await render(values)).fleetStrategy).toBe('owner');
    expect((await granted(values)).join()).not.toContain('bundledeployments/status');
  });

  test('lets a policy read, and only read, workloads and the producers that are on', async () => {
    const [without, policies] = [await granted({}), [{ name: 'all' }]];
    const added = async (values) =>
      (await granted({ policies, ...values })).filter((it) => !without.includes(it));
    const all = await added({});
    expect(all.filter((it) => !/^(get|list|watch) /.test(it))).toEqual([]);
    for (const kind of ['deployments', 'externalsecrets', 'clustersecretstores'])
      expect(all.join()).toMatch(new RegExp(`watch [^,]*\\b${kind}`));
    expect((await added({ adapters: { externalSecrets: { enabled: false } } })).join()).not.toContain(
      'external',
    );
  });

  test('grants Flux alone exactly this', async () => {
    const owners = ['helmreleases.helm.toolkit.fluxcd.io', 'kustomizations.kustomize.toolkit.fluxcd.io'];
    expect(await granted({ adapters: only({ flux: {} }) })).toEqual(
      [
        ...may('get list watch', 'secrets', 'configmaps'),
        ...may('list watch', 'namespaces'),
        ...may('get list watch patch', ...owners),
        ...may('get list watch create patch delete', 'resyncs.gitops-resync.io'),
        ...may('get create patch', 'secrets/gitops-resync-key'),
        ...may('create', 'events', 'leases.coordination.k8s.io'),
        ...may('get update', 'leases.coordination.k8s.io/gitops-resync'),
      ].sort(),
    );
  });

  test('grants no wildcard, and no write to a source but the key, with everything on', async () => {
    const custom = [{ ...DEFINITION, resource: 'reports' }];
    const adapters = { fleet: { downstream: true }, workloads: { enabled: true }, custom };
    const permissions = await granted({ adapters, notifySecret: 'webhook', namespaceSelector: 'a=b' });
    expect(permissions.filter((entry) => entry.includes('*'))).toEqual([]);
    expect(permissions.filter((entry) => /^(?!get|list|watch)\w+ (secrets|configmaps)/.test(entry))).toEqual(
      may('create patch', 'secrets/gitops-resync-key'),
    );
    expect(permissions).toEqual(expect.arrayContaining(['get secrets/webhook', 'patch reports.example.com']));
  });

  test('grants a dry run no write, and gives it one replica', async () => {
    const objects = await render({ dryRun: true });
    const verbs = permissionsOf(ofKind(objects, 'Role', 'ClusterRole')).map((entry) => entry.split(' ')[0]);
    expect([...new Set(verbs)]).toEqual(['get', 'list', 'watch']);
    expect(ofKind(objects, 'Deployment', 'PodDisruptionBudget')).toMatchObject([{ spec: { replicas: 1 } }]);
  });

  test('can leave the account, its roles and the CRD to others', async () => {
    const serviceAccount = { create: false, name: 'mine' };
    const objects = await render({ serviceAccount, rbac: { create: false }, crds: { install: false } });
    const kinds = ['ConfigMap', 'Deployment', 'PodDisruptionBudget', 'Service'];
    expect(objects.map(({ kind }) => kind).sort()).toEqual(kinds);
    expect(ofKind(objects, 'Deployment')[0].spec.template.spec.serviceAccountName).toBe('mine');
  });
});
