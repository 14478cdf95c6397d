// A wall clock that is set while a rollout goes on, and a new leader whose clock is wrong.
import { describe, expect, test } from 'vitest';
import { api } from '../support/cluster/shared-cluster.ts';
import { approve, BROKEN, releasesIn, tier, under } from '../support/scenes/rollout.ts';
import { inScene } from '../support/scenes/scene.ts';
import { now, sleep } from '../support/time.ts';

const MINUTE = 60_000;
const SOAKING = { waves: [{ ...tier('canary'), soak: '10m' }] };

const WAYS = [
  ['a step', ({ process }, shift) => process.stepClock(shift)],
  ['a new leader', (controller, clockShift) => controller.restart({ clockShift })],
] as const;

describe.concurrent.each(WAYS)('%s', (_, shift) => {
  test.each([-60, 60])('by %i minutes neither ends a soak nor lengthens it by more than a tenth', (minutes) =>
    inScene(under(SOAKING), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      await canary.rotate('b');
      const healthyAt = now();
      await sleep(5.5 * MINUTE);
      await shift(scene.controller, minutes * MINUTE);
      await api.annotate(canary.source, { touched: 'yes' });
      await sleep(healthyAt + 10 * MINUTE - 2000 - now());
      expect(rest.triggers).toEqual([]);
      await sleep(MINUTE);
      expect(rest.history).toEqual(['a', 'b']);
    })(),
  );

  test(
    'back, after an approval, does not let it pass a later failure',
    inScene(under({ ...SOAKING, approval: true }), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      await canary.write(BROKEN);
      await rest.is('Blocked/AwaitingApproval').then(() => approve(api, rest.owner));
      await rest.is('Pending/AwaitingWave');
      await shift(scene.controller, -MINUTE / 2);
      await approve(api, canary.owner);
      await rest.is('Blocked/RolloutHalted');
      expect(rest.triggers).toEqual([]);
    }),
  );

  test(
    'back holds no owner for its size',
    inScene({ quick: false }, async (scene) => {
      const app = await scene.release();
      await app.rotate('b');
      await shift(scene.controller, -60 * MINUTE);
      await app.set('c');
      await sleep(MINUTE);
      expect(app.history).toEqual(['a', 'b', 'c']);
    }),
  );
});

test(
  'a step forward does not end --confirm-timeout early',
  inScene({ flags: ['--confirm-timeout', '10m'] }, async (scene) => {
    const app = await scene.release();
    const deploying = scene.flux.gates.hold(app.owner, 'start');
    await app.set('b');
    await app.is('Resyncing');
    await sleep(MINUTE);
    scene.controller.process.stepClock(60 * MINUTE);
    await api.annotate(app.source, { touched: 'yes' });
    await sleep(8 * MINUTE);
    await app.is('Resyncing');
    await sleep(MINUTE);
    await app.is('Failed/ConfirmTimeout');
    deploying.release();
  }),
);
