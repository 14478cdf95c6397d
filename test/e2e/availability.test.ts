// Failover, and the faults that show only as silence. These tests mostly wait, so they all run at once.
import { describe, expect, test } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import {
  expectDeliveredOnce,
  FLUX_ONLY,
  inFaultScene,
  printTime,
  withReplicas,
} from '../support/fault-scene.ts';
import { eventsOf } from '../support/records.ts';
import type { Replica } from '../support/replicas.ts';
import { rotatingToken } from '../support/rotating-token.ts';
import { inScene, type Scene } from '../support/scene.ts';
import { api, cluster } from '../support/shared-cluster.ts';

const HOLD = 'gitops-resync.io/hold';
const HOUR = 3_600_000;

const writesOf = ({ proxy }: Replica, since = 0) =>
  proxy.requests(({ verb, resource, at }) => verb === 'write' && resource !== 'leases' && at >= since);

const timeOf = async (replica: Replica, message: string) => Date.parse((await replica.logged(message)).time);

/** Node flags that shift a process's wall clock, as a node with a wrong time would. */
function clockShiftedBy(milliseconds: number) {
  const source = `const Real = Date, now = () => Real.now() + ${milliseconds};
    globalThis.Date = class extends Real {
      constructor(...given) { super(...(given.length > 0 ? given : [now()])); }
      static now = now;
    };`;
  return ['--import', `data:text/javascript,${encodeURIComponent(source)}`];
}

/** Ends the leader with one trigger under way and one change waiting, and makes another change in the gap. */
async function failOver(scene: Scene, endLeader: () => Promise<void>) {
  const [busy, waiting, late, same] = await Promise.all([
    scene.release(),
    scene.release({ annotations: { [HOLD]: 'true' } }),
    scene.release(),
    scene.release(),
  ]);
  const install = scene.flux.gates.hold(busy.owner, 'install');
  await Promise.all([busy.set('b'), waiting.set('b')]);
  await Promise.all([install.reached(), waiting.is('Pending/Held')]);
  await Promise.all([endLeader(), late.set('b')]);
  install.release();
  await api.annotate(waiting.owner, { [HOLD]: null });
  await Promise.all([busy, waiting, late].map((app) => expectDeliveredOnce(scene, app, 'b')));
  await expectDeliveredOnce(scene, same);
}

describe.concurrent('availability', () => {
  test(
    'a watch that stalls silently is given up, and its change is delivered',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      const [watch] = proxy.watches({ resource: 'secrets' });
      watch.stall();
      const stalledAt = Date.now();
      await app.set('b');
      await watch.closed;
      printTime('A stalled watch was noticed after', stalledAt);
      await expectDeliveredOnce(scene, app, 'b');
    }),
  );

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
        const killedAt = Date.now();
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

      const wokenAt = Date.now();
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
      { each: (_, index) => (index === 0 ? { nodeFlags: clockShiftedBy(shift) } : {}) },
      async (scene, { all: [leader, standby], lease }) => {
        const { spec } = await api.get(lease);
        expect(Math.round((Date.parse(spec.renewTime) - Date.now()) / HOUR)).toBe(shift / HOUR);
        // At one look a second, that is longer than the Lease lasts.
        await eventually(() => standby.proxy.requests({ resource: 'leases' }).length > 17);
        expect((await api.get(lease)).spec.holderIdentity).toBe(spec.holderIdentity);
        await failOver(scene, async () => {
          await leader.kill();
          await standby.logged('leading');
        });
      },
    )(),
  );

  test('a rotated token is picked up when the old one is refused', async () => {
    const [user, proxy] = await Promise.all([cluster.createUser(), startFaultProxy(cluster)]);
    const token = await rotatingToken(cluster, user);
    const env = { KUBECONFIG: token.kubeconfig(proxy.server) };
    await inScene({ user, env, flags: FLUX_ONLY }, async (scene) => {
      const app = await scene.release();
      const old = await token.rotate();
      await eventually(() => expect(old.get(app.source)).rejects.toMatchObject({ status: 401 }));
      for (const watch of proxy.watches()) watch.drop();
      await app.set('b');
      await expectDeliveredOnce(scene, app, 'b');
      expect((await eventsOf(api, app.owner)).filter(({ type }) => type === 'Warning')).toEqual([]);
    })().finally(() => proxy.stop());
  });

  test(
    'a standby is ready and writes nothing, and on SIGTERM takes over from warm caches',
    withReplicas({}, async (scene, { all: [leader, standby], lease }) => {
      expect((await standby.probe('/readyz')).status).toBe(200);
      expect(await standby.metric('gitops_resync_leader')).toBe(0);
      expect(await leader.metric('gitops_resync_leader')).toBe(1);
      const lists = standby.proxy.requests({ verb: 'list' }).length;
      const { holderIdentity } = (await api.get(lease)).spec;
      const holders: string[] = [];
      const watch = await api.watch(lease, { namespace: leader.namespace }, (_, { spec }) => {
        if (holders.at(-1) !== spec.holderIdentity) holders.push(spec.holderIdentity);
      });
      await failOver(scene, async () => {
        expect(standby.proxy.requests({ verb: 'write' })).toEqual([]);
        const stoppedAt = Date.now();
        expect(await leader.stop()).toEqual({ code: 0, signal: null });
        printTime('The standby led after SIGTERM in', stoppedAt, await timeOf(standby, 'leading'));
      });
      watch.stop();
      // It was released, and did not have to expire.
      expect(holders).toEqual([holderIdentity, '', expect.stringMatching(/./)]);
      expect(standby.proxy.requests({ verb: 'list' })).toHaveLength(lists);
    }),
  );
});
