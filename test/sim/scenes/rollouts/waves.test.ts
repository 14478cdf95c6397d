import { describe, expect, test } from 'vitest';
import { api } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { recordOf } from '../../../support/scenes/records.ts';
import { allAre, approve, CANARY_FIRST, releasesIn, tier, under } from '../../../support/scenes/rollout.ts';
import { inScene } from '../../../support/scenes/scene.ts';
import { REQUESTED_AT } from '../../../support/stand-ins/flux/objects.ts';

describe.concurrent('waves', () => {
  test(
    'go one after the other, each after the soak of the one before, and leave other owners alone',
    inScene(under({ waves: [{ ...tier('canary'), soak: '2s' }, tier('early')] }), async (scene) => {
      const [canary, early, rest] = await releasesIn(scene, 'canary', 'early', 'rest');
      const free = await scene.release({ source: canary.source });
      const installing = scene.flux.gates.hold(canary.owner, 'install');
      await canary.set('b');
      await free.delivered('b');
      const [waiting] = await allAre([early, rest], 'Pending/AwaitingWave');
      expect(waiting.message).toContain(
        `wave 2 of policy prod, and waits for wave 1 (HelmRelease ${scene.namespace}/${canary.owner.metadata.name})`,
      );
      expect(waiting.message).toContain('Flux still reads the source at its own interval');

      installing.release();
      const turns = [];
      for (const app of [rest, early, canary]) turns.unshift((await app.delivered('b')).rollout.turns[0]);
      expect(Date.parse(turns[1].startedAt) - Date.parse(turns[0].healthyAt)).toBeGreaterThanOrEqual(2000);
      expect(turns[2].startedAt >= turns[1].endedAt).toBe(true);
      expect([canary, early, rest].map(({ triggers }) => triggers.length)).toEqual([1, 1, 1]);
      expect((await free.is('Current')).rollout).toBeUndefined();
    }),
  );

  test(
    'keep to maxUpdate, also through a crash',
    inScene(under({ waves: [{ maxUpdate: '40%' }] }), async (scene) => {
      const apps = await releasesIn(scene, ...Array(6).fill('any'));
      const gates = apps.map(({ owner }) => scene.flux.gates.hold(owner, 'install'));
      const triggered = () => apps.filter(({ triggers }) => triggers.length > 0);
      await apps[0].set('b');
      await eventually(() => triggered().length === 2);
      await allAre(
        apps.filter((app) => !triggered().includes(app)),
        'Pending/AwaitingWave',
      );
      await scene.controller.kill();
      await scene.controller.start();
      await scene.caughtUp();
      expect(triggered()).toHaveLength(2);

      gates[apps.indexOf(triggered()[0])].release();
      await eventually(() => triggered().length === 3);
      await scene.caughtUp();
      expect(triggered()).toHaveLength(3);
      gates.forEach((gate) => gate.release());
      await Promise.all(apps.map((app) => app.delivered('b')));
      expect(apps.map(({ triggers }) => triggers.length)).toEqual(Array(6).fill(1));
    }),
  );

  test(
    'keep their order for a change that was made while no controller ran',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [rest, canary] = await releasesIn(scene, 'rest', 'canary');
      await scene.controller.kill();
      const installing = scene.flux.gates.hold(canary.owner, 'install');
      await canary.set('b');
      await scene.controller.start({ flags: ['--debounce', '0'] });
      await rest.is('Pending/AwaitingWave');
      expect(rest.triggers).toEqual([]);
      expect(await scene.controller.metric('gitops_resync_owners', { phase: 'Pending' })).toBe(1);
      installing.release();
      await rest.delivered('b');
    }),
  );

  test(
    'do not wait for a canary that reads another key',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary] = await releasesIn(scene, 'canary');
      await canary.write({ 'values.yaml': 'value: a', other: 'value: a' });
      const rest = await scene.release({
        source: canary.source,
        labels: { tier: 'rest' },
        entry: { valuesKey: 'other' },
      });
      await canary.write({ 'values.yaml': 'value: a', other: 'value: b' });
      await rest.delivered('b');
      expect(canary.triggers).toEqual([]);
    }),
  );

  test(
    'wait for an approval when a held canary is deleted',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      await api.annotate(canary.owner, { 'gitops-resync.io/hold': 'true' });
      await canary.set('b');
      await Promise.all([canary.is('Pending/Held'), rest.is('Pending/AwaitingWave')]);
      await api.delete(canary.owner);
      await rest.is('Blocked/AwaitingApproval');
      await approve(api, rest.owner);
      await rest.delivered('b');
    }),
  );

  test(
    'hold a resync that a person asks for, too',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      const starting = scene.flux.gates.hold(canary.owner, 'start');
      await api.annotate((await recordOf(api, canary.owner))!, { 'gitops-resync.io/trigger': '1' });
      await canary.is('Resyncing');
      await api.annotate((await recordOf(api, rest.owner))!, { 'gitops-resync.io/trigger': '1' });
      await rest.is('Pending/AwaitingWave');
      starting.release();
      await allAre([canary, rest], 'Current/Unchanged');
    }),
  );

  test(
    'say so when the tool deploys the change by itself',
    inScene(under(CANARY_FIRST), async (scene) => {
      const [canary, rest] = await releasesIn(scene, 'canary', 'rest');
      scene.flux.gates.hold(canary.owner, 'install');
      await canary.set('b');
      await rest.is('Pending/AwaitingWave');
      await api.annotate(rest.owner, { [REQUESTED_AT]: 'its-interval' });
      expect((await rest.delivered('b')).message).toContain('The tool has deployed the change by itself');
      expect(rest.triggers).toEqual([]);
    }),
  );
});
