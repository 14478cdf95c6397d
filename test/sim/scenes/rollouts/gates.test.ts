import { describe, expect, test } from 'vitest';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { entriesOf, eventsOf, recordOf } from '../../../support/scenes/records.ts';
import { allAre, approve, CANARY_FIRST, releasesIn, under } from '../../../support/scenes/rollout.ts';
import { inScene } from '../../../support/scenes/scene.ts';
import { now } from '../../../support/time.ts';

const OLDEST = 'gitops_resync_oldest_undelivered_change_seconds';
const AWAITING = 'Blocked/AwaitingApproval';
/** Twelve hours from now. */
const closedWindow = () => ({
  kind: 'allow',
  schedule: `0 ${(new Date(now()).getUTCHours() + 12) % 24} * * *`,
  duration: '1h',
});

describe.concurrent('an approval', () => {
  test(
    'is for the content at that moment, keeps the waves, and is noted',
    inScene(under({ ...CANARY_FIRST, approval: true }), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      await canary.set('b');
      await allAre([canary, rest], AWAITING);
      await approve(api, rest.owner);
      await rest.is('Pending/AwaitingWave');
      await canary.set('c');
      await rest.is(AWAITING);
      await scene.caughtUp();
      await Promise.all([canary, rest].map(({ owner }) => approve(api, owner)));
      expect(entriesOf(await rest.delivered('c'))).toMatchObject([
        { cause: 'Approval', outcome: 'Deployed' },
        { cause: 'Approval', outcome: 'Deployed' },
        { cause: 'Change' },
      ]);
      expect(rest.history).toEqual(['a', 'c']);
      await eventually(async () =>
        (await eventsOf(api, rest.owner)).some(({ reason }) => reason === 'Approved'),
      );
    }),
  );

  test(
    'does not count for content that came after the approver looked',
    inScene(under({ approval: true }), async (scene) => {
      const [app] = await releasesIn(scene, 'any');
      await app.set('b');
      await app.is(AWAITING);
      await scene.controller.kill();
      await app.set('c');
      await approve(api, app.owner);
      await scene.controller.start();
      await eventually(async () =>
        (await eventsOf(api, app.owner)).some(({ reason }) => reason === 'ApprovalOutdated'),
      );
      await scene.caughtUp();
      expect((await recordOf(api, app.owner))!.status.reason).toBe('AwaitingApproval');
      expect(app.triggers).toEqual([]);
    }),
  );
});

describe.concurrent('a closed window', () => {
  test(
    'says when the next one opens, fires no alert, and yields only to an approval for now',
    inScene({}, async (scene) => {
      const window = closedWindow();
      await scene.controller.restart(under({ windows: [window] }));
      const [app] = await releasesIn(scene, 'any');
      await app.set('b');
      const hour = window.schedule.split(' ')[1].padStart(2, '0');
      expect((await app.is('Pending/OutsideWindow')).message).toMatch(
        new RegExp(`opens at [\\d-]+T${hour}:00:00Z`),
      );
      await approve(api, app.owner);
      await scene.caughtUp();
      await eventually(async () => (await scene.controller.metric(OLDEST)) === 0);
      expect(app.triggers).toEqual([]);
      await approve(api, app.owner, true);
      await app.delivered('b');
    }),
  );

  test(
    'loses nothing when its policy is removed',
    inScene(under({ windows: [{ kind: 'deny', schedule: '0 0 * * *', duration: '24h' }] }), async (scene) => {
      const [app] = await releasesIn(scene, 'any');
      await app.set('b');
      expect((await app.is('Pending/OutsideWindow')).message).toContain('None opens before');
      await scene.controller.restart({ env: {} });
      expect((await app.delivered('b')).rollout).toBeUndefined();
    }),
  );
});
