// One fault at a time between the controller and the API server. Those that take long are in availability.test.ts.
import { describe, expect, test } from 'vitest';
import { ref } from '../support/api.ts';
import { eventually } from '../support/eventually.ts';
import type { Fault, Match } from '../support/fault-proxy.ts';
import { statusOf } from '../support/fault-proxy-watch.ts';
import { expectDeliveredOnce, healthIs, inFaultScene } from '../support/fault-scene.ts';
import { secret } from '../support/objects.ts';
import { eventOn, eventsOf, recordOf } from '../support/records.ts';
import { LEASE } from '../support/replicas.ts';
import { api, cluster } from '../support/shared-cluster.ts';
import { helmRelease } from '../support/stand-ins/flux-objects.ts';

const SECRET_WATCH = { verb: 'watch', resource: 'secrets' } as const;

describe.concurrent('a watch', () => {
  test(
    'that is dropped, or ends in mid-line or in garbage, resumes with no list',
    inFaultScene({}, async (scene, proxy) => {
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
    }),
  );

  test(
    'is read when it comes byte by byte, with characters of several bytes',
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
    'that gets 410 lists again, also after a 410 in mid-list, and finds what changed and what went',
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
    'by going silent during start-up is tried again',
    inFaultScene({}, async (scene, proxy) => {
      await scene.controller.stop();
      const rule = proxy.fail({ url: '/apis' }, { type: 'stall' }, 1);
      await scene.controller.start();
      expect(rule.hits).toHaveLength(1);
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

  test('revokes one namespace and restores it: the others go on, and nothing is lost', async () => {
    const [user, other, controllerNamespace] = await Promise.all([
      cluster.createUser([]),
      cluster.namespace(),
      cluster.namespace(),
    ]);
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
    const grant = (namespace: string) => cluster.grant(user, { namespace, rules });
    await Promise.all([grant(other), grant(controllerNamespace)]);
    await inFaultScene({ user, controllerNamespace, namespaces: [other] }, async (scene, proxy) => {
      const binding = await grant(scene.namespace);
      const [changed, optional] = await Promise.all([
        scene.release(),
        scene.release({ entry: { optional: true } }),
      ]);
      const source = await api.create(secret(other, 'values', { 'values.yaml': 'a' }));
      const entry = { kind: 'Secret', name: 'values' };
      const bystander = await scene.fluxApp(helmRelease(other, 'app', [entry]), source);
      await bystander.is('Current');

      await api.delete(binding);
      await eventually(async () => {
        for (const watch of proxy.watches({ namespace: scene.namespace })) watch.drop();
        expect((await scene.controller.probe('/readyz')).body).toMatch(/Secret: .*forbidden/);
      });
      await Promise.all([changed.set('b'), bystander.set('b')]);
      await bystander.is('Resyncing/Triggered');
      expect(changed.triggers).toEqual([]);

      await grant(scene.namespace);
      await healthIs(scene.controller, true);
      await expectDeliveredOnce(scene, changed, 'b');
      await expectDeliveredOnce(scene, optional);
    })();
  });

  test(
    "refuses the patch of one owner by policy: that one is Failed with the server's message, and is retried",
    inFaultScene({}, async (scene, proxy) => {
      const [refused, other] = await Promise.all([scene.release(), scene.release()]);
      const { name } = refused.owner.metadata;
      const apiVersion = 'admissionregistration.k8s.io/v1';
      const rule = { apiGroups: ['helm.toolkit.fluxcd.io'], apiVersions: ['*'], resources: ['helmreleases'] };
      await api.create({
        ...{ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata: { name } },
        spec: {
          matchConstraints: { resourceRules: [{ ...rule, operations: ['UPDATE'], resourceNames: [name] }] },
          validations: [{ expression: 'false', message: 'frozen for the audit' }],
        },
      });
      const binding = await api.create({
        ...{ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata: { name } },
        spec: { policyName: name, validationActions: ['Deny'] },
      });
      await eventually(() => expect(api.annotate(refused.owner, { probe: 'x' })).rejects.toThrow('frozen'));

      await Promise.all([refused.set('b'), other.set('b')]);
      expect((await refused.is('Failed/Refused')).message).toContain('frozen for the audit');
      await eventOn(api, refused.owner, 'Refused');
      await expectDeliveredOnce(scene, other, 'b');
      await eventually(() => proxy.requests({ verb: 'write', name }).length >= 3);

      await api.delete(binding);
      await expectDeliveredOnce(scene, refused, 'b');
      await eventOn(api, refused.owner, 'Recovered');
    }),
  );
});
