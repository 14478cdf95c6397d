import { afterAll, beforeAll, expect, test } from 'vitest';
import { kubeconfigOf } from '../../support/cluster/cluster.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { startPrefixProxy } from '../../support/faults/prefix-proxy.ts';
import { startController } from '../../support/program/controller.ts';
import { type Scene, startScene } from '../../support/scenes/scene.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';
import { now } from '../../support/time.ts';

const flux = { adapter: 'flux' };
let scene: Scene;
let proxy: Awaited<ReturnType<typeof startPrefixProxy>>;
beforeAll(async () => {
  proxy = await startPrefixProxy(cluster);
  const user = { ...(await cluster.createUser()), server: proxy.server };
  scene = await startScene({ user, fleet: {}, flags: ['--leader-elect', '--fleet-downstream'] });
});
afterAll(async () => {
  await scene.stop();
  await proxy.stop();
});

const read = async (name: string, labels = {}, controller = scene.controller) =>
  (await controller.metric(`gitops_resync_${name}`, labels))!;
const reaches = (name: string, labels: object, value: number, controller = scene.controller) =>
  eventually(async () => expect(await read(name, labels, controller), name).toBe(value));

// The cases build on each other's counts.
test('counters start at zero, so that their first event is an increase', async () => {
  for (const adapter of ['flux', 'fleet', 'argocd']) {
    expect(await read('triggers_total', { adapter, outcome: 'refused' })).toBe(0);
    expect(await read('resyncs_total', { adapter, outcome: 'failed' })).toBe(0);
    expect(await read('change_to_trigger_seconds_count', { adapter })).toBe(0);
  }
  expect(await read('leader')).toBe(1);
  expect(await scene.controller.metric('process_resident_memory_bytes')).toBeGreaterThan(20e6);
});

test('a change is counted and timed from the trigger to the confirmation', async () => {
  const app = await scene.release({ annotations: { 'gitops-resync.io/debounce': '300ms' } });
  await reaches('owners', { ...flux, phase: 'Current' }, 1);
  const install = scene.flux.gates.hold(app.owner, 'install');
  const began = now();
  await app.set('b');
  await install.reached();
  await reaches('triggers_total', { ...flux, outcome: 'written' }, 1);
  await reaches('owners', { ...flux, phase: 'Resyncing' }, 1);
  const toTrigger = await read('change_to_trigger_seconds_sum', flux);
  expect(toTrigger).toBeGreaterThanOrEqual(0.3);
  await eventually(async () => (await read('oldest_undelivered_change_seconds')) > toTrigger + 0.3);
  expect(await read('change_to_confirmation_seconds_count', flux)).toBe(0);

  install.release();
  await reaches('resyncs_total', { ...flux, outcome: 'deployed' }, 1);
  const toConfirmation = await read('change_to_confirmation_seconds_sum', flux);
  expect(toConfirmation).toBeGreaterThan(toTrigger + 0.3);
  expect(toConfirmation).toBeLessThanOrEqual((now() - began) / 1000);
  expect(await read('change_to_trigger_seconds_count', flux)).toBe(1);
  expect(await read('oldest_undelivered_change_seconds')).toBe(0);
  expect(await read('triggers_total', { adapter: 'fleet' })).toBe(0);
});

test('owners are counted by adapter and phase, and outcomes by kind', async () => {
  const [failed, blocked, held, repo] = await Promise.all([
    scene.release(),
    scene.release(),
    scene.release({ annotations: { 'gitops-resync.io/hold': 'true' } }),
    scene.gitRepo(),
  ]);
  await Promise.all([
    failed.write({ 'values.yaml': 'broken: true' }),
    api.delete(blocked.source),
    held.set('b'),
  ]);
  await repo.rotate('b');
  for (const phase of ['Failed', 'Blocked', 'Pending', 'Current'])
    await reaches('owners', { ...flux, phase }, 1);
  await reaches('owners', { adapter: 'fleet', phase: 'Current' }, 1);
  await reaches('resyncs_total', { adapter: 'fleet', outcome: 'deployed' }, 1);
  for (const outcome of ['failed', 'blocked']) await reaches('resyncs_total', { ...flux, outcome }, 1);

  await api.delete(failed.owner);
  await reaches('owners', { ...flux, phase: 'Failed' }, 0);
  const { body } = await scene.controller.probe('/metrics');
  expect(body).not.toMatch(new RegExp(`${scene.namespace}|app-|values-|repo-`));
});

test('owners whose cluster nobody watches are counted apart', async () => {
  await scene.fleet.addCluster('edge', { namespace: scene.namespace });
  await scene.fleet.bundle('far', bundleReading([await scene.source()], ['edge']));
  await reaches('unwatched_owners', { adapter: 'fleet' }, 1);
  expect(await read('owners', { adapter: 'fleet' })).toBe(1);
});

test('a downstream cluster has a watch health of its own', async () => {
  const { workspace } = scene.fleet;
  const link = await startPrefixProxy(cluster);
  const value = JSON.stringify(kubeconfigOf({ ...cluster.info, server: link.server }));
  await api.apply(secret(workspace, 'branch', { value }));
  await scene.fleet.addCluster('branch', {
    namespace: scene.namespace,
    spec: { kubeConfigSecret: 'branch' },
  });
  const bundle = await scene.fleet.bundle('shop', bundleReading([await scene.source()], ['branch']));
  const branch = { cluster: `${workspace}/branch` };
  await reaches('watch_healthy', branch, 1);
  link.cut();
  await reaches('watch_healthy', branch, 0);
  expect(await read('watch_healthy', { cluster: 'local' })).toBe(1);
  await api.delete(bundle);
  await eventually(async () => expect(await read('watch_healthy', branch)).toBeUndefined());
  await link.stop();
});

test('API requests agree with the audit log', async () => {
  await eventually(async () => {
    const audited = scene.controller.requests({ verb: 'patch', code: 200 }).length;
    expect(audited).toBeGreaterThan(5);
    expect(await read('api_requests_total', { verb: 'patch', code: '200' })).toBe(audited);
  });
});

test('the queue is deep while the workers wait for the server', async () => {
  const sources = await Promise.all(Array.from({ length: 40 }, () => scene.source()));
  proxy.withhold(({ url }) => url.includes('/secrets/values-'));
  await Promise.all(
    sources.map((source) =>
      api.create(helmRelease(scene.namespace, source.metadata.name, [entryFor(source)])),
    ),
  );
  await eventually(async () => (await read('queue_depth')) > 0);
  proxy.withhold();
});

test('a lost connection shows in watch health and as requests without an answer', async () => {
  const unanswered = (await read('api_requests_total', { code: '0' })) ?? 0;
  proxy.cut();
  await reaches('watch_healthy', { cluster: 'local' }, 0);
  await eventually(async () => (await read('api_requests_total', { code: '0' })) > unanswered);
  proxy.restore();
  await reaches('watch_healthy', { cluster: 'local' }, 1);
  await reaches('queue_depth', {}, 0);
});

test('a standby counts no owner, so that sums over replicas are right', async () => {
  const standby = await startController(cluster, {
    controllerNamespace: scene.controller.namespace,
    namespaces: [scene.namespace],
    flags: ['--leader-elect'],
    waitFor: 'ready',
  });
  expect(await read('leader', {}, standby)).toBe(0);
  expect(await read('owners', {}, standby)).toBeUndefined();
  expect(await read('watch_healthy', { cluster: 'local' }, standby)).toBe(1);
  await standby.kill();
});
