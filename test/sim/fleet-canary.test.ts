// A canary in a downstream cluster of Fleet is followed down to its pods, as a local one is.
import { describe, expect, test } from 'vitest';
import { secret } from '../support/cluster/objects.ts';
import { cluster } from '../support/cluster/shared-cluster.ts';
import { DEPLOYMENT, envFrom, workload } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { startController } from '../support/program/controller.ts';
import { App, valuesOf } from '../support/scenes/app.ts';
import { AWAITING, HALTED } from '../support/scenes/canary.ts';
import { applyStamped, type Restart, restartPods, stampOf, webChart } from '../support/scenes/charts.ts';
import { withClusters } from '../support/scenes/many-clusters.ts';
import { tier } from '../support/scenes/rollout.ts';
import { startDeployments } from '../support/stand-ins/deployments.ts';
import { startFleet } from '../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';
import { entryFor, helmRelease } from '../support/stand-ins/flux/objects.ts';
import { now, sleep } from '../support/time.ts';

const CANARY = { clusterSelector: { matchLabels: { tier: 'canary' } } };

/** The stand-in for Fleet calls each release ready, whatever its pods do. */
function withCanary({ restart = 'checksum' as Restart, soak = '1m', ...policy }, play) {
  const options = {
    count: 2,
    bundle: { defaultNamespace: 'apps' },
    policy: { waves: [{ ...CANARY, soak }], ...policy },
  };
  return withClusters(options, async ([canary, rest], scene, edges) => {
    const { server } = edges[0];
    const pods = await startDeployments(server, 'apps');
    const chart = webChart(server.api, canary.owner, 'apps', restart);
    scene.fleet.releases.setChart(canary.owner, chart.render);
    await chart.render({ value: 'a' });
    await eventually(() => pods.runs[0]?.endedAt !== undefined);
    const change = (value: string) => Promise.all([canary.set(value), rest.set(value)]);
    await play({ ...chart, canary, rest, change, pods, scene, server, edges }).finally(pods.stop);
  });
}

const watchesOf = (server) => server.direct.watches().length;

describe('a downstream canary', () => {
  test(
    'halts the rollout when its pods fail, and a correction reaches all after its soak',
    withCanary({}, async ({ rest, change, pods }) => {
      await change('wrong');
      expect((await rest.is(HALTED)).message).toContain('Deployment apps/web-web');
      await change('right');
      await sleep(60_000);
      expect(rest.history).toEqual(['a']);
      await rest.delivered('right');
      expect(rest.history).toEqual(['a', 'right']);
      expect(pods.runs.map(({ password }) => password)).toEqual(['a', 'wrong', 'right']);
    }),
  );

  test.each([false, true])('halts it when a pod fails in the soak. After a restart: %s', (restart) =>
    withCanary({ soak: '1h' }, async ({ rest, change, pods, deployment, scene }) => {
      await change('b');
      await sleep(600_000);
      if (restart) await scene.controller.restart();
      await pods.crash(deployment);
      await rest.is(HALTED);
    })(),
  );

  test.each([
    ['wrong', HALTED],
    ['right', 'Current/Deployed'],
  ])('proves nothing until something there restarts its pods: %s', (value, outcome) =>
    withCanary({ restart: 'nothing', soak: '10s' }, async ({ rest, change, deployment, server }) => {
      await change(value);
      await sleep(3_600_000);
      expect((await rest.is(AWAITING)).message).toContain(
        'Nothing has restarted the pods of Deployment apps/web-web',
      );
      await restartPods(server.api, deployment);
      await rest.is(outcome);
    })(),
  );

  test(
    'is followed through a release that it renders there',
    withCanary({}, async ({ canary, rest, change, scene, server }) => {
      const values = (value) => secret('apps', 'nested-values', valuesOf(value));
      const nested = helmRelease('apps', 'nested', [entryFor(values('a'))]);
      const render = ({ value }) => applyStamped(server.api, values(value), stampOf(canary.owner, 'apps'));
      const inner = webChart(server.api, nested, 'apps', 'checksum');
      scene.fleet.releases.setChart(canary.owner, render);
      await Promise.all([render({ value: 'a' }), inner.render({ value: 'a' })]);
      const conditions = [{ type: 'Ready', status: 'True', observedGeneration: 1 }];
      await server.api.patchStatus(await server.api.create(nested), { observedGeneration: 1, conditions });
      await change('wrong');
      await sleep(600_000);
      expect((await rest.is(AWAITING)).message).toContain('Nothing has redeployed HelmRelease apps/nested');
      await inner.render({ value: 'wrong' });
      expect((await rest.is(HALTED)).message).toContain('Deployment apps/nested-web');
    }),
  );

  test.each([
    [403, 'may not list Deployments'],
    [500, 'The Deployments of its cluster cannot be watched'],
  ])('proves nothing if its Deployments answer %i', (code, message) =>
    withCanary({}, async ({ rest, change, server }) => {
      server.direct.addRule(({ resource }) =>
        resource === 'deployments' ? { type: 'status', code } : undefined,
      );
      await change('wrong');
      await sleep(600_000);
      expect((await rest.is(AWAITING)).message).toContain(message);
    })(),
  );

  test(
    'has its cluster listed only while it is at work, and the last wave never',
    withCanary({}, async ({ rest, change, server, edges }) => {
      const idle = watchesOf(server);
      await change('b');
      await eventually(() => watchesOf(server) > idle);
      await sleep(60_000);
      await rest.delivered('b');
      await eventually(() => watchesOf(server) === idle);
      expect(edges[1].server.direct.requests().filter(({ resource }) => resource === 'deployments')).toEqual(
        [],
      );
    }),
  );

  test(
    'goes on being watched through a new kubeconfig',
    withCanary({ soak: '1h' }, async ({ rest, change, pods, deployment, edges: [{ kubeconfig }] }) => {
      await change('b');
      await sleep(600_000);
      const value = `${Buffer.from(kubeconfig.data.value, 'base64')}\n`;
      await cluster.api.apply(secret(kubeconfig.metadata.namespace, kubeconfig.metadata.name, { value }));
      await sleep(10_000);
      await pods.crash(deployment);
      await rest.is(HALTED);
    }),
  );

  test(
    'that hangs when its pods are read delays no other owner',
    withCanary({}, async ({ rest, change, scene, server }) => {
      const local = await scene.release();
      const stall = server.direct.fail({ verb: 'get', resource: 'deployments' }, { type: 'stall' });
      await change('b');
      await stall.hit();
      const began = now();
      await local.rotate('b');
      expect(now() - began).toBeLessThan(5000);
      expect(rest.history).toEqual(['a']);
      stall.lift();
      await sleep(120_000);
      await rest.delivered('b');
    }),
  );

  test(
    "is judged by Fleet's health alone under trustRemoteHealth",
    withCanary(
      { restart: 'nothing', soak: '0', trustRemoteHealth: true },
      async ({ rest, change, server }) => {
        await change('b');
        await rest.delivered('b');
        expect(server.direct.requests().filter(({ resource }) => resource === 'deployments')).toEqual([]);
      },
    ),
  );
});

