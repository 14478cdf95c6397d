// Installs with Helm and runs as the rendered ServiceAccount, so that a missing verb fails, and a spare one too.
// Cluster-wide installs get a server of their own; those with `namespaces` use the shared one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  resyncArgo,
  resyncFleet,
  resyncFlux,
  resyncWorkloads,
  retire,
} from '../../support/chart/chart-resyncs.ts';
import { ofKind, only, permissionsOf, QUICK, Release } from '../../support/chart/chart.ts';
import { lacks, ROOT } from '../../support/cluster/binaries.ts';
import { type Cluster, kubeconfigOf } from '../../support/cluster/cluster.ts';
import { startCluster } from '../../support/cluster/control-plane.ts';
import { parseManifests, toolCrds } from '../../support/cluster/crds.ts';
import { EVENT, secret } from '../../support/cluster/objects.ts';
import { cluster as shared } from '../../support/cluster/shared-cluster.ts';
import { eventually, until } from '../../support/eventually.ts';
import type { Controller } from '../../support/program/controller.ts';
import { resyncCrd } from '../../support/program/program.ts';
import { App, valuesOf } from '../../support/scenes/app.ts';
import { eventOn, recordIn } from '../../support/scenes/records.ts';
import { startArgo } from '../../support/stand-ins/argocd/argocd.ts';
import { type Fleet, startFleet } from '../../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { startFlux } from '../../support/stand-ins/flux/flux.ts';

/** Annotates a ServiceAccount when the Secret that its label names changes. */
const PLUGIN = `export default { name: 'accounts', owners: [{
  group: '', kind: 'ServiceAccount', note: () => null,
  reduce: ({ metadata }) => ({ name: metadata.labels?.source, token: metadata.annotations?.token }),
  describe: ({ namespace, state: { name } }) => ({ references: name ? [{ kind: 'Secret', namespace, name }] : [] }),
  step: (owner, { token }) => owner.state.token === token
    ? { action: 'done', reason: 'Applied', message: 'Annotated.' }
    : { action: 'write', target: owner, patch: { metadata: { annotations: { token } } }, summary: 'Annotated' },
}] };`;

const example = (path: string) => readFileSync(join(ROOT, 'examples', path), 'utf8');
const localCluster = (fleet: Fleet) => `${fleet.workspace}/local`;

