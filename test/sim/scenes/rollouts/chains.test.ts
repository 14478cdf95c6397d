// What a member renders stays in its wave, down to the pods.
import { describe, expect, test } from 'vitest';
import { uniqueName } from '../../../support/cluster/cluster.ts';
import { secret } from '../../../support/cluster/objects.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, workload } from '../../../support/cluster/workloads.ts';
import { eventually } from '../../../support/eventually.ts';
import { valuesOf } from '../../../support/scenes/app.ts';
import { AWAITING, HALTED, install, runs, twoWaves, withPods } from '../../../support/scenes/canary.ts';
import { applyStamped, stampOf } from '../../../support/scenes/charts.ts';
import { entriesOf, recordIn, recordOf } from '../../../support/scenes/records.ts';
import { approve } from '../../../support/scenes/rollout.ts';
import { inScene } from '../../../support/scenes/scene.ts';
import { startDeployments } from '../../../support/stand-ins/deployments.ts';
import {
  entryFor,
  helmRelease,
  kustomization,
  REQUESTED_AT,
} from '../../../support/stand-ins/flux/objects.ts';
import { sleep } from '../../../support/time.ts';

describe.concurrent('a wrong password reaches the pods of the canary and no others', () => {
  async function wrongThenRight(pods, canary, rest) {
    await canary.set('wrong');
    expect((await rest.is(HALTED)).message).toContain(
      `Deployment ${canary.deployment.metadata.namespace}/${canary.deployment.metadata.name}`,
    );
    await canary.set('right');
    await runs(pods, rest, ['a', 'right']);
    expect(pods.passwordsOf(canary.deployment)).toEqual(['a', 'wrong', 'right']);
    const [first, second] = pods.runs.filter(({ password }) => password === 'right');
    expect(second.startedAt).toBeGreaterThanOrEqual(first.endedAt);
  }

  test.each([
    ['that are tracked', 'tracked', ['--workloads']],
    ['with a checksum', 'checksum', ['--workloads']],
    ['with a checksum, while workloads are off', 'checksum', []],
    ['that are tracked and have a checksum', 'both', ['--workloads', '--debounce', '1s']],
  ])('%s', (_, restart, flags) =>
    withPods({ flags }, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, restart);
      await wrongThenRight(pods, canary, rest);
      expect(entriesOf(await canary.is('Current'))).toContainEqual(
        expect.objectContaining({ cause: 'Failure' }),
      );
      expect(entriesOf(await rest.is('Current'))).toContainEqual(expect.objectContaining({ cause: 'Halt' }));
    })(),
  );

  test(
    'under Fleet',
    withPods({ fleet: {} }, async (scene, pods) => {
      const source = await scene.source();
      const create = async (name) => {
        const app = await scene.gitRepo({
          source,
          bundle: { labels: { tier: name }, defaultNamespace: scene.namespace },
        });
        return install(scene, scene.fleet.releases, app, 'tracked');
      };
      await wrongThenRight(pods, await create('canary'), await create('rest'));
    }),
  );

  test.each(['a rendered Secret', 'its own spec'])('through a nested release, which gets it by %s', (way) =>
    withPods({}, async (scene, pods) => {
      const { namespace, flux } = scene;
      const source = await api.apply(secret(namespace, 'variables', { value: 'a' }));
      const create = async (name) => {
        const top = await scene.fluxApp(
          kustomization(namespace, name, [entryFor(source)], { labels: { tier: name } }),
          source,
        );
        const values = (value) => secret(namespace, `${name}-values`, valuesOf(value));
        const nested = (value) =>
          way === 'its own spec'
            ? helmRelease(namespace, `${name}-app`, [], { spec: { values: { value } } })
            : helmRelease(namespace, `${name}-app`, [entryFor(values(value))]);
        const render = async ({ value }) => {
          for (const object of [values(value), nested(value)])
            await applyStamped(api, object, stampOf(top.owner));
        };
        await top.settled();
        flux.releases.setChart(top.owner, render);
        await render({ value: 'a' });
        await flux.releases.deployed(nested('a'));
        const { deployment } = await install(scene, flux.releases, { owner: nested('a') }, 'tracked');
        return Object.assign(top, { deployment, set: (value) => top.write({ value }) });
      };
      await wrongThenRight(pods, await create('canary'), await create('rest'));
    })(),
  );

  test(
    'that read the source themselves, whatever their own labels say',
    withPods({}, async (scene, pods) => {
      const source = await scene.source();
      const create = async (name) => {
        const app = await scene.release({ source, labels: { tier: name } });
        const deployment = workload(DEPLOYMENT, scene.namespace, uniqueName(name), {
          reads: [envFrom(source)],
        });
        await applyStamped(api, deployment, stampOf(app.owner));
        await eventually(async () => (await api.get(deployment)).status?.replicas === 1);
        await recordIn(api, deployment, 'Current');
        return Object.assign(app, { deployment });
      };
      const [canary, rest] = [await create('canary'), await create('rest')];
      await canary.set('wrong');
      await rest.is(HALTED);
      await canary.set('right');
      await runs(pods, rest, ['a', 'right']);
    }),
  );

  test(
    'also if an unrelated change follows, which renders nothing new',
    withPods({}, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, 'tracked');
      await canary.set('wrong');
      await rest.is(HALTED);
      await canary.write({ 'values.yaml': 'value: wrong\nreplicas: 2' });
      await scene.flux.releases.deployed(canary.owner, { replicas: 2 });
      await eventually(async () =>
        expect((await canary.is('Current')).rollout.turns[0].failure.until).toBeUndefined(),
      );
      await rest.is(HALTED);
      expect([rest.history, pods.passwordsOf(rest.deployment)]).toEqual([['a'], ['a']]);
    }),
  );

  test(
    'also if Flux deploys a later wave at its interval',
    withPods({}, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, 'tracked');
      await canary.set('wrong');
      await rest.is(HALTED);
      await api.annotate(rest.owner, { [REQUESTED_AT]: 'its-interval' });
      await rest.delivered('wrong');
      await recordIn(api, rest.deployment, HALTED);
      await canary.set('right');
      await runs(pods, rest, ['a', 'right']);
    }),
  );
});

