// What must stay true of a reconcile, where only exact timing or counting can show it.
import { describe, expect, test } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import { RESYNC, SECRET } from '../support/cluster/objects.ts';
import { api } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { expectDeliveredOnce, inFaultScene } from '../support/faults/fault-scene.ts';
import type { LogLine } from '../support/program/controller.ts';
import { eventOn, recordOf } from '../support/scenes/records.ts';
import { inScene } from '../support/scenes/scene.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { sleep } from '../support/time.ts';

describe.concurrent('a reconcile', () => {
  test(
    'of one change with one HelmRelease costs one GET, no LIST and at most five writes',
    inScene({ quick: false }, async (scene) => {
      const app = await scene.release();
      await sleep(2000);
      const before = scene.controller.requests().length;
      await app.rotate('b');
      await eventOn(api, app.owner, 'Triggered');
      const requests = scene.controller
        .requests()
        .slice(before)
        .filter(({ resource, verb }) => resource && verb !== 'watch');
      expect(requests.map(({ verb, resource }) => `${verb} ${resource}`).sort()).toEqual([
        'create events',
        'get secrets',
        'patch helmreleases',
        ...Array(3).fill('patch resyncs'),
      ]);
    }),
  );

  test(
    'does not write a wait of under a second',
    inScene({ flags: ['--debounce', '900ms'] }, async (scene) => {
      const app = await scene.release();
      const phases: string[] = [];
      await api.watch(RESYNC, { namespace: scene.namespace }, (_, { status }) => phases.push(status.phase));
      await app.rotate('b');
      expect([...new Set(phases)]).toEqual(['Current', 'Resyncing']);
    }),
  );

  test(
    'makes every write require the version that it was decided on',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      await app.rotate('b');
      await api.delete(app.owner);
      await eventually(async () => !(await recordOf(api, app.owner)));
      const writes = proxy.requests(
        ({ method, namespace }) => ['PATCH', 'DELETE'].includes(method) && namespace === scene.namespace,
      );
      expect(new Set(writes.map(({ method, resource }) => `${method} ${resource}`))).toEqual(
        new Set(['PATCH resyncs', 'PATCH helmreleases', 'DELETE resyncs']),
      );
      for (const { body } of writes)
        expect(body).toMatch(/"resourceVersion":"\d+"|resourceVersion","value":"\d+"/);
    }),
  );

  test(
    'reads a baseline afresh, although an older digest of the source is at hand',
    inFaultScene({}, async (scene, proxy) => {
      const first = await scene.release();
      const [watch] = proxy.watches({ resource: 'secrets' });
      watch.stall();
      await first.set('b');
      const second = await scene.release({ source: first.source });
      watch.drop();
      await expectDeliveredOnce(scene, first, 'b');
      expect(second.triggers).toEqual([]);
    }),
  );

  test(
    'deletes no record while the server still has its owner',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release({ annotations: { 'gitops-resync.io/hold': 'true' } });
      await app.set('b');
      await app.is('Pending/Held');
      let resume = () => {};
      const read = proxy.fail(
        { verb: 'get', resource: 'helmreleases' },
        { type: 'hold', until: new Promise<void>((resolve) => (resume = resolve)) },
      );
      await api.annotate(app.owner, { 'gitops-resync.io/enabled': 'false' });
      await read.hit();
      proxy.watches({ resource: 'helmreleases' })[0].stall();
      await api.annotate(app.owner, { 'gitops-resync.io/enabled': null });
      resume();
      await sleep(5000);
      await app.is('Pending/Held');
      expect(scene.controller.requests({ verb: 'delete' })).toEqual([]);
    }),
  );

  test(
    'does not take a source that it may not read for a missing one',
    inFaultScene({ flags: ['--delete-grace', '0'] }, async (scene, proxy) => {
      const app = await scene.release({ entry: { optional: true } });
      const forbidden = proxy.fail({ name: app.source.metadata.name }, { type: 'status', code: 403 });
      await api.annotate(app.source, { touched: 'true' });
      await app.is('Blocked/SourceUnreadable');
      forbidden.lift();
      await app.is('Current');
      await expectDeliveredOnce(scene, app);
    }),
  );

  test(
    'is not brought forward by its own writes to the record, and its errors are counted',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      const refused = proxy.fail({ verb: 'write', resource: 'helmreleases' }, { type: 'status', code: 403 });
      await app.set('b');
      await refused.hit(8);
      const gaps = refused.hits.slice(1).map(({ at }, index) => at - refused.hits[index].at);
      gaps.forEach((gap, index) => expect(gap).toBeGreaterThanOrEqual(75 * 2 ** index));
      await eventually(async () =>
        expect(await scene.controller.metric('gitops_resync_reconcile_errors_total')).toBe(8),
      );
      expect(await scene.controller.metric('gitops_resync_reconcile_duration_seconds_count')).toBeGreaterThan(
        8,
      );
      expect(await scene.controller.metric('gitops_resync_reconcile_duration_seconds_sum')).toBeGreaterThan(
        0,
      );
    }),
  );

  test(
    'ends at its deadline, and the next one carries on',
    inFaultScene({}, async (scene, proxy) => {
      const sources = await Promise.all(Array.from({ length: 15 }, () => scene.source()));
      proxy.fail({ verb: 'get', resource: 'secrets' }, { type: 'slow', milliseconds: 10_000 });
      const app = await scene.fluxApp(
        helmRelease(
          scene.namespace,
          'slow',
          sources.map((source) => entryFor(source)),
        ),
        sources[0],
      );
      await sleep(125_000);
      await scene.controller.logged(({ error }) => error === 'not finished within 120 s');
      expect((await app.is('Current')).references).toHaveLength(15);
    }),
  );

  test(
    'that a bug ends logs stack frames',
    inFaultScene({}, async (scene, proxy) => {
      const app = await scene.release();
      await app.verified('True');
      // No API server answers so, which is why the program does not expect it.
      proxy.fail({ name: app.source.metadata.name }, { type: 'status', code: 200, body: '{"data":{}}' }, 1);
      await app.rotate('b');
      const { stack } = await scene.controller.logged(({ level }) => level === 'error');
      expect(stack[0]).toMatch(/^at .*digest\.ts:\d+/);
    }),
  );

  test(
    'under a new digest key says so in the log, for the key and for each owner',
    inScene({}, async (scene) => {
      const { controller } = scene;
      const app = await scene.release();
      await controller.restart();
      await scene.caughtUp();
      expect(controller.logs.filter(({ msg }) => /digest key/.test(msg))).toHaveLength(1);
      await api.delete(ref(SECRET, controller.namespace, 'gitops-resync-key'));
      await controller.restart();
      expect((await controller.logged('created a new digest key')).level).toBe('info');
      const about = ({ msg, owner }: LogLine) =>
        msg === 'baselined again under another digest key' && owner.endsWith(app.owner.metadata.name);
      expect((await controller.logged(about)).level).toBe('info');
    }),
  );
});
