// Records that a person, a backup tool or a newer release has written to.
import { describe, expect, test } from 'vitest';
import type { Manifest } from '../../../support/cluster/api.ts';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { statusOf } from '../../../support/faults/fault-proxy-watch.ts';
import { expectDeliveredOnce, FLUX_ONLY, inFaultScene } from '../../../support/faults/fault-scene.ts';
import type { App } from '../../../support/scenes/app.ts';
import { eventOn, eventsOf, recordOf } from '../../../support/scenes/records.ts';
import { inScene, type Scene } from '../../../support/scenes/scene.ts';
import { entryFor, helmRelease } from '../../../support/stand-ins/flux/objects.ts';

const HOLD = 'gitops-resync.io/hold';
const TRIGGER = 'gitops-resync.io/trigger';
const FAR_AHEAD = '2999-01-01T00:00:00.000Z';
const OTHER_OWNER = { apiVersion: 'v1', kind: 'ConfigMap', name: 'other', uid: 'other' };

type Edit = (record: any) => unknown;

function rewrite(app: App, edit: Edit) {
  return eventually(async () => {
    const record = (await recordOf(api, app.owner))!;
    edit(record);
    return api.replace(record);
  });
}

async function withChangeWaiting(scene: Scene) {
  const app = await scene.release({ annotations: { [HOLD]: 'true' } });
  await app.set('b');
  await app.is('Pending/Held');
  return app;
}

const EDITS: Record<string, Edit> = {
  'a request that does not parse': ({ status }) => (status.request.since = 'yesterday'),
  'a reference that does not parse': ({ status }) => (status.references[0].digest = 5),
  'no reason': ({ status }) => delete status.reason,
  'no references': ({ status }) => (status.references = []),
  'no request': ({ status }) => delete status.request,
  'no digest of what was requested': ({ status }) => delete status.references[0].requested,
  'the phase Current': ({ status }) => (status.phase = 'Current'),
  "another owner's UID": ({ status }) => (status.ownerUID = 'other'),
  "another owner's name": ({ spec }) => (spec.owner.name = 'other'),
  'the mark of a downstream install': ({ status }) => (status.keptDownstream = true),
  'the mark of an ignored source': ({ status }) => (status.references[0].ignored = true),
  'a memo that the adapter cannot read': ({ status }) => (status.request.memo = null),
  'a stage of a newer release': ({ status }) => (status.stage = 'newer'),
  'times far ahead': ({ status }) => {
    for (const field of ['since', 'burstAt', 'changedAt', 'waitingSince']) status.request[field] = FAR_AHEAD;
    status.lastTriggerAt = FAR_AHEAD;
  },
};

describe.concurrent('a change that waits is delivered once', () => {
  const removed: Edit = (record) => delete record.status;

  test.each(Object.entries({ 'no status': removed, ...EDITS }))('when its record gets %s', (_, edit) =>
    inScene({ flags: FLUX_ONLY }, async (scene) => {
      const app = await withChangeWaiting(scene);
      await rewrite(app, edit);
      await scene.caughtUp();
      await app.is('Pending/Held');
      await api.annotate(app.owner, { [HOLD]: null });
      await expectDeliveredOnce(scene, app, 'b');
    })(),
  );

  test.each(Object.entries(EDITS))('when its record got %s while no controller ran', (_, edit) =>
    inScene({ flags: FLUX_ONLY }, async (scene) => {
      const app = await withChangeWaiting(scene);
      await scene.controller.kill();
      await rewrite(app, edit);
      await api.annotate(app.owner, { [HOLD]: null });
      await scene.controller.start();
      await expectDeliveredOnce(scene, app, 'b');
    })(),
  );
});

