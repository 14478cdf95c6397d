// Events that must not open a gate. `c` is the canary, and `b` follows.
import { describe, expect, test } from 'vitest';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { valuesOf } from '../../../support/scenes/app.ts';
import { entriesOf, eventOn } from '../../../support/scenes/records.ts';
import { approve, BROKEN, CANARY_FIRST, releasesIn, tier, under } from '../../../support/scenes/rollout.ts';
import { inScene } from '../../../support/scenes/scene.ts';
import { entryFor, helmRelease } from '../../../support/stand-ins/flux/objects.ts';

const HALTED = 'Blocked/RolloutHalted';
const AWAITING = 'Blocked/AwaitingApproval';
const WAITING = 'Pending/AwaitingWave';
const SOAKING = { waves: [{ ...tier('canary'), soak: '10m' }] };
const hold = ({ owner }, value: string | null) => api.annotate(owner, { 'gitops-resync.io/hold': value });
const keyOf = ({ metadata: { namespace, name } }) => `Secret ${namespace}/${name}`;

async function inSoak(scene) {
  const [c, b] = await releasesIn(scene, 'canary', 'rest');
  await c.rotate('b');
  await b.is(WAITING);
  return [c, b];
}

async function staysAt(scene, app, state: string) {
  await scene.caughtUp();
  const status = await app.is(state);
  expect(app.triggers).toEqual([]);
  return status;
}

describe.concurrent('content that goes and comes back is the same rollout', () => {
  const ways = [
    ['deleted', (app) => api.delete(app.source), 'Blocked/SourceMissing'],
    ['overwritten', (app) => app.write({ 'values.yaml': '' }), 'Blocked/ValuesEmptied'],
  ] as const;

  describe.each(ways)('when the Secret is %s', (_, takeAway, meanwhile) => {
    async function awayAndBack(apps, data) {
      await takeAway(apps[0]);
      await Promise.all(apps.map((app) => app.is(meanwhile)));
      await apps[0].write(data);
    }

    test(
      'in the soak',
      inScene(under(SOAKING), async (scene) => {
        const [c, b] = await inSoak(scene);
        const { healthyAt } = (await c.is('Current')).rollout.turns[0];
        await awayAndBack([c, b], valuesOf('b'));
        await staysAt(scene, b, WAITING);
        expect((await c.is('Current')).rollout.turns).toMatchObject([{ healthyAt }]);
      }),
    );

    test(
      'after a halt',
      inScene(under(SOAKING), async (scene) => {
        const [c, b] = await releasesIn(scene, 'canary', 'rest');
        await c.write(BROKEN);
        await b.is(HALTED);
        await awayAndBack([c, b], BROKEN);
        await staysAt(scene, b, HALTED);
      }),
    );

    test(
      'after an approval',
      inScene(under({ ...CANARY_FIRST, approval: true }), async (scene) => {
        const [c, b] = await releasesIn(scene, 'canary', 'rest');
        await c.set('b');
        await b.is(AWAITING).then(() => approve(api, b.owner));
        await b.is(WAITING);
        await awayAndBack([c, b], valuesOf('b'));
        await c.is(AWAITING).then(() => approve(api, c.owner));
        await b.delivered('b');
      }),
    );
  });
});

describe.concurrent('a canary that has gone has not passed', () => {
  test(
    'and its failure halts an owner that was held meanwhile',
    inScene(under(SOAKING), async (scene) => {
      const [c, b] = await releasesIn(scene, 'canary', 'rest');
      await hold(b, 'true');
      await c.write(BROKEN);
      await c.is('Failed');
      await scene.caughtUp();
      await api.delete(c.owner);
      await scene.controller.restart();
      await hold(b, null);
      await staysAt(scene, b, HALTED);
    }),
  );

  const again = async (scene, { owner, source }) => {
    await api.delete(owner);
    await api.create(
      helmRelease(scene.namespace, owner.metadata.name, [entryFor(source)], { labels: { tier: 'canary' } }),
    );
  };
  test.each([
    ['deleted', (_, c) => api.delete(c.owner)],
    ['created again', again],
    ['moved to another wave', (_, c) => api.patch(c.owner, { metadata: { labels: { tier: 'rest' } } })],
    ['opted out', (_, c) => api.annotate(c.owner, { 'gitops-resync.io/enabled': 'false' })],
  ])('if it is %s in its soak', (_, remove) =>
    inScene(under(SOAKING), async (scene) => {
      await scene.release({ labels: { tier: 'canary' } });
      const [c, b] = await inSoak(scene);
      await remove(scene, c);
      expect((await staysAt(scene, b, AWAITING)).message).toContain('No owner in wave 1 has passed');
      await approve(api, b.owner);
      await b.delivered('b');
    })(),
  );

  test(
    'if it is created again with the change while no controller runs',
    inScene(under(SOAKING), async (scene) => {
      const [c, b] = await releasesIn(scene, 'canary', 'rest');
      await scene.controller.kill();
      await c.set('b');
      await again(scene, c);
      await scene.controller.start();
      await staysAt(scene, b, AWAITING);
    }),
  );
});

describe.concurrent('a wave', () => {
  test(
    'whose selector matches no owner at all is a mistake, until one has the label',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [b] = await releasesIn(scene, 'kanary');
      await b.set('b');
      await staysAt(scene, b, AWAITING);
      expect(await eventOn(api, b.owner, 'AwaitingApproval')).toMatchObject({
        type: 'Warning',
        message: expect.stringContaining('The selector of wave 1 matches no tracked owner'),
      });
      // This one reads another source, so the wave is skipped.
      await scene.release({ labels: { tier: 'canary' } });
      await b.delivered('b');
    }),
  );
});

describe.concurrent('an approval', () => {
  test(
    'of one source passes no halt of another',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [c] = await releasesIn(scene, 'canary');
      const two = await scene.source();
      const manifest = helmRelease(scene.namespace, 'both', [entryFor(two), entryFor(c.source)], {
        labels: { tier: 'rest' },
      });
      const b = await (await scene.fluxApp(manifest, two)).settled();
      await c.write(BROKEN);
      await b.set('other');
      await eventually(async () => (await b.is(HALTED)).request.causes.length === 2);
      await approve(api, b.owner, { sources: [keyOf(two)], now: true, by: 'oidc:Ann Lee' });
      const status = await staysAt(scene, b, HALTED);
      expect(entriesOf(status)[0]).toMatchObject({
        cause: 'Approval',
        source: keyOf(two),
        by: 'oidc:Ann Lee',
      });
      await approve(api, b.owner, { sources: [keyOf(c.source)] });
      await b.is('Failed');
    }),
  );

  test(
    'passes no failure that the approver has not seen',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [c, b] = await releasesIn(scene, 'canary', 'rest');
      const installing = scene.flux.gates.hold(c.owner, 'install');
      await c.write(BROKEN);
      await b.is(WAITING);
      await scene.controller.kill();
      await approve(api, b.owner, { now: true });
      installing.release();
      await scene.controller.start();
      await c.is('Failed');
      await staysAt(scene, b, HALTED);
    }),
  );

  test(
    'without the soak still waits until the canary is deployed and healthy',
    inScene(under(SOAKING), async (scene) => {
      const [c, b] = await releasesIn(scene, 'canary', 'rest');
      const installing = scene.flux.gates.hold(c.owner, 'install');
      await c.set('b');
      await b.is(WAITING);
      await approve(api, b.owner, { noSoak: true });
      await staysAt(scene, b, WAITING);
      installing.release();
      await b.delivered('b');
      expect((await c.is('Current')).rollout.turns[0].soaked).toBeUndefined();
    }),
  );
});
