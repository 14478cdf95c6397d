// One Bundle on many downstream clusters, under the default pace.
import { describe, expect, test } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import { secret } from '../support/cluster/objects.ts';
import { api } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import type { App } from '../support/scenes/app.ts';
import { withClusters } from '../support/scenes/many-clusters.ts';
import { eventsOf } from '../support/scenes/records.ts';
import { allAre, approve, BROKEN } from '../support/scenes/rollout.ts';
import { CLUSTER_GROUP, FLEET_CLUSTER } from '../support/stand-ins/fleet/objects.ts';
import { now, sleep } from '../support/time.ts';

const upgradesOf = (apps: App[]) => apps.map(({ history }) => history.length - 1);

async function rotateWithinAMinute(apps: App[]) {
  for (const app of apps) await Promise.all([app.set('b'), sleep(60_000 / apps.length)]);
  await sleep(60_000);
  for (const app of apps) await app.delivered('b');
  for (const { owner } of apps) expect(await eventsOf(api, owner, 'Flapping')).toEqual([]);
}

describe('copies of a Secret in 20 clusters', () => {
  test(
    'that rotate one after another cost one upgrade each',
    withClusters({ count: 20 }, async (apps) => {
      await rotateWithinAMinute(apps);
      expect(upgradesOf(apps)).toEqual(Array(20).fill(1));
    }),
  );

  test(
    'that do so under strategy owner are not called flapping, and the Event advises auto',
    withClusters({ count: 20, strategy: 'owner' }, async (apps) => {
      await rotateWithinAMinute(apps);
      const [first] = await eventsOf(api, apps[0].target, 'Triggered');
      expect(first.message).toMatch(/19 clusters that have no change.*fleet-strategy: auto/);
    }),
  );

  test.each(['auto', 'owner'])('that rotate together cost one raise under strategy %s', (strategy) =>
    withClusters({ count: 20, strategy }, async (apps) => {
      for (const app of apps) await Promise.all([app.set('b'), sleep(75)]);
      for (const app of apps) await app.delivered('b');
      expect([apps[0].triggers.length, upgradesOf(apps)]).toEqual([1, Array(20).fill(1)]);
    })(),
  );
});

describe('single redeploys', () => {
  /** A Bundle whose chart could move, so that the number is never raised. */
  const rolling = (rolloutStrategy: object) => ({
    rolloutStrategy,
    helm: {
      repo: 'https://charts.invalid',
      valuesFrom: [{ secretKeyRef: { namespace: 'apps', name: 'values' } }],
    },
  });
  const setAll = (apps: App[], text: string) =>
    Promise.all(apps.map((app) => app.write({ 'values.yaml': text })));
  const becomeReady = (apps: App[]) =>
    Promise.all(apps.map(({ owner }) => api.patchStatus(owner, { ready: true })));

  test.each([2, '34%'])('keep to maxUnavailable %s, also across a restart', (maxUnavailable) =>
    withClusters({ count: 6, bundle: rolling({ maxUnavailable }) }, async (apps, { controller }) => {
      await setAll(apps, 'value: b\nunready: true');
      const started = () => apps.filter(({ history }) => history.length > 1);
      for (const wave of [2, 4]) {
        await sleep(60_000);
        expect(started()).toHaveLength(wave);
        for (const app of apps) if (!started().includes(app)) await app.is('Pending/RolloutLimit');
        await controller.restart();
        await becomeReady(started());
      }
      await sleep(60_000);
      await becomeReady(apps);
      for (const app of apps) await app.delivered('b');
      expect(upgradesOf(apps)).toEqual(Array(6).fill(1));
    })(),
  );

  test.each([
    ['name', { clusterName: 'edge-100' }],
    ['labels', { clusterSelector: { matchLabels: { tier: 'canary' } } }],
    ['group', { clusterGroup: 'canaries' }],
  ])('wait for a partition that is chosen by %s', (_, canary) => {
    const rest = { name: 'rest', clusterSelector: { matchLabels: { tier: 'rest' } } };
    const partitions = [{ name: 'canary', maxUnavailable: 0, ...canary }, rest];
    return withClusters({ count: 4, bundle: rolling({ partitions }) }, async (apps, { fleet }) => {
      const selector = { matchLabels: { tier: 'canary' } };
      await api.create({ ...ref(CLUSTER_GROUP, fleet.workspace, 'canaries'), spec: { selector } });
      await setAll(apps.slice(1), 'value: b');
      await setAll(apps.slice(0, 1), 'value: b\nunready: true');
      await sleep(120_000);
      expect(upgradesOf(apps)).toEqual([1, 0, 0, 0]);
      expect((await apps[1].is('Pending/RolloutLimit')).message).toContain('partition canary');
      await becomeReady(apps.slice(0, 1));
      for (const app of apps) await app.delivered('b');
    })();
  });

  test(
    'start with the first partition where no limit holds the second',
    withClusters(
      {
        count: 3,
        bundle: rolling({ partitions: [102, 100, 101].map((n) => ({ clusterName: `edge-${n}` })) }),
      },
      async (apps, { controller }) => {
        for (const app of apps) await Promise.all([app.set('b'), sleep(600)]);
        for (const app of apps) await app.delivered('b');
        const order = controller.writes({ resource: 'bundledeployments' }).map(({ namespace }) => namespace);
        expect(order).toEqual([2, 0, 1].map((n) => apps[n].owner.metadata.namespace));
      },
    ),
  );
});

