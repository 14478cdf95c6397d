// A stand-in that redeployed by itself, or on a useless write, would let a broken controller pass.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { type Fleet, startFleet } from '../../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { type Flux, startFlux } from '../../support/stand-ins/flux/flux.ts';
import { entryFor, helmRelease, kustomization, REQUESTED_AT } from '../../support/stand-ins/flux/objects.ts';

let fleet: Fleet;
let flux: Flux;
const write = (name: string, value: string) =>
  api.apply(secret(fleet.workspace, name, { 'values.yaml': `value: ${value}` }));

beforeAll(async () => {
  fleet = await startFleet(cluster);
  flux = await startFlux(cluster, { namespaces: [fleet.workspace] });
});

afterAll(() => [fleet, flux].forEach((tool) => tool.stop()));

describe.concurrent('the stand-ins', () => {
  test('Fleet reads values again on a GitRepo bump or a status reset, and on nothing else', async () => {
    const repo = await fleet.gitRepo('web', { web: bundleReading([await write('web', 'a')]) });
    const deployment = fleet.deployment('web');
    await fleet.releases.deployed(deployment, { value: 'a' });

    await write('web', 'ignored');
    await api.patch(deployment, { spec: { options: { forceSyncGeneration: 7 } } });
    await eventually(async () => (await api.get(deployment)).status?.syncGeneration === 7);
    await write('web', 'b');
    await api.patch(repo, { spec: { forceSyncGeneration: 1 } });
    await eventually(async () => (await api.get(deployment)).status.syncGeneration === 1);

    await write('web', 'c');
    await api.patchStatus(deployment, { appliedDeploymentID: null, syncGeneration: null });
    await fleet.releases.deployed(deployment, { value: 'c' });
    expect(fleet.releases.of(deployment)).toEqual([{ value: 'a' }, { value: 'b' }, { value: 'c' }]);
  });

  test.each([helmRelease, kustomization])(
    'Flux acts on a request, and only on new values: %o',
    async (make) => {
      const name = make.name.toLowerCase();
      const owner = await api.create(make(fleet.workspace, name, [entryFor(await write(name, 'a'))]));
      const request = async (token: string) => {
        await api.annotate(owner, { [REQUESTED_AT]: token });
        await eventually(async () => (await api.get(owner)).status?.lastHandledReconcileAt === token);
      };
      await request('1');
      await request('2');
      await write(name, 'ignored');
      await write(name, 'b');
      expect(flux.releases.of(owner)).toHaveLength(1);
      await request('3');
      expect(flux.releases.of(owner)).toHaveLength(2);
    },
  );
});
