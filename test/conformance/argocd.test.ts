import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { ref } from '../support/cluster/api.ts';
import { parseManifests } from '../support/cluster/crds.ts';
import { CONFIG_MAP, secret } from '../support/cluster/objects.ts';
import { type PodCluster, startPodCluster } from '../support/cluster/pod-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { type Controller, startController } from '../support/program/controller.ts';
import { argoTest } from '../support/scenes/argocd-cases.ts';
import { deliveryCases } from '../support/scenes/argocd-delivery-cases.ts';
import { createProject, guardCases } from '../support/scenes/argocd-guard-cases.ts';
import { setCases } from '../support/scenes/argocd-set-cases.ts';
import { recordIn } from '../support/scenes/records.ts';
import { REFRESH } from '../support/stand-ins/argocd/objects.ts';
import { EXAMPLE, installArgo } from './argocd-install.ts';
import { workloadCases } from './argocd-workload-cases.ts';
import { chartFiles } from './support/chart-repository.ts';
import { describeUpstream, upstreamCrds } from './support/upstream.ts';

const FILES = ['argocd', 'git-verify-wrapper.sh', 'redis-server', 'crds/argocd.yaml'];
const HAND_OVER = { metadata: { annotations: { [REFRESH]: 'normal' } }, status: { operationState: null } };

let pods: PodCluster;
let controller: Controller;
let argo: Awaited<ReturnType<typeof installArgo>>;
const test = argoTest(
  () => argo,
  (app) => app.showThatItStaysStale(),
);

/** The experiments behind the choice of who starts the sync. */
function argoAloneCases() {
  test('prunes when it is made to auto-sync again', async ({ deploy }) => {
    const app = await deploy({ syncPolicy: { automated: { prune: true } }, values: { extra: true } });
    await app.untracked(async () => {
      await app.set({ value: 'new' });
      await app.refresh('hard');
      await app.idle('OutOfSync');
      expect(await app.value()).toBe('old');
      await app.patch(HAND_OVER);
      // No garbage collector runs to finish a deletion in the foreground.
      await eventually(async () => !!(await app.deployed('-extra')).metadata.deletionTimestamp);
      expect(app.syncs).toMatchObject([{ sync: { prune: true } }]);
      expect(app.syncs[0].info).toBeUndefined();
    });
  });

  test('cannot be made to auto-sync a manual Application', async ({ deploy }) => {
    const app = await deploy({ syncPolicy: {} });
    await app.untracked(async () => {
      await app.set({ value: 'new' });
      await app.refresh('hard');
      await app.patch(HAND_OVER);
      expect((await app.idle('OutOfSync')).status.operationState).toBeUndefined();
      expect(await app.value()).toBe('old');
    });
  });

  test('parks an operation behind a closed window, and cannot even terminate it', async ({ deploy }) => {
    const project = await createProject(argo);
    const app = await deploy({ project: project.name });
    await project.close(app);
    await app.refresh('normal');
    await app.sync();
    await eventually(async () => {
      const { operationState } = (await app.get()).status;
      expect(operationState).toMatchObject({
        phase: 'Running',
        message: 'Sync operation blocked by sync window',
      });
    });
    await app.patch({ status: { operationState: { phase: 'Terminating' } } });
    await app.refresh('normal');
    await app.refresh('normal');
    expect((await app.get()).status.operationState.phase).toBe('Terminating');
    await project.open();
    await app.idle('Synced', 'Failed');
  });
}

/** The pauses spread the webhooks over our debounce, our refresh and our sync. */
function webhookCases() {
  for (const pause of [30, 70, 150, 400]) {
    test(`loses no rotation among webhooks ${pause} ms apart`, async ({ deploy }) => {
      const app = await deploy();
      for (let round = 0; round < 3; round++) {
        await app.forget();
        await app.set({ value: `round-${round}` });
        for (let webhook = 0; webhook < 4; webhook++) {
          await app.annotate({ [REFRESH]: 'normal' });
          await sleep(pause);
        }
        await app.expectDeployed(`round-${round}`, { syncs: 1 });
      }
    });
  }
}

async function runExample() {
  const { api } = argo.cluster;
  const [app] = parseManifests(readFileSync(join(EXAMPLE, 'application.yaml'), 'utf8'));
  const set = (value: string) =>
    api.apply(secret('argocd', 'web-values', { 'values.yaml': `value: ${value}` }));
  const deployed = async () => (await api.get(ref(CONFIG_MAP, 'web', 'web'))).data.value;
  app.spec.source.repoURL = argo.git.create('example', chartFiles('web')).url;
  await set('old');
  await api.create(app);
  await eventually(async () => (await api.get(app)).status.sync.status === 'Synced');
  await recordIn(api, app, 'Current/Baselined');
  expect(await deployed()).toBe('old');
  await set('new');
  await recordIn(api, app, 'Current/Deployed');
  expect(await deployed()).toBe('new');
  expect((await api.get(app)).status.history).toHaveLength(2);
}

describeUpstream('Argo CD', FILES, () => {
  beforeAll(async () => {
    pods = await startPodCluster(upstreamCrds(...FILES));
    argo = await installArgo(pods.cluster);
    controller = await startController(pods.cluster, { flags: ['--allow-cross-namespace', '--workloads'] });
  });
  afterAll(async () => {
    await argo?.stop();
    await pods?.stop();
  });

  test('the example in the docs delivers a rotated value', runExample);
  describe.concurrent('by itself', argoAloneCases);
  describe.concurrent('with a busy repository', webhookCases);
  deliveryCases(test);
  guardCases(test);
  setCases(test);
  workloadCases(test, () => ({ argo, pods, controller }));
});
