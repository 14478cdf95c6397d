// format-1.json is what the first release left on a real API server: its records, its digest key, and the
// owners and sources that they are about. Add a file for a new format; never change one.
import { expect, test } from 'vitest';
import { PHASES } from '../../../src/api/resync.ts';
import type { Manifest } from '../../support/cluster/api.ts';
import { cluster } from '../../support/cluster/shared-cluster.ts';
import { startController } from '../../support/program/controller.ts';
import type { SimulatedCluster } from '../../support/sim/cluster.ts';
import { sleep } from '../../support/time.ts';
import fixture from './format-1.json' with { type: 'json' };

const objects = fixture.objects as unknown as Manifest[];
const ofKind = (...kinds: string[]) => objects.filter(({ kind }) => kinds.includes(kind));

/** No tool runs, so whatever is written to an owner is the controller's doing. */
async function upgrade(meanwhile: (world: SimulatedCluster) => Promise<unknown>) {
  const world = cluster.simulation!.startCluster();
  world.server.load(objects);
  await meanwhile(world);
  const controller = await startController(world, {
    controllerNamespace: fixture.controllerNamespace,
    flags: ['--config', world.writeFile('config', fixture.config)],
    quick: false,
  });
  await sleep(120_000);
  await controller.stop();
  const written = (...resource: string[]) =>
    controller.writes().filter((write) => resource.includes(write.resource!));
  const triggers = controller
    .writes()
    .filter(({ resource }) => resource !== 'resyncs' && resource !== 'events');
  return {
    world,
    controller,
    written,
    triggers: triggers.map(({ resource, name }) => `${resource}/${name}`),
  };
}

test('the fixture has records in every phase', () => {
  expect(new Set(ofKind('Resync').map(({ status }) => status.phase))).toEqual(new Set(PHASES));
});

test('an upgrade triggers the change that waits, and leaves every other record as it is', async () => {
  const { triggers, written, controller } = await upgrade(async () => {});
  expect(triggers).toEqual(['helmreleases/waiting']);
  expect(new Set(written('resyncs').map(({ name }) => name!.replace(/-\w{8}$/, '')))).toEqual(
    new Set(['helmrelease-waiting']),
  );
  expect(controller.logs.filter(({ level }) => level !== 'info')).toEqual([]);
});

test('it does the same if every source was relabelled meanwhile, so the digests and the key still fit', async () => {
  const relabel = async ({ api }: SimulatedCluster) => {
    for (const source of ofKind('Secret', 'ConfigMap'))
      await api.patch(source, { metadata: { labels: { team: 'shop' } } });
  };
  expect((await upgrade(relabel)).triggers).toEqual(['helmreleases/waiting']);
});