/** Runs `play` against an installed controller, then compares what it was granted with what it did. */
async function installed(
  release: Release,
  values: object,
  play: (controller: Controller) => Promise<unknown>,
) {
  await release.install({ ...QUICK, crds: { install: false }, ...values });
  const controller = await release.startPod();
  await controller.logged('ready');
  await play(controller);

  const objects = await release.objects();
  const granted = permissionsOf(ofKind(objects, 'Role', 'ClusterRole'));
  // A server-side apply is audited as a patch, also where it needs `create`.
  const writes = granted.filter((entry) => !/^(get|list|watch) |^create secrets\//.test(entry));
  await eventually(() => {
    const used = controller.writes().flatMap(({ verb, resource, subresource, group, name }) => {
      const kind = [[resource, subresource].filter(Boolean).join('/'), group].filter(Boolean).join('.');
      return [`${verb} ${kind}`, `${verb} ${kind}/${name}`];
    });
    expect(writes.filter((entry) => !used.includes(entry))).toEqual([]);
  });
  expect(await controller.stop()).toMatchObject({ code: 0 });
  expect(controller.requests({ code: 403 })).toEqual([]);
  return objects;
}

describe.skipIf(lacks('helm')).concurrent("the chart's ServiceAccount", { timeout: 360_000 }, () => {
  let own: Cluster;
  const releaseIn = async (cluster: Cluster) => new Release(cluster, await cluster.namespace('system'));

  beforeAll(async () => {
    // OpenShift has this plugin on.
    const apiServerFlags = ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'];
    own = await startCluster({ crds: [...toolCrds(), await resyncCrd()], apiServerFlags });
  });

  test('serves Fleet alone, with strategy owner', async ({ onTestFinished }) => {
    const fleet = await startFleet(own);
    onTestFinished(() => fleet.stop());
    const settings = {
      localCluster: localCluster(fleet),
      strategy: 'owner',
      allowOtherStrategy: false,
      downstream: true,
    };
    await installed(await releaseIn(own), { adapters: only({ fleet: settings }) }, async (controller) =>
      resyncFleet(controller, fleet, await own.namespace()),
    );
  });

  test('serves Fleet alone, with strategy deployment', async ({ onTestFinished }) => {
    const [fleet, apps] = await Promise.all([startFleet(shared), shared.namespace()]);
    onTestFinished(() => fleet.stop());
    const settings = { localCluster: localCluster(fleet), allowOtherStrategy: false, strategy: 'deployment' };
    const values = { namespaces: [apps, ...fleet.namespaces], adapters: only({ fleet: settings }) };
    await installed(await releaseIn(shared), values, (controller) => resyncFleet(controller, fleet, apps));
  });

  test('serves Flux alone', async ({ onTestFinished }) => {
    const apps = await own.namespace();
    const flux = await startFlux(own, { namespaces: [apps] });
    onTestFinished(() => flux.stop());
    await installed(await releaseIn(own), { adapters: only({ flux: {} }) }, (controller) =>
      resyncFlux(controller, flux, apps),
    );
  });

  test('serves Argo CD alone', async ({ onTestFinished }) => {
    const argo = await startArgo(own);
    onTestFinished(() => argo.stop());
    await installed(await releaseIn(own), { adapters: only({ argocd: {} }) }, (controller) =>
      resyncArgo(controller, argo),
    );
  });

  test('serves workloads alone, with its key and Lease in another namespace', async () => {
    const values = { adapters: only({ workloads: {} }), controllerNamespace: await own.namespace() };
    await installed(await releaseIn(own), values, async (controller) =>
      resyncWorkloads(controller, await own.namespace()),
    );
  });

  test('serves every adapter through Roles alone when namespaces is set', async ({ onTestFinished }) => {
    const [apps, fleet, argo] = await Promise.all([
      shared.namespace(),
      startFleet(shared),
      startArgo(shared),
    ]);
    const flux = await startFlux(shared, { namespaces: [apps] });
    onTestFinished(() => [fleet, flux, argo].forEach((tool) => tool.stop()));
    const values = {
      namespaces: [apps, ...fleet.namespaces, ...argo.namespaces],
      adapters: { fleet: { localCluster: localCluster(fleet) }, workloads: { enabled: true } },
    };
    const objects = await installed(await releaseIn(shared), values, (controller) =>
      Promise.all([
        resyncFleet(controller, fleet, apps),
        resyncFleet(controller, fleet, apps, { 'gitops-resync.io/fleet-strategy': 'deployment' }),
        resyncFlux(controller, flux, apps),
        resyncArgo(controller, argo),
        resyncWorkloads(controller, apps),
      ]),
    );
    expect(ofKind(objects, 'ClusterRole', 'ClusterRoleBinding')).toEqual([]);
  });

  test('serves a custom adapter of a cluster-scoped kind, also when namespaces is set', async () => {
    const [release, apps] = await Promise.all([releaseIn(own), own.namespace()]);
    const [definition] = parse(example('adapters/provider-helm.yaml')).customAdapters;
    const custom = [{ ...definition, resource: 'releases', clusterScoped: true }];
    const values = { namespaces: [apps, release.namespace], adapters: only({ custom }) };
    await installed(release, values, async (controller) => {
      const { api } = own;
      await api.create(secret(apps, 'values', valuesOf('a')));
      const valuesFrom = [{ secretKeyRef: { namespace: apps, name: 'values' } }];
      const owner = await api.create({
        apiVersion: 'helm.crossplane.io/v1beta1',
        kind: 'Release',
        metadata: { name: 'app' },
        spec: { forProvider: { chart: { name: 'app' }, namespace: apps, valuesFrom } },
      });
      await recordIn(api, owner, 'Current/Baselined', release.namespace);
      await api.apply(secret(apps, 'values', valuesOf('b')));
      await until(async () => (await api.get(owner)).metadata.annotations?.[definition.trigger.annotation]);
      await until(async () =>
        (await api.list(EVENT, { namespace: 'default' })).find(({ reason }) => reason === 'Triggered'),
      );
      await retire(controller, owner);
    });
  });

  test('serves a plugin through extra rules, in namespaces chosen by label', async () => {
    const extraRules = [
      { apiGroups: [''], resources: ['serviceaccounts'], verbs: ['get', 'list', 'watch', 'patch'] },
    ];
    const adapters = only({ plugins: { accounts: PLUGIN } });
    const values = { adapters, rbac: { extraRules }, namespaceSelector: 'team=web' };
    await installed(await releaseIn(own), values, async (controller) => {
      const namespace = await own.namespace('web', { team: 'web' });
      await own.api.create(secret(namespace, 'values', valuesOf('a')));
      const metadata = { namespace, name: 'app', labels: { source: 'values' } };
      const owner = await own.api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
      await recordIn(own.api, owner, 'Current/Baselined');
      await own.api.apply(secret(namespace, 'values', valuesOf('b')));
      await recordIn(own.api, owner, 'Current/Applied');
      await retire(controller, owner);
    });
  });

  test("serves a downstream cluster with the example's access to the management cluster", async (context) => {
    const [release, fleet] = await Promise.all([releaseIn(own), startFleet(shared)]);
    context.onTestFinished(() => fleet.stop());
    const { namespace } = (await fleet.addCluster('edge', { target: own })).status;
    for (const object of parseManifests(example('install/fleet-management-access.yaml')))
      await shared.api.create({ ...object, metadata: { ...object.metadata, namespace } });
    const user = await shared.serviceAccountUser(namespace, 'gitops-resync');
    const kubeconfig = JSON.stringify(kubeconfigOf(user, namespace));
    await own.api.create(secret(release.namespace, 'management', { kubeconfig }));

    const adapters = only({ fleet: { managementKubeconfig: { secretName: 'management' } } });
    await installed(release, { adapters }, async (controller) => {
      const source = await own.api.create(secret(await own.namespace(), 'values', valuesOf('a')));
      await fleet.bundle('app', bundleReading([source], ['edge']));
      const owner = fleet.deployment('app', 'edge');
      const app = new App({ controller, releases: fleet.releases, owner, source, ownerCluster: shared });
      await (await app.settled()).rotate('b');
      await eventOn(shared.api, owner, 'Triggered');
    });
    expect(shared.requests({ user: user.name, code: 403 })).toEqual([]);
  });
});
