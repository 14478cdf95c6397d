// One fault at a time between the controller and the API server. Silence is in availability.test.ts.
import { describe, expect, test } from 'vitest';
import { ref } from '../../../support/cluster/api.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { statusOf } from '../../../support/faults/fault-proxy-watch.ts';
import type { Fault, Match } from '../../../support/faults/fault-rules.ts';
import { expectDeliveredOnce, healthIs, inFaultScene } from '../../../support/faults/fault-scene.ts';
import { LEASE } from '../../../support/program/replicas.ts';
import { eventsOf, recordOf } from '../../../support/scenes/records.ts';

const SECRET_WATCH = { verb: 'watch', resource: 'secrets' } as const;

describe.concurrent('a watch', () => {
  test(
    'that opens but fails each time is reported, and a list gets past it',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      const body = `${JSON.stringify({ type: 'ERROR', object: statusOf(500) })}\n`;
      const failing = proxy.fail(SECRET_WATCH, { type: 'status', code: 200, body });
      proxy.watches(SECRET_WATCH)[0].drop();
      await healthIs(scene.controller, false);
      await app.rotate('b');
      expect((await scene.controller.probe('/readyz')).body).toContain('Secret: injected fault 500');
      failing.lift();
      await healthIs(scene.controller, true);
      await expectDeliveredOnce(scene, app, 'b');
    }),
  );
});

describe.concurrent('a request that fails', () => {
  const faults: Record<string, Fault> = {
    'a dropped connection': { type: 'drop' },
    '429': { type: 'status', code: 429 },
    '500': { type: 'status', code: 500 },
    "a proxy's 502": { type: 'status', code: 502, body: '<html>Bad Gateway</html>' },
    'a lost answer': { type: 'lose-answer' },
    'a slow reply': { type: 'slow', milliseconds: 700 },
  };

  test.each(Object.keys(faults))('with %s costs no change and repeats no trigger, at any step', (name) =>
    inFaultScene({}, async (scene, proxy) => {
      const steps = ['source', 'record ahead', 'trigger', 'record after'];
      const runs = steps.map(async (step) => {
        const app = await scene.release();
        const record = (await recordOf(api, app.owner))!.metadata.name;
        const triggerSent = () => proxy.requests({ verb: 'write', name: app.owner.metadata.name }).length > 0;
        const match: Match = {
          source: { verb: 'get', name: app.source.metadata.name } as const,
          'record ahead': { verb: 'write', name: record } as const,
          trigger: { verb: 'write', name: app.owner.metadata.name } as const,
          'record after': ({ verb, name }) => verb === 'write' && name === record && triggerSent(),
        }[step]!;
        const { hits } = proxy.fail(match, faults[name], 2);
        await app.set('b');
        await expectDeliveredOnce(scene, app, 'b');
        expect(hits.length, step).toBeGreaterThan(0);
        expect((await eventsOf(api, app.owner)).filter(({ type }) => type === 'Warning')).toEqual([]);
      });
      await Promise.all(runs);
    })(),
  );

  test(
    'with Retry-After is not repeated before then',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      await app.verified('True');
      const throttled: Match[] = [
        SECRET_WATCH,
        { verb: 'get', name: app.source.metadata.name },
        { verb: 'write', resource: 'helmreleases' },
      ];
      const rules = throttled.map((match) =>
        proxy.fail(match, { type: 'status', code: 429, retryAfter: 2 }, 1),
      );
      proxy.watches(SECRET_WATCH)[0].drop();
      await Promise.all([app.set('b'), rules[1].hit()]);
      // News of the owner must not cut the wait short.
      await api.annotate(app.owner, { touched: 'true' });
      await app.delivered('b');
      for (const [index, match] of throttled.entries()) {
        const requests = proxy.requests(match);
        const [refused, next] = requests.slice(requests.indexOf(rules[index].hits[0]));
        // A least time, which no load can break. Timers round to the millisecond.
        expect(next.at - refused.at, JSON.stringify(match)).toBeGreaterThan(1990);
      }
      await expectDeliveredOnce(scene, app, 'b');
    }),
  );

  test(
    'with Retry-After in discovery is not repeated before then',
    inFaultScene({}, async (scene, proxy) => {
      const discovery = { url: '/apis/helm.toolkit.fluxcd.io/v2' };
      const before = proxy.requests(discovery).length;
      proxy.fail(discovery, { type: 'status', code: 429, retryAfter: 7 }, 1);
      await scene.controller.restart({ waitFor: 'ready' });
      const [refused, next] = proxy.requests(discovery).slice(before);
      expect(next.at - refused.at).toBeGreaterThan(6990);
    }),
  );

  test(
    'to release the Lease is tried again',
    inFaultScene({ flags: ['--leader-elect'] }, async ({ controller }, proxy) => {
      // Two, as a renewal may come first.
      const rule = proxy.fail({ verb: 'write', resource: 'leases' }, { type: 'status', code: 500 }, 2);
      await controller.stop();
      const lease = await api.get(ref(LEASE, controller.namespace, 'gitops-resync'));
      expect([rule.hits.length, lease.spec.holderIdentity]).toEqual([2, '']);
    }),
  );

  test(
    "with a proxy's 404 is not taken for a missing source",
    inFaultScene({ flags: ['--delete-grace', '0'] }, async (scene, proxy) => {
      const app = await scene.release({ entry: { optional: true } });
      const notFound = { type: 'status', code: 404, body: 'no such route' } as const;
      const rule = proxy.fail({ name: app.source.metadata.name }, notFound, 4);
      await api.annotate(app.source, { touched: 'true' });
      await rule.hit(4);
      await expectDeliveredOnce(scene, app);
    }),
  );
});

describe.concurrent('the cluster', () => {
  test(
    'is out of reach while a source changes: not ready, then one trigger',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      proxy.cut();
      await healthIs(scene.controller, false);
      expect((await scene.controller.probe('/healthz')).status).toBe(200);
      await app.set('b');
      proxy.restore();
      await healthIs(scene.controller, true);
      await expectDeliveredOnce(scene, app, 'b');
    }),
  );
});

test.each([false, true])(
  'a source that was deleted and then cannot be read triggers nothing meanwhile (optional: %s)',
  (optional) =>
    inFaultScene({ flags: ['--debounce', '2s'] }, async (scene, proxy) => {
      const app = await scene.release({ entry: { optional } });
      await api.delete(app.source);
      await app.is('Pending');
      const forbidden = proxy.fail(
        { verb: 'get', name: app.source.metadata.name },
        { type: 'status', code: 403 },
      );
      await app.set('b');
      await forbidden.hit();
      await scene.caughtUp();
      await app.is('Blocked/SourceUnreadable');
      expect(app.triggers).toEqual([]);
      forbidden.lift();
      await expectDeliveredOnce(scene, app, 'b');
    })(),
);
