// A server of its own, which gains CRDs as the tests go, and where a controller may see every namespace.
import { beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../../support/cluster/api.ts';
import { type PrivateCluster, startCluster } from '../../support/cluster/control-plane.ts';
import { installCrds, toolCrds } from '../../support/cluster/crds.ts';
import { NAMESPACE, secret } from '../../support/cluster/objects.ts';
import { eventually } from '../../support/eventually.ts';
import { type Controller, startController } from '../../support/program/controller.ts';
import { resyncCrd, runProgram } from '../../support/program/program.ts';
import { App, valuesOf } from '../../support/scenes/app.ts';
import { recordOf } from '../../support/scenes/records.ts';
import { startFleet } from '../../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { type Flux, startFlux } from '../../support/stand-ins/flux/flux.ts';
import { entryFor, HELM_RELEASE, helmRelease } from '../../support/stand-ins/flux/objects.ts';

const HELM = 'helm.toolkit.fluxcd.io';

let cluster: PrivateCluster;
let controller: Controller;
let flux: Flux;
let type = HELM_RELEASE;

beforeAll(async () => {
  cluster = await startCluster();
});

const oldCrds = (group: string) => toolCrds({ subfolder: 'old', group });

async function release(namespace: string) {
  const source = await cluster.api.apply(secret(namespace, 'values', valuesOf('a')));
  const owner = await cluster.api.create({ ...helmRelease(namespace, 'api', [entryFor(source)]), ...type });
  return new App({ controller, releases: flux.releases, owner, source }).running();
}

async function runFlux(version: string) {
  flux?.stop();
  type = { ...HELM_RELEASE, apiVersion: `${HELM}/${version}` };
  flux = await eventually(() => startFlux(cluster, { types: [type] }));
}

/** Serves only this version, as an upgrade of Flux that drops the others does. */
async function upgradeFlux(version: string) {
  const [crd] = toolCrds({ group: HELM });
  const before = await cluster.api.get(crd);
  const dropped = before.spec.versions.map((old) => ({ ...old, served: false, storage: false }));
  await cluster.api.patch(crd, {
    spec: { versions: [{ ...crd.spec.versions[0], name: version }, ...dropped] },
  });
  await runFlux(version);
}

describe('as CRDs arrive', () => {
  test('without the Resync CRD it ends with one line that says how to install it', async () => {
    const args = ['run', '--listen', '127.0.0.1:0', '--kubeconfig', cluster.kubeconfig()];
    const { code, stderr } = await runProgram(args);
    expect(code).toBeGreaterThan(0);
    expect(stderr).toMatch(/^.*gitops-resync crd.*$/);
  });

  test("without any tool's CRD it is ready, and idles", async () => {
    await installCrds(cluster.api, [await resyncCrd()]);
    controller = await startController(cluster, { flags: ['--fleet-local-cluster', 'fleet-local/local'] });
    expect((await controller.probe('/readyz')).status).toBe(200);
    expect(controller.requests({ group: [HELM, 'fleet.cattle.io'] })).toEqual([]);
  });

  test('it takes up HelmRelease v2beta1 and Fleet 0.9 without a restart', async () => {
    await installCrds(cluster.api, [...oldCrds(HELM), ...oldCrds('fleet.cattle.io')]);
    await runFlux('v2beta1');
    const helm = await (await release(await cluster.namespace())).settled();
    await cluster.api.create(ref(NAMESPACE, undefined, 'fleet-local'));
    const fleet = await startFleet(cluster, { workspace: 'fleet-local', helmOps: false, copies: false });
    const { source } = helm;
    const target = await fleet.gitRepo('web', { web: bundleReading([source]) });
    const bundle = await new App({
      controller,
      releases: fleet.releases,
      owner: fleet.deployment('web'),
      source,
      target,
    }).settled();

    await helm.set('b');
    await Promise.all([helm.delivered('b'), bundle.delivered('b')]);
    await helm.write({ 'values.yaml': 'value: c\nbroken: true' });
    await Promise.all([helm.is('Failed/UpgradeFailed'), bundle.is('Failed/InstallFailed')]);
    await helm.set('d');
    await Promise.all([helm.delivered('d'), bundle.delivered('d')]);
    expect([helm.triggers.length, bundle.triggers.length]).toEqual([3, 3]);
    fleet.stop();
  });

  test.each(['v2beta2', 'v2'])(
    'it follows an upgrade of Flux to %s, with no trigger for that',
    async (version) => {
      const before = controller.writes({ resource: 'helmreleases' }).length;
      await upgradeFlux(version);
      const app = await (await release(await cluster.namespace())).settled();
      await app.rotate('b');
      expect(app.triggers).toMatchObject([{ uri: expect.stringContaining(`/${version}/`) }]);
      expect(controller.writes({ resource: 'helmreleases' })).toHaveLength(before + 1);
    },
  );
});

describe('the scope', () => {
  async function expectOnly(inside: App, outside: App) {
    await inside.settled();
    await outside.set('b');
    await inside.rotate('b');
    expect(outside.triggers).toEqual([]);
    expect(await recordOf(cluster.api, outside.owner)).toBeUndefined();
  }

  test('leaves out --exclude-namespaces, and leaves the records there alone', async () => {
    const [inside, outside, former] = await Promise.all([1, 2, 3].map(() => cluster.namespace()));
    const handedOver = await (await release(former)).settled();
    await controller.restart({ flags: ['--exclude-namespaces', `${outside},${former}`] });
    await expectOnly(await release(inside), await release(outside));
    await handedOver.is('Current');
  });

  test('follows --namespace-selector as labels change', async () => {
    await controller.restart({ flags: ['--namespace-selector', 'team in (shop),!frozen'] });
    const inside = await release(await cluster.namespace('test', { team: 'shop' }));
    const outside = await release(await cluster.namespace('test', { team: 'shop', frozen: 'yes' }));
    await expectOnly(inside, outside);
    const namespace = ref(NAMESPACE, undefined, outside.owner.metadata.namespace!);
    await cluster.api.patch(namespace, { metadata: { labels: { frozen: null } } });
    // Its Secret changed while it was out of scope.
    await outside.is('Blocked/Stale');
    await outside.rotate('c');
  });

  test('needs only Roles with --namespaces', async () => {
    await controller.kill();
    const [inside, outside, home] = await Promise.all([1, 2, 3].map(() => cluster.namespace()));
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
    const user = await cluster.createUser([inside, home].map((namespace) => ({ namespace, rules })));
    // As the chart sets it with `namespaces`. Otherwise the controller tries whether it may read them.
    const flags = ['--no-namespace-annotations'];
    controller = await startController(cluster, {
      user,
      flags,
      namespaces: [inside],
      controllerNamespace: home,
    });
    await expectOnly(await release(inside), await release(outside));
    expect(controller.requests({ code: 403 })).toEqual([]);
  });
});
