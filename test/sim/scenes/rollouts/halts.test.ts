import { describe, expect, test } from 'vitest';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { eventsOf } from '../../../support/scenes/records.ts';
import {
  allAre,
  approve,
  BROKEN,
  CANARY_FIRST,
  releasesIn,
  tier,
  under,
} from '../../../support/scenes/rollout.ts';
import { inScene } from '../../../support/scenes/scene.ts';

const HALTED = 'Blocked/RolloutHalted';
const UNHEALTHY = {
  conditions: [
    {
      type: 'Ready',
      status: 'False',
      reason: 'TestFailed',
      message: '',
      lastTransitionTime: '2027-01-01T00:00:00Z',
    },
  ],
};

async function halted(scene, ...tiers: string[]) {
  const [canary, ...rest] = await releasesIn(scene, 'canary', ...tiers);
  await canary.write(BROKEN);
  await canary.is('Failed');
  return { canary, rest, statuses: await allAre(rest, HALTED) };
}

describe.concurrent('a canary that fails', () => {
  test(
    'halts the rollout, through a restart, until new content starts it again',
    inScene(under(CANARY_FIRST), async (scene) => {
      const { canary, rest, statuses } = await halted(scene, 'rest', 'rest');
      expect(statuses[0].message).toContain(`${canary.owner.metadata.name} failed with it`);
      const stopped = () =>
        scene.controller.metric('gitops_resync_stopped_rollouts', {
          policy: 'prod',
          reason: 'RolloutHalted',
        });
      expect(await stopped()).toBe(1);
      await scene.controller.restart();
      await scene.caughtUp();
      expect(await stopped()).toBe(1);

      const installing = scene.flux.gates.hold(canary.owner, 'install');
      await canary.set('c');
      await allAre(rest, 'Pending/AwaitingWave');
      installing.release();
      await Promise.all(rest.map((app) => app.delivered('c')));
      expect([canary, ...rest].map(({ history }) => history)).toEqual([
        ['a', 'bad', 'c'],
        ['a', 'c'],
        ['a', 'c'],
      ]);
      expect(await stopped()).toBe(0);
    }),
  );

  test(
    'is the only one to be resynced when the change is undone',
    inScene(under(CANARY_FIRST), async (scene) => {
      const { canary, rest } = await halted(scene, 'rest');
      await canary.rotate('a');
      await rest[0].is('Current');
      await scene.caughtUp();
      expect([canary.triggers.length, rest[0].triggers.length]).toEqual([2, 0]);
    }),
  );

  test(
    'releases nothing by being deleted, and an approval does',
    inScene(under(CANARY_FIRST), async (scene) => {
      const { canary, rest } = await halted(scene, 'rest');
      await api.delete(canary.owner);
      await scene.controller.restart();
      await scene.caughtUp();
      expect(rest[0].triggers).toEqual([]);
      await approve(api, rest[0].owner);
      await rest[0].is('Failed');
    }),
  );

  test(
    'halts its own wave as well, and again after an approval',
    inScene(under({ waves: [{ maxUpdate: 1 }] }), async (scene) => {
      const apps = await releasesIn(scene, 'any', 'any', 'any');
      const waiting = () => apps.filter(({ triggers }) => triggers.length === 0);
      await apps[0].write(BROKEN);
      await eventually(() => waiting().length === 2);
      await allAre(waiting(), HALTED);
      const [first, last] = waiting();
      const installing = scene.flux.gates.hold(first.owner, 'install');
      await approve(api, first.owner);
      await installing.reached();
      await approve(api, last.owner);
      await last.is('Pending/AwaitingWave');
      installing.release();
      expect((await last.is(HALTED)).message).toContain(first.owner.metadata.name);
    }),
  );
});

describe.concurrent('a canary', () => {
  test(
    'that turns unhealthy in its soak halts the rollout',
    inScene(under({ waves: [{ ...tier('canary'), soak: '1h' }] }), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      await canary.rotate('b');
      await api.patchStatus(canary.owner, UNHEALTHY);
      expect((await rest.is(HALTED)).message).toContain('has not stayed healthy');
      await eventually(async () =>
        (await eventsOf(api, canary.owner)).some(({ reason }) => reason === 'Unhealthy'),
      );
    }),
  );

  test(
    'that was unhealthy before halts nothing',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      const sick = await scene.release({ source: canary.source, labels: { tier: 'canary' } });
      await api.patch(sick.owner, { spec: { values: { broken: true } } });
      await eventually(async () =>
        (await api.get(sick.owner)).status.conditions.some(({ status }) => status === 'False'),
      );
      await scene.caughtUp();
      await canary.set('b');
      await Promise.all([sick.is('Failed'), rest.delivered('b')]);
    }),
  );

  test(
    'that was unhealthy before proves nothing',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      await api.patchStatus(canary.owner, UNHEALTHY);
      await scene.caughtUp();
      await canary.rotate('b');
      expect((await rest.is('Blocked/AwaitingApproval')).message).toContain('was unhealthy before');
      await approve(api, rest.owner);
      await rest.delivered('b');
    }),
  );
});
