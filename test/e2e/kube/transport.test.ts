// Faults that depend on sockets, TLS and credentials. Those of the protocol alone are simulated.
import { describe, expect, test } from 'vitest';
import { configMap, secret } from '../../support/cluster/objects.ts';
import { rotatingToken } from '../../support/cluster/rotating-token.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually, untilRejected } from '../../support/eventually.ts';
import { startFaultProxy } from '../../support/faults/fault-proxy.ts';
import { expectDeliveredOnce, FLUX_ONLY, inFaultScene, printTime } from '../../support/faults/fault-scene.ts';
import { startPrefixProxy } from '../../support/faults/prefix-proxy.ts';
import { eventsOf } from '../../support/scenes/records.ts';
import { inScene } from '../../support/scenes/scene.ts';

const SECRET_WATCH = { verb: 'watch', resource: 'secrets' } as const;

describe.concurrent('the transport', () => {
  test.each(['HTTP/2', 'HTTP/1.1'] as const)(
    'over %s, a watch that is dropped, or ends in mid-line or in garbage, resumes with no list',
    (protocol) =>
      inFaultScene({ protocol }, async (scene, proxy) => {
        const app = await scene.release();
        const lists = proxy.requests({ verb: 'list' }).length;
        const breaks = { b: (w) => w.drop(), c: (w) => w.tear(), d: (w) => w.endWith('<html>') };
        for (const [value, apply] of Object.entries(breaks)) {
          await eventually(() => proxy.watches(SECRET_WATCH).some(({ flowing }) => flowing));
          proxy.watches().forEach(apply);
          await app.rotate(value);
        }
        await expectDeliveredOnce(scene, app, 'b', 'c', 'd');
        expect(proxy.requests({ verb: 'list' })).toHaveLength(lists);
      })(),
  );

  test(
    'a watch is read when it comes byte by byte, with characters of several bytes',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      const watches = proxy.requests({ verb: 'watch' }).length;
      const [watch] = proxy.watches(SECRET_WATCH);
      watch.pieceSize = () => 1;
      await api.annotate(app.source, { note: 'é€😀' });
      await app.set('b');
      await app.delivered('b');
      expect(proxy.requests({ verb: 'watch' })).toHaveLength(watches);
      expect(app.triggers).toHaveLength(1);
    }),
  );

  test(
    'a watch that gets 410 lists again, also after a 410 in mid-list, and finds what changed and what went',
    inFaultScene({}, async (scene, proxy) => {
      const [changed, deleted, same] = await Promise.all([scene.release(), scene.release(), scene.release()]);
      // They sort first, so the apps' sources are on a later page.
      await Promise.all(
        Array.from({ length: 60 }, (_, n) => api.create(secret(scene.namespace, `a${n}`, {}))),
      );
      const [watch] = proxy.watches(SECRET_WATCH);
      watch.stall();
      await Promise.all([changed.set('b'), api.delete(deleted.source)]);
      const expired = proxy.fail({ continued: true }, { type: 'status', code: 410 }, 2);
      watch.expire();
      await deleted.is('Blocked/SourceMissing');
      expect(expired.hits).toHaveLength(2);
      await expectDeliveredOnce(scene, changed, 'b');
      await expectDeliveredOnce(scene, same);
      expect(await eventsOf(api, same.owner)).toEqual([]);
    }),
  );

  test(
    'the payload of an unreferenced source is not sent, in a watch, a relist or a start',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      const answers: string[] = [];
      proxy.fail({ method: 'GET' }, { type: 'rewrite', line: (text) => (answers.push(text), text) });
      const restart = () => scene.controller.restart();
      await restart();
      const create = () =>
        Promise.all(
          [secret, configMap].map((make) => api.create(make(scene.namespace, 'unread', { payload: 'a' }))),
        );
      for (const step of [create, () => proxy.relist('secrets', 'configmaps'), restart]) {
        answers.length = 0;
        await step();
        await eventually(() => expect(answers.filter((text) => text.includes('"unread"'))).toHaveLength(2));
        expect(answers.filter((text) => text.includes('"payload"'))).toEqual([]);
      }
      await app.rotate('b');
      expect(proxy.requests({ name: 'unread' })).toEqual([]);
    }),
  );

  test(
    'a request that goes silent during start-up is tried again',
    inFaultScene({}, async (scene, proxy) => {
      await scene.controller.stop();
      const rule = proxy.fail({ url: '/apis' }, { type: 'stall' }, 1);
      await scene.controller.start();
      expect(rule.hits).toHaveLength(1);
    }),
  );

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

  test('a rotated token is picked up when the old one is refused', async () => {
    const [user, proxy] = await Promise.all([cluster.createUser(), startFaultProxy(cluster)]);
    const token = await rotatingToken(cluster, user);
    const env = { KUBECONFIG: token.kubeconfig(proxy.server) };
    await inScene({ user, env, flags: FLUX_ONLY }, async (scene) => {
      const app = await scene.release();
      const old = await token.rotate();
      expect(await untilRejected(() => old.get(app.source))).toMatchObject({ status: 401 });
      for (const watch of proxy.watches()) watch.drop();
      await app.set('b');
      await expectDeliveredOnce(scene, app, 'b');
      expect((await eventsOf(api, app.owner)).filter(({ type }) => type === 'Warning')).toEqual([]);
    })().finally(() => proxy.stop());
  });

  test('the process is alive but not ready while the API server is out of reach, and then catches up', async () => {
    const proxy = await startPrefixProxy(cluster);
    const user = { ...(await cluster.createUser()), server: proxy.server };
    await inScene({ user }, async (scene) => {
      const app = await scene.release();
      const probes = () =>
        Promise.all(['/healthz', '/readyz'].map(async (path) => (await scene.controller.probe(path)).status));
      expect(await probes()).toEqual([200, 200]);
      expect((await scene.controller.probe('/other')).status).toBe(404);
      proxy.cut();
      await app.set('b');
      await eventually(async () => expect(await probes()).toEqual([200, 503]));
      proxy.restore();
      await app.delivered('b');
      await eventually(async () => expect(await probes()).toEqual([200, 200]));
      expect(app.triggers).toHaveLength(1);
    })();
    await proxy.stop();
  });
});