describe.concurrent('an upgrade that fails on pods which are stalled from the content before', () => {
  /** Helm's wait looks before anything can have restarted the pods. */
  function failWhileStalled({ flux: { releases } }, app, failsAnyway = false) {
    let stalled = false;
    releases.setChart(app.owner, async (values) => {
      stalled = Boolean((await api.get(app.deployment)).status.conditions);
      await app.render(values);
    });
    releases.setWait(app.owner, async () => stalled || failsAnyway);
  }

  async function halted(scene, { failsAnyway = false } = {}) {
    const [canary, rest] = await twoWaves(scene, 'tracked');
    await canary.set('wrong');
    await rest.is(HALTED);
    failWhileStalled(scene, canary, failsAnyway);
    return [canary, rest];
  }

  test.each([false, true])('is made once more when they run. With a restart: %s', (restart) =>
    withPods({}, async (scene, pods) => {
      const [canary, rest] = await halted(scene);
      const starting = pods.gates.hold(canary.deployment, 'ready');
      await canary.set('right');
      await starting.reached();
      await canary.is('Resyncing/AwaitingRecovery');
      if (restart) await scene.controller.restart();
      expect([canary.history, rest.history]).toEqual([['a', 'wrong', 'right'], ['a']]);
      starting.release();
      await runs(pods, rest, ['a', 'right']);
      await canary.is('Current/Deployed');
      expect(canary.history).toEqual(['a', 'wrong', 'right', 'right']);
    })(),
  );

  test.each([false, true])('is made once more with no policy too. With a restart: %s', (restart) =>
    inScene({ flags: ['--workloads'] }, async (scene) => {
      const pods = await startDeployments(cluster, scene.namespace);
      const app = await install(scene, scene.flux.releases, await scene.release(), 'tracked');
      await app.set('wrong');
      await recordIn(api, app.deployment, 'Failed');
      failWhileStalled(scene, app);
      const starting = pods.gates.hold(app.deployment, 'ready');
      await app.set('right');
      await starting.reached();
      await app.is('Resyncing/AwaitingRecovery');
      if (restart) await scene.controller.restart();
      starting.release();
      await app.is('Current/Deployed');
      expect(app.history).toEqual(['a', 'wrong', 'right', 'right']);
      pods.stop();
    })(),
  );

  test(
    'halts the rollout if that fails too, and is not made a third time',
    withPods({}, async (scene) => {
      const [canary, rest] = await halted(scene, { failsAnyway: true });
      await canary.set('right');
      await canary.is('Failed/RetriesExceeded');
      await scene.controller.restart();
      await api.annotate(canary.owner, { [REQUESTED_AT]: 'by-hand' });
      await eventually(async () => (await api.get(canary.owner)).status.lastHandledReconcileAt === 'by-hand');
      await sleep(2000);
      await rest.is(HALTED);
      expect([canary.history, rest.history]).toEqual([['a', 'wrong', 'right', 'right'], ['a']]);
    }),
  );

  test.each([
    ['fail with the new content too', 'value: wrong-again', 'wrong-again'],
    ['get no new content', 'value: wrong\nreplicas: 2', 'wrong'],
  ])('is not made again if they %s', (_, values, value) =>
    withPods({}, async (scene) => {
      const [canary, rest] = await halted(scene);
      await canary.write({ 'values.yaml': values });
      await canary.is('Failed/RetriesExceeded');
      await rest.is(HALTED);
      expect([canary.history, rest.history]).toEqual([['a', 'wrong', value], ['a']]);
    })(),
  );

  test(
    'is told from one that fails while they are healthy',
    withPods({}, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, 'tracked');
      scene.flux.releases.setWait(canary.owner, async () => true);
      await canary.set('b');
      await rest.is(HALTED);
      await runs(pods, canary, ['a', 'b']);
      await sleep(2000);
      expect(canary.history).toEqual(['a', 'b']);
    }),
  );
});

