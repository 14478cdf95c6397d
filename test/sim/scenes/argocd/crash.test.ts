import { afterAll, describe, expect, test } from 'vitest';
import { cluster } from '../../../support/cluster/shared-cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { startPrefixProxy } from '../../../support/faults/prefix-proxy.ts';
import { startController } from '../../../support/program/controller.ts';
import { type AppOptions, deployApp, type TestApp } from '../../../support/scenes/argocd-app.ts';
import { createProject } from '../../../support/scenes/argocd-guard-cases.ts';
import { startArgo } from '../../../support/stand-ins/argocd/argocd.ts';

const running: { stop(): unknown }[] = [];
afterAll(() => Promise.all(running.map((part) => part.stop())));

async function setUp() {
  const [argo, proxy, user] = await Promise.all([
    startArgo(cluster),
    startPrefixProxy(cluster),
    cluster.createUser(),
  ]);
  const { namespaces } = argo;
  const controller = await startController(cluster, { namespaces, user: { ...user, server: proxy.server } });
  running.push(controller, argo, proxy);
  const deploy = async (options?: AppOptions) => {
    const app = await deployApp(argo, options);
    running.push(app);
    return app;
  };
  return { argo, proxy, controller, deploy };
}

/**
 * Delivers one change after another, and kills the controller after the first write of the first,
 * the second write of the second, and so on. Gives the kinds that it was killed writing.
 */
async function crashAfterEachWrite(
  { proxy, controller }: Awaited<ReturnType<typeof setUp>>,
  app: TestApp,
  first = 1,
) {
  const fatal: string[] = [];
  for (let count = first; ; count++) {
    const written: string[] = [];
    proxy.withhold(({ method, url }) => {
      const kind = method !== 'GET' && /\/(applications|resyncs)\//.exec(url)?.[1];
      return !!kind && written.push(kind) >= count;
    });
    await app.forget();
    await app.set({ value: `value-${count}` });
    const finished = () => app.records.at(-1)?.status.phase === 'Current';
    await eventually(() => written.length >= count || finished());
    await controller.kill();
    fatal.push(written[count - 1]);
    const wasLast = finished();
    proxy.withhold();
    await controller.start();
    await app.expectDeployed(`value-${count}`, { syncs: 1 });
    expect(app.hardRefreshes).toBeLessThanOrEqual(2);
    if (wasLast) return fatal;
  }
}

test('a rejected sync is written again, also when the record is edited in between', async () => {
  const { proxy, deploy } = await setUp();
  const app = await deploy();
  const record = await app.recordIn('Current');
  const rejection = proxy.fail(({ body }) => body.includes('initiatedBy'), { type: 'status', code: 409 }, 1);
  let resume = () => {};
  const until = new Promise<void>((resolve) => (resume = resolve));
  const reread = proxy.fail(
    ({ verb, name }) => rejection.hits.length > 0 && verb === 'get' && name === app.name,
    { type: 'hold', until },
    1,
  );
  await app.set({ value: 'new' });
  await reread.hit();
  await cluster.api.annotate(record, { note: 'edited' });
  resume();
  await app.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
});

// A case is many restarts in a row, and each wait in it has a deadline of its own.
describe.concurrent('a controller that is killed', { timeout: 900_000 }, () => {
  test('after any write carries on, with one sync', async () => {
    const world = await setUp();
    const fatal = await crashAfterEachWrite(world, await world.deploy());
    expect(fatal.filter((kind) => kind === 'applications').length).toBeGreaterThanOrEqual(2);
  });

  test('after any write of a hand-over to auto-sync carries on, with one sync', async () => {
    const world = await setUp();
    const project = await createProject(world.argo);
    await project.limitToOpenWindow();
    const app = await world.deploy({ project: project.name });
    // The writes before these are the same as above.
    const fatal = await crashAfterEachWrite(world, app, 3);
    expect(fatal.indexOf('applications')).toBeGreaterThan(0);
    expect(app.syncs[0].initiatedBy).toEqual({ automated: true });
  });

  test('at different stages of several Applications finishes each', async () => {
    const { argo, controller, deploy } = await setUp();
    const apps = await Promise.all([deploy(), deploy(), deploy(), deploy(), deploy()]);
    const [downgraded, syncing, replaced, failed, missed] = apps;
    const render = argo.holdRender(downgraded.manifest);
    const applies = [syncing, replaced, failed].map((app) => argo.gates.hold(app.manifest, 'apply'));
    await failed.set({ value: 'new', label: 'not a label' });
    for (const app of [downgraded, syncing, replaced]) await app.set({ value: 'new' });
    await Promise.all([render, ...applies].map((gate) => gate.reached()));
    await controller.kill();

    await missed.set({ value: 'new' });
    await downgraded.annotate({ 'argocd.argoproj.io/refresh': 'normal' });
    for (const gate of [render, ...applies.slice(1)]) gate.release();
    await Promise.all([
      failed.idle('OutOfSync', 'Failed'),
      replaced.idle('Synced'),
      downgraded.idle('OutOfSync'),
    ]);
    // Somebody's operation erases ours, token and all, and then the value is changed by hand.
    await replaced.sync();
    await replaced.idle('Synced', 'Succeeded');
    await cluster.api.patch(await replaced.deployed(), { data: { value: 'hotfix' } });
    await replaced.refreshUntil(({ status }) => status.reconciledAt > status.operationState.finishedAt);

    await controller.start();
    await Promise.all([failed.recordIn('Failed/SyncFailed'), replaced.recordIn('Blocked/SyncReplaced')]);
    await missed.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    await downgraded.expectDeployed('new', { hardRefreshes: 2, syncs: 1 });
    await syncing.recordIn('Resyncing');
    applies[0].release();
    await syncing.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    await Promise.all([failed.caughtUp(), replaced.caughtUp()]);
    expect(failed.syncs).toHaveLength(1);
    expect(replaced.syncs.map(({ initiatedBy }) => initiatedBy.username)).toEqual([
      'gitops-resync',
      'person',
    ]);
  });
});
