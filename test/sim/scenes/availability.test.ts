// Failover, and the faults that show only as silence. These tests mostly wait, so they all run at once.
import { describe, expect, test } from 'vitest';
import { api } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { failOver, timeOf } from '../../support/faults/failover.ts';
import {
  expectDeliveredOnce,
  inFaultScene,
  printTime,
  withReplicas,
} from '../../support/faults/fault-scene.ts';
import type { Replica } from '../../support/program/replicas.ts';
import { now } from '../../support/time.ts';

const HOUR = 3_600_000;

const writesOf = ({ proxy }: Replica, since = 0) =>
  proxy.requests(({ verb, resource, at }) => verb === 'write' && resource !== 'leases' && at >= since);

describe.concurrent('availability', () => {
  test(
    'a list that stalls silently is given up, and asked for again',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      const stall = proxy.fail({ verb: 'list', resource: 'secrets' }, { type: 'stall' }, 1);
      const lists = () => proxy.requests({ verb: 'list', resource: 'secrets' }).length;
      proxy.watches({ resource: 'secrets' })[0].expire();
      await stall.hit();
      const stalled = lists();
      await app.set('b');
      await eventually(() => lists() > stalled, { timeout: 150_000 });
      await expectDeliveredOnce(scene, app, 'b');
    }),
  );

  test(
    'a read or a trigger that stalls silently is tried again, and delays no other owner',
    inFaultScene({}, async (scene, proxy) => {
      const [reading, writing, other] = await Promise.all([
        scene.release(),
        scene.release(),
        scene.release(),
      ]);
      const stalls = [reading.source, writing.owner].map(({ metadata: { name } }) =>
        proxy.fail({ name }, { type: 'stall' }),
      );
      await Promise.all([reading.set('b'), writing.set('b'), ...stalls.map(({ hit }) => hit())]);
      await other.rotate('b');
      stalls.forEach(({ lift }) => lift());
      await expectDeliveredOnce(scene, reading, 'b');
      await expectDeliveredOnce(scene, writing, 'b');
    }),
  );

  test(
    'a killed leader is replaced, with no trigger lost or repeated',
    withReplicas({}, (scene, { all: [leader, standby] }) =>
      failOver(scene, async () => {
        const killedAt = now();
        await leader.kill();
        printTime('The standby led after SIGKILL in', killedAt, await timeOf(standby, 'leading'));
      }),
    ),
  );

  test(
    'a leader that is cut off from its Lease stops writing before the standby takes it',
    withReplicas({}, async (scene, { all: [leader, standby] }) => {
      const app = await scene.release();
      leader.proxy.fail({ resource: 'leases' }, { type: 'stall' });
      // It can reach everything else, and has work all the time.
      let changes = 0;
      await eventually(async () => {
        await app.set(`v${++changes}`);
        await app.delivered(`v${changes}`, 'Current');
        return standby.leading;
      });
      const [taken] = standby.proxy.requests({ verb: 'write', resource: 'leases' });
      expect(writesOf(leader).length).toBeGreaterThan(0);
      expect(writesOf(leader, taken.at)).toEqual([]);
      printTime('Its last write came before the take-over by', writesOf(leader).at(-1)!.at, taken.at);
      await leader.logged('no longer leading');
      await scene.caughtUp();
      expect(app.triggers).toHaveLength(changes);
    }),
  );

  test(
    'a leader that was frozen writes nothing when it wakes, and its trigger in flight is refused',
    withReplicas({}, async (scene, { all: [leader, standby] }) => {
      const [inFlight, unseen] = await Promise.all([scene.release(), scene.release()]);
      const { name } = inFlight.owner.metadata;
      const delayed = leader.proxy.fail(
        { verb: 'write', name },
        { type: 'hold', until: inFlight.delivered('b') },
      );
      await Promise.all([inFlight.set('b'), delayed.hit()]);
      leader.process.signal('SIGSTOP');
      await unseen.set('b');
      await standby.logged('leading');
      await eventually(() => leader.requests({ verb: 'patch', name, code: 409 }).length > 0);

      const wokenAt = now();
      leader.process.signal('SIGCONT');
      await leader.logged('no longer leading');
      await expectDeliveredOnce(scene, inFlight, 'b');
      await expectDeliveredOnce(scene, unseen, 'b');
      expect(writesOf(leader, wokenAt)).toEqual([]);
      await eventually(async () => (await leader.probe('/readyz')).status === 200);
    }),
  );

  test.each([
    ['behind', -HOUR],
    ['ahead', HOUR],
  ])('a leader whose clock is an hour %s keeps its Lease while it lives, and no longer', (_, shift) =>
    withReplicas(
      { each: (_, index) => (index === 0 ? { clockShift: shift } : {}) },
      async (scene, { all: [leader, standby], lease }) => {
        const { spec } = await api.get(lease);
        expect(Math.round((Date.parse(spec.renewTime) - now()) / HOUR)).toBe(shift / HOUR);
        // At two looks a second, that is longer than the Lease lasts.
        await eventually(() => standby.proxy.requests({ resource: 'leases' }).length > 34);
        expect((await api.get(lease)).spec.holderIdentity).toBe(spec.holderIdentity);
        await failOver(scene, async () => {
          await leader.kill();
          await standby.logged('leading');
        });
      },
    )(),
  );
});
