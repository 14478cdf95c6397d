// Sources that are written again and again, under the default flags. These take hours of virtual time.
import { describe, expect, test } from 'vitest';
import { api } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { FLUX_ONLY } from '../support/faults/fault-scene.ts';
import type { App } from '../support/scenes/app.ts';
import { eventsOf } from '../support/scenes/records.ts';
import { inScene } from '../support/scenes/scene.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';
import { now, sleep } from '../support/time.ts';

const DEFAULTS = { quick: false, flags: FLUX_ONLY };
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

describe('a source that changes for ever', () => {
  const fresh = (count: number) => `v${count}`;
  const toggled = (count: number) => `v${count % 2}`;

  test.each([
    [100, fresh],
    [2500, fresh],
    [15_000, fresh],
    [15_000, toggled],
    [45_000, fresh],
    [MINUTE, fresh],
    [MINUTE, toggled],
  ])('every %i ms (%o) gets at most 25 triggers in the first hour and 12 in the next', (period, valueOf) =>
    inScene(DEFAULTS, async (scene) => {
      const app = await scene.release();
      const began = now();
      // The back-off is at its longest after a quarter of an hour, and fast writers are costly to follow.
      const span = period < 10_000 ? 15 * MINUTE : 2 * HOUR;
      for (let count = 1; now() < began + span; count++)
        await Promise.all([app.set(valueOf(count)), sleep(period)]);
      const times = app.triggers.map(({ at }) => at - began);
      const firstHour = times.filter((time) => time < HOUR).length + Math.max(0, HOUR - span) / (5 * MINUTE);
      expect(firstHour).toBeLessThanOrEqual(25);
      expect(times.filter((time) => time >= HOUR).length).toBeLessThanOrEqual(12);
      expect(times.at(-1)! - times.at(-2)!).toBeGreaterThanOrEqual(5 * MINUTE);
      expect(await eventsOf(api, app.owner, 'Flapping')).toMatchObject([{ type: 'Warning' }]);

      await app.set('last');
      await sleep(5 * MINUTE);
      await app.delivered('last');
      await sleep(3 * MINUTE);
      const changedAt = now();
      await app.rotate('calm');
      expect(app.triggers.at(-1)!.at - changedAt).toBeLessThan(2500);
    })(),
  );

  test.each([1000, 15_000])(
    'every %i ms is held to that under strategy auto, whichever way each redeploy takes',
    (period) =>
      inScene(
        { quick: false, fleet: {}, flags: ['--fleet-strategy', 'auto', '--no-argocd'] },
        async (scene) => {
          const source = await scene.source();
          const [name, began] = [`slow-${period}`, now()];
          const app = await scene.gitRepo({ source, others: { [name]: bundleReading([source]) } });
          const slow = await scene.fleetApp(app.target, source, scene.fleet.deployment(name)).settled();
          // Each deploy of the sibling takes long enough for the next change to find it busy.
          const { gates } = scene.fleet;
          const pass = gates.pass.bind(gates);
          gates.pass = (object, point) =>
            point === 'install' && object.metadata.name === name ? sleep(20_000) : pass(object, point);
          const span = period < 10_000 ? 20 * MINUTE : HOUR;
          for (let count = 1; now() < began + span; count++)
            await Promise.all([app.set(`v${count}`), sleep(period)]);
          for (const { history } of [app, slow])
            expect(history.length - 1 + (HOUR - span) / (5 * MINUTE)).toBeLessThanOrEqual(25);
          expect(scene.controller.logs.filter(({ reason }) => reason === 'Flapping')).not.toEqual([]);
          await app.set('last');
          await sleep(6 * MINUTE);
          await Promise.all([app.delivered('last'), slow.delivered('last')]);
        },
      )(),
  );

  test.each([15_000, MINUTE])('is not assumed of a person who edits six times, %i ms apart', (gap) =>
    inScene(DEFAULTS, async (scene) => {
      const app = await scene.release();
      for (let edit = 1; edit <= 6; edit++) {
        const changedAt = now();
        await Promise.all([app.rotate(`v${edit}`), sleep(gap)]);
        expect(app.triggers.at(-1)!.at - changedAt).toBeLessThan(2500);
      }
      expect(await eventsOf(api, app.owner, 'Flapping')).toEqual([]);
    })(),
  );
});

describe.each(['release', 'gitRepo'] as const)(
  '100 writes in 10 s to a source of 10 owners (%s)',
  (owner) => {
    test.each([
      ['an annotation', (app: App, count: number) => api.annotate(app.source, { count: String(count) })],
      ['new content', (app: App, count: number) => app.set(`v${count}`)],
      ['content that is undone each time', (app: App, count: number) => app.set(count % 2 ? 'b' : 'a')],
    ])('of %s cost at most 200 record writes, and the records show the last', (_, write) =>
      inScene({ quick: false, fleet: {} }, async (scene) => {
        const source = await scene.source();
        const apps = await Promise.all(Array.from({ length: 10 }, () => scene[owner]({ source })));
        const recordWrites = () => scene.controller.writes({ resource: 'resyncs' }).length;
        const before = recordWrites();
        let last = source;
        for (let count = 1; count <= 100; count++)
          [last] = await Promise.all([write(apps[0], count), sleep(100)]);
        const { resourceVersion } = last.metadata;
        for (const app of apps)
          await eventually(async () =>
            expect((await app.is('Current')).references).toMatchObject([{ resourceVersion }]),
          );
        expect(recordWrites() - before).toBeLessThanOrEqual(200);
      })(),
    );
  },
);
