// How long a standby takes to lead after SIGTERM, on the virtual clock.
import { expect, test } from 'vitest';
import { timeOf } from '../support/faults/failover.ts';
import { expectDeliveredOnce, withReplicas } from '../support/faults/fault-scene.ts';
import { now, sleep } from '../support/time.ts';

const THROTTLED = { type: 'status', code: 429, retryAfter: 1 } as const;
/** The signal can come at any moment between two of the standby's looks at the Lease. */
const MOMENTS = [0, 200, 400, 600, 800];

const cases = [
  ['leader', 'get'],
  ['leader', 'write'],
  ['standby', 'get'],
  ['standby', 'write'],
].flatMap(([role, verb]) => MOMENTS.map((moment) => ({ role, verb, moment })));

test.each(cases)(
  'takes 3 s at most when a trigger hangs and a Lease request is throttled: $role, $verb, $moment ms',
  ({ role, verb, moment }) =>
    withReplicas({}, async (scene, { all: [leader, standby] }) => {
      const app = await scene.release();
      const hanging = leader.proxy.fail({ verb: 'write', resource: 'helmreleases' }, { type: 'stall' });
      await Promise.all([app.set('b'), hanging.hit()]);
      await sleep(moment);

      const stoppedAt = now();
      const stopped = leader.stop();
      if (role === 'standby') await stopped;
      const { proxy } = role === 'leader' ? leader : standby;
      const throttled = proxy.fail({ verb, resource: 'leases' }, THROTTLED, 1);
      expect((await timeOf(standby, 'leading')) - stoppedAt).toBeLessThanOrEqual(3000);
      expect(throttled.hits).toHaveLength(1);
      await expectDeliveredOnce(scene, app, 'b');
    })(),
);