describe.concurrent('a canary', () => {
  test(
    'soaks from when its pods are ready, and one approval covers them',
    withPods({ soak: '2s', approval: true }, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, 'tracked');
      const starting = pods.gates.hold(canary.deployment, 'ready');
      await canary.set('b');
      for (const app of [canary, rest]) await app.is(AWAITING).then(() => approve(api, app.owner));
      await starting.reached();
      await scene.controller.restart();
      const [waiting] = (await canary.is('Current/Deployed')).rollout.turns;
      expect([waiting.healthyAt, waiting.rendered.length]).toEqual([undefined, 1]);
      starting.release();
      await runs(pods, rest, ['a', 'b']);
      const [first, second] = pods.runs.filter(({ password }) => password === 'b');
      expect(second.startedAt - first.endedAt).toBeGreaterThanOrEqual(2000);
    }),
  );

  test.each(['tracked', 'checksum'])('whose pod fails in the soak halts the rollout: %s', (restart) =>
    withPods({ soak: '1h' }, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, restart);
      await canary.set('b');
      await eventually(async () =>
        Boolean((await recordOf(api, canary.owner))!.status.rollout.turns[0].healthyAt),
      );
      await pods.crash(canary.deployment);
      expect((await rest.is(HALTED)).message).toContain('has not stayed healthy');
    })(),
  );

  test.each([[['--workloads']], [[]]])('whose pods nothing restarts proves nothing: %j', (flags) =>
    withPods({ soak: '1h', flags }, async (scene, pods) => {
      const [canary, rest] = await twoWaves(scene, 'nothing');
      await canary.set('wrong');
      expect((await rest.is(AWAITING)).message).toContain('Nothing has restarted the pods of Deployment');
      expect(pods.passwordsOf(canary.deployment)).toEqual(['a']);
      await approve(api, rest.owner);
      await rest.delivered('wrong');
    })(),
  );

  test(
    'whose checksum does not cover the Secret proves nothing',
    withPods({}, async (scene) => {
      const [canary, rest] = await twoWaves(scene, 'checksum');
      const { name } = canary.rendered.metadata;
      scene.flux.releases.setChart(canary.owner, ({ value }) =>
        applyStamped(api, secret(scene.namespace, name, { password: value }), stampOf(canary.owner)),
      );
      await canary.set('wrong');
      await rest.is(AWAITING);
    }),
  );

  test(
    'passes an approval of an emptied value on to its pods',
    withPods({}, async (scene, pods) => {
      const [canary] = await twoWaves(scene, 'tracked');
      await canary.set('""');
      await canary.is('Blocked/ValuesEmptied');
      await approve(api, canary.owner);
      await runs(pods, canary, ['a', '']);
    }),
  );
});