describe('a downstream cluster', () => {
  test(
    'is never listed, and only the kinds that are read there are watched',
    withClusters({ count: 1 }, async ([app], _, [{ server }]) => {
      await server.api.create(secret('apps', 'unreferenced', {}));
      await app.verified('True');
      await app.rotate('b');
      const asked = server.direct.requests();
      const release = `secrets/sh.helm.release.v1.${app.owner.metadata.name}`;
      expect(new Set(asked.map(({ resource, name }) => `${resource}/${name ?? ''}`))).toEqual(
        new Set(['secrets/', 'secrets/values', `${release}.v1`, `${release}.v2`]),
      );
      expect(asked.filter(({ verb }) => verb === 'list').map(({ url }) => url)).toEqual([
        '/api/v1/secrets?limit=1',
      ]);
    }),
  );

  test(
    'that hangs just after a change delays no other owner, though twelve do with eight Bundles each',
    withClusters({ count: 13, bundles: [...'abcdefgh'] }, async ([healthy, ...hanging], scene, edges) => {
      const local = await scene.release();
      const stalls = edges
        .slice(1)
        .map(({ server }) => server.direct.fail({ verb: 'get' }, { type: 'stall' }));
      await Promise.all(hanging.map((app) => app.set('b')));
      await Promise.all(stalls.map(({ hit }) => hit()));
      const began = now();
      await Promise.all([local.rotate('b'), healthy.rotate('b')]);
      expect(now() - began).toBeLessThan(3000);
      await hanging[0].is('Pending/ClusterUnreachable');
      for (const { lift } of stalls) lift();
      for (const app of hanging) await app.delivered('b');
    }),
  );

  test(
    'is one of a bounded number that a new leader connects to at once, and local owners do not wait',
    withClusters({ count: 40 }, async (apps, scene, edges) => {
      const local = await scene.release();
      await scene.controller.stop();
      await Promise.all([local.set('b'), apps[39].set('b')]);
      const slow = edges.map(({ server }) =>
        server.direct.fail({ verb: 'list' }, { type: 'slow', milliseconds: 10_000 }),
      );
      await scene.controller.start();
      await local.delivered('b');
      await apps[39].delivered('b');
      const times = slow.map(({ hits }) => hits[0].at);
      expect(times.filter((at) => at < Math.min(...times) + 900).length).toBeLessThanOrEqual(16);
      expect(local.triggers[0].at).toBeLessThan(Math.min(...times) + 2500);
    }),
  );

  test(
    'is left when its kubeconfig has been gone for --delete-grace, and caught up when that returns',
    withClusters({ count: 1 }, async ([app], _, [{ server, kubeconfig }]) => {
      await api.delete(kubeconfig);
      await app.rotate('b');
      expect((await app.is('Blocked/KubeconfigRefused')).message).toContain('is missing');
      await eventually(() => server.direct.watches().length === 0);
      const asked = server.direct.requests().length;
      await app.set('c');
      await sleep(120_000);
      expect(server.direct.requests()).toHaveLength(asked);
      await api.create({
        ...kubeconfig,
        metadata: ref(kubeconfig, kubeconfig.metadata.namespace, 'edge-100').metadata,
      });
      await app.delivered('c');
    }),
  );
});

