// Times come from the audit log and are only checked from below, so a slow machine cannot fail them.
import { describe, expect, test } from 'vitest';
import { uniqueName } from '../../support/cluster/cluster.ts';
import { configMap } from '../../support/cluster/objects.ts';
import { api } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { valuesOf } from '../../support/scenes/app.ts';
import { eventOn, eventsOf, recordOf } from '../../support/scenes/records.ts';
import { inScene } from '../../support/scenes/scene.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';
import { now } from '../../support/time.ts';

const DEBOUNCE = 'gitops-resync.io/debounce';
// A trigger is timed when it reaches the server, which can be a moment after its wait began.
const IN_FLIGHT = 0.75;

describe.concurrent('the debounce', () => {
  test(
    'turns a burst over several sources into one trigger, after the last change',
    inScene({ flags: ['--debounce', '4s'] }, async (scene) => {
      const [source, other] = await Promise.all([scene.source(), scene.source(configMap)]);
      const manifest = helmRelease(scene.namespace, uniqueName('app'), [entryFor(other), entryFor(source)]);
      const app = await (await scene.fluxApp(manifest, source)).settled();
      await Promise.all([app.set('b'), api.patch(other, { data: valuesOf('x') })]);
      await app.is('Pending/Debouncing');
      const lastChangeAt = now();
      await app.rotate('c');
      expect(app.history).toEqual(['a', 'c']);
      expect(app.triggers).toHaveLength(1);
      expect(app.triggers[0].at - lastChangeAt).toBeGreaterThanOrEqual(4000);
    }),
  );

  test(
    'forgets a change that is undone within it',
    inScene({}, async (scene) => {
      const app = await scene.release({ annotations: { [DEBOUNCE]: '1h' } });
      await app.set('b');
      await app.is('Pending/Debouncing');
      await app.set('a');
      await app.is('Current');
      await api.annotate(app.owner, { [DEBOUNCE]: null });
      await scene.caughtUp();
      expect(app.triggers).toEqual([]);
    }),
  );

  test(
    'ends after --max-delay although the source keeps changing',
    inScene({ flags: ['--debounce', '3s', '--max-delay', '4s'] }, async (scene) => {
      const app = await scene.release();
      const firstChangeAt = now();
      let changes = 0;
      await eventually(async () => {
        await app.set(`v${++changes}`);
        return app.triggers.length > 0;
      });
      expect(app.triggers[0].at - firstChangeAt).toBeGreaterThanOrEqual(4000);
      await app.delivered(`v${changes}`, 'Current');
    }),
  );
});

describe.concurrent('the interval', () => {
  test(
    'separates two triggers, and an annotation cannot shorten it',
    inScene({ flags: ['--min-interval', '4s'] }, async (scene) => {
      const app = await scene.release({ annotations: { 'gitops-resync.io/min-interval': '0' } });
      await app.rotate('b');
      await app.rotate('c');
      const [first, second] = app.triggers;
      expect(second.at - first.at).toBeGreaterThanOrEqual(4000 * IN_FLIGHT);
    }),
  );

  test(
    'grows while a source flaps, with a Warning, and the last value is delivered',
    inScene({ flags: ['--min-interval', '1s', '--debounce', '0'] }, async (scene) => {
      const app = await scene.release();
      let changes = 0;
      await eventually(async () => {
        await app.set(`v${++changes}`);
        return (await eventsOf(api, app.owner, 'Flapping')).length > 0;
      });
      await app.set('last');
      await app.delivered('last', 'Current');
      expect((await eventOn(api, app.owner, 'Flapping')).type).toBe('Warning');
      const gaps = app.triggers.slice(1).map(({ at }, index) => at - app.triggers[index].at);
      expect(Math.max(...gaps)).toBeGreaterThanOrEqual(2000 * IN_FLIGHT);
    }),
  );
});

describe.concurrent('limits on all owners', () => {
  test(
    '--rate spreads what exceeds --burst, and every owner gets its turn',
    inScene({ flags: ['--rate', '1', '--burst', '2'] }, async (scene) => {
      const source = await scene.source();
      const apps = await Promise.all(Array.from({ length: 6 }, () => scene.release({ source })));
      const changedAt = now();
      await apps[0].set('b');
      await Promise.all(apps.map((app) => app.delivered('b')));
      const delays = apps
        .flatMap((app) => app.triggers.map(({ at }) => at - changedAt))
        .sort((a, b) => a - b);
      expect(delays).toHaveLength(6);
      delays.forEach((delay, index) => expect(delay).toBeGreaterThanOrEqual((index - 1) * 1000));
    }),
  );

  test(
    '--hold freezes every owner until a start without it',
    inScene({ flags: ['--hold'] }, async (scene) => {
      const app = await scene.release({ annotations: { 'gitops-resync.io/hold': 'false' } });
      await app.set('b');
      await app.is('Pending/Held');
      await scene.controller.stop();
      expect(app.triggers).toEqual([]);
      await scene.controller.start({ flags: [] });
      await app.delivered('b');
      expect(app.triggers).toHaveLength(1);
    }),
  );

  test(
    '--confirm-timeout fails a silent tool, and a late outcome still counts',
    inScene({ flags: ['--confirm-timeout', '1s'] }, async (scene) => {
      const app = await scene.release();
      const start = scene.flux.gates.hold(app.owner, 'start');
      await app.set('b');
      await app.is('Failed/ConfirmTimeout');
      await eventOn(api, app.owner, 'ConfirmTimeout');
      start.release();
      await app.delivered('b');
      expect(app.triggers).toHaveLength(1);
      expect((await recordOf(api, app.owner))?.status.request).toBeUndefined();
    }),
  );
});
