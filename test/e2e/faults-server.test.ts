// Faults that need an API server of their own.
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Manifest } from '../support/cluster/api.ts';
import { uniqueName } from '../support/cluster/cluster.ts';
import { type PrivateCluster, startCluster } from '../support/cluster/control-plane.ts';
import { fluxCrds, installCrds } from '../support/cluster/crds.ts';
import { secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/faults/fault-proxy.ts';
import type { FaultProxy } from '../support/faults/fault-rules.ts';
import { FLUX_ONLY, healthIs } from '../support/faults/fault-scene.ts';
import { type Controller, startController } from '../support/program/controller.ts';
import { resyncCrd } from '../support/program/program.ts';
import { App, valuesOf } from '../support/scenes/app.ts';
import { recordOf } from '../support/scenes/records.ts';
import { type Flux, startFlux } from '../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';

const HOLD = 'gitops-resync.io/hold';

let cluster: PrivateCluster;
let flux: Flux;
let proxy: FaultProxy;
let controller: Controller;
let crds: { resync: Manifest; helmRelease: Manifest };

beforeAll(async () => {
  const ofFlux = fluxCrds();
  crds = {
    resync: await resyncCrd(),
    helmRelease: ofFlux.find(({ spec }) => spec.names.kind === 'HelmRelease')!,
  };
  cluster = await startCluster({ crds: [...ofFlux, crds.resync] });
  [flux, proxy] = await Promise.all([startFlux(cluster, {}), startFaultProxy(cluster)]);
  const user = { ...(await cluster.createUser()), server: proxy.server };
  controller = await startController(cluster, { user, flags: FLUX_ONLY });
});

afterAll(async () => {
  flux.stop();
  await Promise.all([controller.kill(), proxy.stop()]);
});

async function release(annotations?: Record<string, string>) {
  const source = await cluster.api.apply(secret('default', uniqueName('values'), valuesOf('a')));
  const manifest = helmRelease('default', uniqueName('app'), [entryFor(source)], { annotations });
  await cluster.api.create(manifest);
  return new App({ controller, releases: flux.releases, owner: manifest, source }).settled();
}

async function removeCrd(crd: Manifest) {
  await cluster.api.delete(crd);
  await controller.logged(
    ({ msg, kind }) => msg === 'kind is no longer served' && kind === crd.spec.names.kind,
  );
}

/** A later change has then been through the same watch and queue. */
async function expectTriggers(apps: App[], counts: number[]) {
  await (await release()).rotate('b');
  expect(apps.map(({ triggers }) => triggers.length)).toEqual(counts);
}

test('a restart of the API server loses no change and repeats no trigger', async () => {
  const [busy, unseen, same] = await Promise.all([release(), release(), release()]);
  const install = flux.gates.hold(busy.owner, 'install');
  await busy.set('b');
  await install.reached();
  await eventually(() => busy.triggers.length === 1);
  proxy.watches({ resource: 'secrets' })[0].stall();
  await unseen.set('b');
  await cluster.stopApiServer();
  for (const watch of proxy.watches()) watch.drop();
  await healthIs(controller, false);

  await cluster.startApiServer();
  await healthIs(controller, true);
  install.release();
  await Promise.all([busy.delivered('b'), unseen.delivered('b')]);
  await expectTriggers([busy, unseen, same], [1, 1, 0]);
});

test("an owner's CRD is removed and reinstalled: the new owner is tracked from a new baseline", async () => {
  const app = await release();
  await removeCrd(crds.helmRelease);
  await healthIs(controller, true);
  await app.set('b');
  await installCrds(cluster.api, [crds.helmRelease]);
  const { metadata } = await cluster.api.create(app.owner);
  await eventually(async () => (await recordOf(cluster.api, app.owner))?.status.ownerUID === metadata.uid);
  await app.delivered('b', 'Current/Baselined');
  await app.running();
  await app.rotate('c');
  await expectTriggers([app], [1]);
});

test('the Resync CRD is removed and reinstalled: the records return, with every change', async () => {
  const [held, meanwhile, same] = await Promise.all([release({ [HOLD]: 'true' }), release(), release()]);
  await held.set('b');
  await held.is('Pending/Held');
  await removeCrd(crds.resync);
  await eventually(async () =>
    expect((await controller.probe('/readyz')).body).toContain('CRD has been removed'),
  );
  await meanwhile.set('b');
  await installCrds(cluster.api, [crds.resync]);
  await cluster.api.annotate(held.owner, { [HOLD]: null });
  await Promise.all([held.delivered('b'), meanwhile.delivered('b'), same.is('Current')]);
  await expectTriggers([held, meanwhile, same], [1, 1, 0]);
});