describe.concurrent('a record', () => {
  test.each([
    ['is removed', (record) => delete record.status],
    ['has a reference that does not parse', ({ status }) => (status.references[0].digest = 5)],
  ])('whose status %s while no controller runs gives a Warning, and no trigger without a change', (_, edit) =>
    inScene({ flags: FLUX_ONLY }, async (scene) => {
      const app = await scene.release();
      await scene.controller.kill();
      await rewrite(app, edit);
      await scene.controller.start();
      expect(await eventOn(api, app.owner, 'RecordDamaged')).toMatchObject({
        type: 'Warning',
        message: expect.stringContaining('gitops-resync trigger'),
      });
      await expectDeliveredOnce(scene, app);
      await app.rotate('b');
    })(),
  );

  test.each<[string, Edit]>([
    ['no ownerReferences', ({ metadata }) => delete metadata.ownerReferences],
    ['a second owner', ({ metadata }) => metadata.ownerReferences.push(OTHER_OWNER)],
    ['a reference to another name', ({ metadata }) => (metadata.ownerReferences[0].name = 'other')],
    ['a reference that blocks', ({ metadata }) => (metadata.ownerReferences[0].blockOwnerDeletion = true)],
    ['an older version in its spec', ({ spec }) => (spec.owner.apiVersion += 'beta1')],
    [
      'an older version throughout',
      ({ metadata, spec }) => (metadata.ownerReferences[0].apiVersion = spec.owner.apiVersion += 'beta1'),
    ],
  ])('that has %s points to its owner again after the next change', (_, edit) =>
    inScene({ flags: FLUX_ONLY }, async (scene) => {
      const app = await scene.release();
      const before = (await recordOf(api, app.owner))!;
      await rewrite(app, edit);
      await app.rotate('b');
      const { metadata, spec } = (await recordOf(api, app.owner))!;
      expect(spec).toEqual(before.spec);
      expect(metadata.ownerReferences).toEqual(before.metadata.ownerReferences);
    })(),
  );

  test(
    'keeps the fields and conditions of a newer release',
    inScene({ flags: [...FLUX_ONLY, '--verify', 'off'] }, async (scene) => {
      const app = await withChangeWaiting(scene);
      const audited = {
        type: 'Audited',
        status: 'Unknown',
        reason: 'Newer',
        lastTransitionTime: '2020-01-01T00:00:00Z',
      };
      await rewrite(app, ({ status }) => {
        status.ledger = [{ token: 'one' }];
        status.references[0].changedBy = 'someone';
        status.request.rollout = { wave: 2 };
        status.conditions = [
          audited,
          { ...status.conditions[0], lastTransitionTime: '2021-01-01T00:00:00Z' },
        ];
      });
      const { resourceVersion } = (await app.set('c')).metadata;
      await eventually(async () =>
        expect(await app.is('Pending/Held')).toMatchObject({
          request: { rollout: { wave: 2 } },
          references: [{ resourceVersion, changedBy: 'someone' }],
          conditions: [{ type: 'Ready', lastTransitionTime: '2021-01-01T00:00:00Z' }, audited],
        }),
      );
      await api.annotate(app.owner, { [HOLD]: null });
      expect(await app.delivered('c')).toMatchObject({
        ledger: [{ token: 'one' }],
        references: [{ changedBy: 'someone' }],
        conditions: [{ type: 'Ready', status: 'True' }, audited],
      });
      expect(await eventsOf(api, app.owner, 'RecordDamaged')).toEqual([]);
    }),
  );

  test(
    'with a wait that began far ahead still reaches --confirm-timeout',
    inScene({ flags: ['--confirm-timeout', '3s'] }, async (scene) => {
      const app = await scene.release();
      scene.flux.gates.hold(app.owner, 'start');
      await app.set('b');
      await app.is('Failed/ConfirmTimeout');
      await rewrite(app, ({ status }) =>
        Object.assign(status, {
          phase: 'Resyncing',
          request: { ...status.request, waitingSince: FAR_AHEAD },
        }),
      );
      await eventually(async () =>
        expect((await app.is('Failed/ConfirmTimeout')).request.waitingSince).not.toBe(FAR_AHEAD),
      );
    }),
  );
});

describe.concurrent('a trigger annotation that was acted on does not fire again', () => {
  const restore = async (app: App) => {
    const { status: _, metadata, ...record } = (await recordOf(api, app.owner))!;
    const { namespace, name, annotations } = metadata;
    const backup = { ...record, metadata: { namespace, name, annotations } } as Manifest;
    await api.delete(backup);
    await api.apply(backup);
  };
  const replaceOwner = async ({ owner, source }: App) => {
    await api.delete(owner);
    await api.create(helmRelease(owner.metadata.namespace!, owner.metadata.name, [entryFor(source)]));
  };

  test.each([
    ['on a record that is restored without its status', restore, false],
    ['on a record that is restored without its status while no controller runs', restore, true],
    ["on a record that outlives its owner's UID", replaceOwner, true],
  ])('%s', (_, mishap, stopped) =>
    inScene({ flags: FLUX_ONLY }, async (scene) => {
      const app = await scene.release();
      const ask = async (value: string, triggers: number) => {
        await api.annotate((await recordOf(api, app.owner))!, { [TRIGGER]: value });
        await eventually(() => expect(app.triggers).toHaveLength(triggers));
        await app.is('Current/Unchanged');
      };
      await ask('old', 1);
      if (stopped) await scene.controller.kill();
      await mishap(app);
      if (stopped) await scene.controller.start();
      await scene.caughtUp();
      await app.is('Current');
      expect(app.triggers).toHaveLength(1);
      await ask('new', 2);
    })(),
  );
});

test(
  'a record that is refused gives a Warning and counts as Blocked, and its change follows',
  inFaultScene({}, async (scene, proxy) => {
    const body = JSON.stringify({ ...statusOf(403), message: 'exceeded quota: records' });
    const quota = proxy.fail({ verb: 'write', resource: 'resyncs' }, { type: 'status', code: 403, body });
    const source = await scene.source();
    const app = await scene.fluxApp(helmRelease(scene.namespace, 'app', [entryFor(source)]), source);
    expect(await eventOn(api, app.owner, 'RecordRefused')).toMatchObject({
      type: 'Warning',
      message: expect.stringContaining('exceeded quota'),
    });
    const owners = (phase: string) => scene.controller.metric('gitops_resync_owners', { phase });
    expect([await owners('Blocked'), await owners('Current')]).toEqual([1, 0]);

    await app.running();
    await app.set('b');
    await quota.hit(quota.hits.length + 2);
    expect(await eventsOf(api, app.owner, 'RecordRefused')).toHaveLength(1);
    quota.lift();
    await expectDeliveredOnce(scene, app, 'b');
    expect(await owners('Blocked')).toBe(0);
  }),
);