describe('a canary of an install inside the downstream cluster', () => {
  async function begin(flags: string[]) {
    const [fleet, edge] = [await startFleet(cluster), cluster.simulation!.startCluster()];
    const { namespace } = (await fleet.addCluster('edge', { target: edge })).status;
    const kubeconfig = cluster.kubeconfig(await cluster.createUser(), namespace);
    const policies = JSON.stringify([{ name: 'prod', waves: [tier('canary')] }]);
    const controller = await startController(edge, {
      flags: ['--fleet-management-kubeconfig', kubeconfig, '--policies', policies, ...flags],
    });
    const source = await edge.api.apply(secret('apps', 'values', valuesOf('a')));
    const deploy = async (name: string) => {
      const spec = { ...bundleReading([source], ['edge']), defaultNamespace: 'apps' };
      const [target, owner] = [await fleet.bundle(name, spec), fleet.deployment(name, 'edge')];
      await eventually(() => cluster.api.patch(owner, { metadata: { labels: { tier: name } } }));
      return new App({
        controller,
        releases: fleet.releases,
        owner,
        source,
        target,
        ownerCluster: cluster,
      }).settled();
    };
    const [canary, rest] = [await deploy('canary'), await deploy('rest')];
    return { fleet, edge, controller, canary, rest, pods: await startDeployments(edge, 'apps') };
  }

  test.each([[[]], [['--no-flux', '--no-argocd']]])(
    'is judged by the workloads that bear its stamp: %j',
    async (flags) => {
      const { fleet, edge, controller, canary, rest, pods } = await begin(flags);
      const stamp = stampOf(canary.owner, 'apps');
      // The Secret bears no stamp, so only the Deployment's own leads to it.
      const render = async ({ value }) => {
        const reads = [envFrom(await edge.api.apply(secret('apps', 'unstamped', { password: value })))];
        const options = { reads, annotations: {}, templateAnnotations: { value } };
        await applyStamped(edge.api, workload(DEPLOYMENT, 'apps', 'web', options), stamp);
      };
      fleet.releases.setChart(canary.owner, render);
      await render({ value: 'a' });
      await eventually(() => pods.runs[0]?.endedAt !== undefined);
      await canary.set('wrong');
      await rest.is(HALTED);
      await canary.set('right');
      await rest.delivered('right');
      expect(rest.history).toEqual(['a', 'right']);
      for (const part of [fleet, pods, controller]) await part.stop();
    },
  );
});
