// format-2.json is what release 0.2.0 left on a real API server in the middle of six rollouts, each with a Secret
// of its own name. Add a file for a new format; never change one.
import { expect, test } from 'vitest';
import type { Manifest } from '../../support/cluster/api.ts';
import { cluster } from '../../support/cluster/shared-cluster.ts';
import { startController } from '../../support/program/controller.ts';
import { recordOf } from '../../support/scenes/records.ts';
import { approve } from '../../support/scenes/rollout.ts';
import { now, sleep } from '../../support/time.ts';
import fixture from './format-2.json' with { type: 'json' };

const objects = fixture.objects as unknown as Manifest[];
const release = (name) =>
  objects.find(({ kind, metadata }) => kind === 'HelmRelease' && metadata.name === name)!;

/** No tool runs, so whatever is written to an owner is the controller's doing. */
async function upgrade() {
  const world = cluster.simulation!.startCluster();
  world.server.load(objects);
  const controller = await startController(world, {
    controllerNamespace: fixture.controllerNamespace,
    flags: ['--config', world.writeFile('config', fixture.config), '--confirm-timeout', '0'],
    quick: false,
    clockShift: Date.parse(fixture.takenAt) - now(),
  });
  await sleep(60_000);
  const triggered = () => controller.writes({ resource: 'helmreleases' }).map(({ name }) => name);
  return { api: world.api, controller, triggered };
}

test('an upgrade in the middle of rollouts triggers nothing, and each record says what it said', async () => {
  const { api, controller, triggered } = await upgrade();
  await controller.stop();
  expect(triggered()).toEqual([]);
  const records = objects.filter(({ kind }) => kind === 'Resync');
  expect(records).toHaveLength(13);
  for (const record of records) {
    const { phase, reason, references, history, lastResync } = record.status;
    const { status } = await api.get(record);
    expect(status).toMatchObject({ phase, reason, references, ...(lastResync && { lastResync }) });
    expect(status.history).toEqual(expect.arrayContaining(history));
  }
  expect(controller.logs.filter(({ level }) => level !== 'info')).toEqual([]);
});

test('a soak that was under way ends, and lets the next wave go', async () => {
  const { controller, triggered } = await upgrade();
  await sleep(480_000);
  expect(triggered()).toEqual([]);
  await sleep(90_000);
  expect(triggered()).toEqual(['soaking-rest']);
  await controller.stop();
});

test('a halt stands until it is approved, and an approval from before the upgrade counts', async () => {
  const { api, controller, triggered } = await upgrade();
  await api.annotate(release('overruled-rest'), { 'gitops-resync.io/hold': null });
  await sleep(10_000);
  expect(triggered()).toEqual(['overruled-rest']);
  await approve(api, release('halted-rest'));
  await approve(api, release('approved-canary'));
  await sleep(10_000);
  expect(triggered().sort()).toEqual(['approved-canary', 'halted-rest', 'overruled-rest']);
  expect((await recordOf(api, release('approved-rest')))!.status.reason).toBe('AwaitingWave');
  await controller.stop();
});