describe.concurrent('under a policy', () => {
  const policy = { waves: [{ clusterSelector: { matchLabels: { tier: 'canary' } } }], skew: '10m' };

  test.each(['auto', '', 'deployment'])(
    'a bad value stops at the canary, and its correction reaches all, with strategy "%s"',
    (strategy) =>
      withClusters({ count: 3, strategy, policy }, async (apps) => {
        const [canary, ...rest] = apps;
        for (const app of apps.toReversed()) await app.write(BROKEN);
        await allAre(rest, 'Blocked/RolloutHalted');
        // The others still have the bad value, which the canary's success says nothing about.
        await canary.rotate('c');
        await sleep(1_200_000);
        await allAre(rest, 'Blocked/RolloutHalted');
        await canary.rotate('d');
        for (const app of rest) await app.rotate('d');
        expect(rest.map(({ history }) => history)).toEqual([
          ['a', 'd'],
          ['a', 'd'],
        ]);
      })(),
  );

  test(
    'a copy that changes first waits for the canary or an approval, and for at most skew if its content was another',
    withClusters({ count: 4, policy }, async ([canary, ...rest]) => {
      await rest[0].set('b');
      await sleep(500_000);
      expect((await rest[0].is('Pending/AwaitingWave')).message).toMatch(
        /copy of the source, .* has until \S+Z to change/,
      );
      await canary.rotate('b');
      await rest[0].delivered('b');
      await rest[1].rotate('b');

      await Promise.all([rest[0].set('c'), rest[1].set('c')]);
      await sleep(500_000);
      await approve(api, rest[0].owner);
      await rest[0].delivered('c');
      expect(rest[1].history).toEqual(['a', 'b']);
      await sleep(100_000);
      expect((await rest[1].is('Blocked/AwaitingApproval')).message).toContain('has not got this content');

      await rest[0].set('d');
      await sleep(590_000);
      expect(rest[0].history).toEqual(['a', 'b', 'c']);
      await rest[0].delivered('d');
      expect(rest[1].history).toEqual(['a', 'b']);
    }),
  );

  test(
    'no copy gets a value that the canary has missed between two refreshes',
    withClusters({ count: 2, policy }, async ([canary, rest]) => {
      await rest.set('short-lived');
      await canary.rotate('c');
      await sleep(3_600_000);
      await rest.rotate('c');
      expect(rest.history).toEqual(['a', 'c']);
    }),
  );

  test(
    'a copy that changes long after the canary failed is halted too',
    withClusters({ count: 2, policy }, async ([canary, late]) => {
      await canary.write(BROKEN);
      await sleep(3_600_000);
      await late.write(BROKEN);
      await late.is('Blocked/RolloutHalted');
    }),
  );

  test(
    'strategy owner raises nothing past a gate',
    withClusters({ count: 2, strategy: 'owner', policy }, async (apps) => {
      await Promise.all(apps.map((app) => app.set('b')));
      await apps[0].is('Blocked/SiblingGated');
      expect(upgradesOf(apps)).toEqual([0, 0]);
    }),
  );
});

test(
  'a hold on a Cluster holds everything in it, whatever the Bundle says',
  withClusters({ count: 2 }, async ([held, free], { fleet }, edges) => {
    const target = ref(FLEET_CLUSTER, fleet.workspace, edges[0].name);
    await api.annotate(held.target, { 'gitops-resync.io/hold': 'false' });
    await api.annotate(target, { 'gitops-resync.io/hold': 'true' });
    await Promise.all([held.set('b'), free.rotate('b')]);
    expect((await held.is('Pending/Held')).message).toContain(
      `taken off Cluster ${fleet.workspace}/${edges[0].name}`,
    );
    expect(held.history).toEqual(['a']);
    await api.annotate(target, { 'gitops-resync.io/hold': null });
    await held.delivered('b');
  }),
);
