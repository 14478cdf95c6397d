// ApplicationSets: their generators, and their children.
import { describe, expect } from 'vitest';
import { type Manifest, ref } from '../cluster/api.ts';
import { uniqueName } from '../cluster/cluster.ts';
import { configMap } from '../cluster/objects.ts';
import { eventually } from '../eventually.ts';
import { APPLICATION, APPLICATION_SET, type Argo, SET_REFRESH } from '../stand-ins/argocd/objects.ts';
import { type AppOptions, SYNC, TestApp } from './argocd-app.ts';
import type { ArgoTest } from './argocd-cases.ts';
import { recordIn, recordOf } from './records.ts';

/** A set with a plugin generator, whose one child is `child`. */
async function createSet(argo: Argo, child: TestApp) {
  const { api } = argo.cluster;
  const name = uniqueName('set');
  const generate = (childName: string) =>
    api.apply(
      configMap(argo.namespace, name, { baseUrl: argo.generatorUrl(childName), token: '$plugin.token' }),
    );
  await Promise.all([child.prepare(), generate(child.name)]);
  const { annotations } = child.manifest.metadata;
  const template = { metadata: { name: '{{name}}', annotations }, spec: child.manifest.spec };
  const set = await api.create({
    ...ref(APPLICATION_SET, argo.namespace, name),
    spec: { generators: [{ plugin: { configMapRef: { name } } }], template },
  });
  return { set, generate };
}

async function deployChild(argo: Argo, options: AppOptions = {}) {
  const child = new TestApp(argo, options);
  const created = await createSet(argo, child);
  await child.idle('Synced', 'Succeeded');
  await child.recordIn('Current/Baselined');
  await child.forget();
  return { child, ...created };
}

/** Changes an annotation of the children, which only the template can. */
function annotateTemplate({ cluster }: Argo, set: Manifest, annotations: object) {
  return cluster.api.patch(set, { spec: { template: { metadata: { annotations } } } });
}

function childCases(test: ArgoTest) {
  test('a child is refreshed and synced like any Application', async ({ argo }) => {
    const { child, set } = await deployChild(argo);
    await annotateTemplate(argo, set, { 'gitops-resync.io/enabled': 'false' });
    await eventually(async () => !(await recordOf(argo.cluster.api, child.manifest)));
    await child.set({ value: 'unnoticed' });
    await child.refresh('normal');
    await child.idle('Synced');
    expect(await child.value()).toBe('old');

    await annotateTemplate(argo, set, { 'gitops-resync.io/enabled': null });
    await child.recordIn('Current/Baselined');
    await child.forget();
    await child.set({ value: 'new' });
    await child.expectDeployed('new', { hardRefreshes: 1, syncs: 1 });
    child.stop();
  });

  test('a child under RollingSync is not synced out of turn', async ({ argo }) => {
    const { child, set } = await deployChild(argo, { annotations: { [SYNC]: 'always' } });
    // Its turn never comes. Otherwise Argo CD 3.3 would sync it, as it takes any difference for a new turn.
    const steps = [
      { matchExpressions: [{ key: 'stage', operator: 'NotIn', values: ['last'] }], maxUpdate: 0 },
    ];
    await argo.cluster.api.patch(set, {
      spec: { strategy: { type: 'RollingSync', rollingSync: { steps } } },
    });
    await eventually(async () => (await child.get()).spec.syncPolicy.automated.enabled === false);
    await child.set({ value: 'new' });
    expect(await child.expectLeftAlone('Blocked/RollingSync')).toContain(set.metadata.name);
    child.stop();
  });
}

function generatorCases(test: ArgoTest) {
  test("a change to a generator's ConfigMap runs the generators; a failure shows, and passes", async ({
    argo,
  }) => {
    const { api } = argo.cluster;
    const { child, set, generate } = await deployChild(argo);
    child.stop();
    await recordIn(api, set, 'Current/Baselined');

    await generate('broken');
    const { status } = await recordIn(api, set, 'Failed/ApplicationGenerationFromParamsError');
    expect(status.message).toContain('kubectl describe applicationset');
    expect((await api.get(set)).metadata.annotations).toHaveProperty([SET_REFRESH]);

    const next = uniqueName('app');
    await generate(next);
    await recordIn(api, set, 'Current/Applied');
    await api.get(ref(APPLICATION, argo.namespace, next));
    expect((await api.get(set)).metadata.annotations ?? {}).toEqual({});
  });
}

export function setCases(test: ArgoTest) {
  describe.concurrent('ApplicationSets', () => {
    childCases(test);
    generatorCases(test);
  });
}
