// A GitRepo's status tells less about its Job than it seems to. These cases keep what the real Fleet showed.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { inScene, type Scene, startScene } from '../../../support/scenes/scene.ts';
import { bundleReading } from '../../../support/stand-ins/fleet/objects.ts';

let scene: Scene;
beforeAll(async () => {
  scene = await startScene({ fleet: {}, flags: ['--fleet-strategy=owner'] });
});
afterAll(() => scene.stop());

/** Pushes a commit that leaves what is deployed as it is, and holds its Job. */
async function holdJobOfCommit({ fleet }: Scene, app) {
  const job = fleet.gates.hold(app.target, 'job');
  const spec = { ...bundleReading([app.source]), annotations: { note: 'new' } };
  fleet.git.push(app.target, { [app.owner.metadata.name]: spec });
  await job.reached();
  return job;
}

describe.concurrent("a GitRepo's Job", () => {
  test('is left to finish although the status calls it Current, and the bump follows', async () => {
    const app = await scene.gitRepo();
    const job = await holdJobOfCommit(scene, app);
    await app.set('b');
    await app.is('Pending/JobRunning');
    expect((await api.get(app.target)).status.gitJobStatus).toBe('Current');

    job.release();
    await app.delivered('b');
    expect(app.history).toEqual(['a', 'b']);
    await eventually(() => expect(scene.fleet.git.results(app.target)).toEqual(Array(3).fill('succeeded')));
  });

  test(
    'that never ends delays the bump only until --confirm-timeout',
    inScene({ fleet: {}, flags: ['--fleet-strategy=owner', '--confirm-timeout', '3s'] }, async (own) => {
      const app = await own.gitRepo();
      const job = await holdJobOfCommit(own, app);
      await app.set('b');
      await eventually(async () => (await own.fleet.bumps(app.target)) > 0);

      job.release();
      await app.delivered('b');
    }),
  );

  test('that fails is tried again although updateGeneration is stale', async () => {
    const app = await scene.gitRepo();
    scene.fleet.git.freezeUpdateGeneration(app.target);
    await api.patchStatus(app.target, { updateGeneration: 0 });
    scene.fleet.git.setReachable(app.target, false);
    await app.set('b');
    await app.is('Failed/JobFailed');

    scene.fleet.git.setReachable(app.target, true);
    await app.delivered('b');
  });
});

test('strategy deployment unsets syncGeneration, so that no later write wakes the agent in mid-deploy', async () => {
  const app = await scene.gitRepo({ annotations: { 'gitops-resync.io/fleet-strategy': 'deployment' } });
  const install = scene.fleet.gates.hold(app.owner, 'install');
  await app.set('b');
  await install.reached();
  expect((await api.get(app.owner)).status).not.toHaveProperty('syncGeneration');

  install.release();
  await app.delivered('b');
  expect(app.history).toEqual(['a', 'b']);
});

test('strategy deployment leaves syncGeneration unset after a failed install too', async () => {
  const app = await scene.gitRepo({ annotations: { 'gitops-resync.io/fleet-strategy': 'deployment' } });
  await app.write({ 'values.yaml': 'value: b\nbroken: true' });
  await app.delivered('b', 'Failed/InstallFailed');
  const install = scene.fleet.gates.hold(app.owner, 'install');
  await app.set('c');
  await install.reached();
  expect((await api.get(app.owner)).status).not.toHaveProperty('syncGeneration');

  install.release();
  await app.delivered('c');
  expect(app.history).toEqual(['a', 'b', 'c']);
});
