// format-1.json is what the first release left on a real API server: its records, its digest key, and the
// owners and sources that they are about. Add a file for a new format; never change one.
import { expect, test } from 'vitest';
import { PHASES } from '../../../src/api/resync.ts';
import { type Manifest, ref } from '../../support/cluster/api.ts';
import { dataOf } from '../../support/cluster/objects.ts';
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
  const triggers = controller
    .writes()
    .filter(({ resource }) => resource !== 'resyncs' && resource !== 'events');
  return {
    world,
    controller,
    triggers: triggers.map(({ resource, name }) => `${resource}/${name}`),
  };
}

test('the fixture has records in every phase', () => {
  expect(new Set(ofKind('Resync').map(({ status }) => status.phase))).toEqual(new Set(PHASES));
});

test('an upgrade triggers the change that waits, and keeps what every other record says', async () => {
  const { triggers, world, controller } = await upgrade(async () => {});
  expect(triggers).toEqual(['helmreleases/waiting']);
  for (const record of ofKind('Resync').filter(({ metadata }) => !metadata.name.includes('-waiting-'))) {
    const { message: _, conditions: __, ...kept } = record.status;
    expect((await world.api.get(record)).status).toMatchObject(kept);
  }
  expect(controller.logs.filter(({ level }) => level !== 'info')).toEqual([]);
});

test('a restart after it writes no record and reads no source', async () => {
  const { controller } = await upgrade(async () => {});
  await controller.start();
  await sleep(3_600_000);
  await controller.stop();
  const before = controller.requests().length;
  await controller.start();
  await sleep(120_000);
  const asked = controller
    .requests()
    .slice(before)
    .filter(({ name }) => name && name !== 'gitops-resync-key');
  expect(
    asked.filter(({ verb, resource }) => verb !== 'get' || /secrets|configmaps/.test(resource!)),
  ).toEqual([]);
});

test('after it, a new comment in a values source is no change', async () => {
  const { world, controller } = await upgrade(async () => {});
  await controller.start();
  const before = controller.writes({ resource: 'helmreleases' }).length;
  const record = ofKind('Resync').find(
    ({ metadata, status }) => metadata.name.startsWith('helmrelease-') && status.phase === 'Current',
  )!;
  const { kind, namespace, name, key } = record.status.references[0];
  const source = await world.api.get(ref({ apiVersion: 'v1', kind }, namespace, name));
  const write = async (text: string) => {
    await world.api.patch(source, { data: { [key]: kind === 'Secret' ? btoa(text) : text } });
    await sleep(60_000);
    return controller.writes({ resource: 'helmreleases' }).length - before;
  };
  expect(
    await write(`# rotated yearly
${dataOf(source)[key]}`),
  ).toBe(0);
  expect(await write('value: another')).toBeGreaterThan(0);
  await controller.stop();
});

test('it does the same if every source was relabelled meanwhile, so the digests and the key still fit', async () => {
  const relabel = async ({ api }: SimulatedCluster) => {
    for (const source of ofKind('Secret', 'ConfigMap'))
      await api.patch(source, { metadata: { labels: { team: 'shop' } } });
  };
  expect((await upgrade(relabel)).triggers).toEqual(['helmreleases/waiting']);
});
