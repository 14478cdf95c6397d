// examples/adapters/provider-helm.yaml. The tests write the status that the provider would.
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../../support/cluster/api.ts';
import { ROOT } from '../../support/cluster/binaries.ts';
import { uniqueName } from '../../support/cluster/cluster.ts';
import { configMap, secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { until } from '../../support/eventually.ts';
import { type Controller, startController } from '../../support/program/controller.ts';
import { recordIn } from '../../support/scenes/records.ts';

const RELEASE = { apiVersion: 'helm.crossplane.io/v1beta1', kind: 'Release' };
const REQUESTED = 'crossplane.io/reconcile-requested-at';

let ns: string;
let controller: Controller;

beforeAll(async () => {
  ns = await cluster.namespace();
  const flags = ['--config', join(ROOT, 'examples/adapters/provider-helm.yaml')];
  const controllerNamespace = await cluster.namespace('controller');
  const namespaces = [ns, controllerNamespace];
  controller = await startController(cluster, { namespaces, controllerNamespace, flags });
});

const recordSays = (release: Manifest, state: string) => recordIn(api, release, state, controller.namespace);
const requestOn = async (release: Manifest) => (await api.get(release)).metadata.annotations?.[REQUESTED];

function answer(release: Manifest, token: string | undefined, synced: object = {}) {
  const common = { lastTransitionTime: '2026-01-01T00:00:00Z' };
  const conditions = [
    { ...common, type: 'Ready', status: 'False', reason: 'Unavailable' },
    { ...common, type: 'Synced', status: 'True', reason: 'ReconcileSuccess', ...synced },
  ];
  return api.patchStatus(release, { lastHandledReconcileAt: token, conditions });
}

async function release(forProvider: object) {
  const spec = { forProvider: { chart: { name: 'app' }, namespace: 'apps', ...forProvider } };
  const created = await api.create({ ...RELEASE, metadata: { name: uniqueName('release') }, spec });
  await answer(created, undefined);
  await recordSays(created, 'Current/Baselined');
  return created;
}

async function releaseReading(name: string) {
  const set = (value: string) => api.apply(secret(ns, name, { 'values.yaml': value }));
  await set('value: old');
  return { set, owner: await release({ valuesFrom: [{ secretKeyRef: { namespace: ns, name } }] }) };
}

describe.concurrent("provider-helm's Release", () => {
  test('has a reference for each source of values and patches, with its default key', async () => {
    const data = { 'values.yaml': '', value: '', 'patch.yaml': '', own: '' };
    await Promise.all([secret, configMap].map((make) => api.create(make(ns, 'all', data))));
    const selector = { namespace: ns, name: 'all' };
    const both = [{ secretKeyRef: selector }, { configMapKeyRef: selector }];
    const owner = await release({
      valuesFrom: [...both, { secretKeyRef: { namespace: ns, name: 'absent', key: 'own', optional: true } }],
      set: [{ name: 'plain', value: '1' }, ...both.map((valueFrom) => ({ name: 'a', valueFrom }))],
      patchesFrom: both,
    });
    const { references } = (await recordSays(owner, 'Current')).status;
    expect(references.map(({ kind, name, key }) => `${kind}/${name}#${key}`).sort()).toEqual([
      'ConfigMap/all#patch.yaml',
      'ConfigMap/all#value',
      'ConfigMap/all#values.yaml',
      'Secret/absent#own',
      'Secret/all#patch.yaml',
      'Secret/all#value',
      'Secret/all#values.yaml',
    ]);
  });

  test('is Deployed only when the provider has answered this request', async () => {
    const { owner, set } = await releaseReading('answered');
    await set('value: new');
    const token = await until(() => requestOn(owner));
    await recordSays(owner, 'Resyncing');
    await answer(owner, token, { status: 'False', reason: 'ReconcileError', message: 'bad value hunter2' });
    expect(JSON.stringify(await recordSays(owner, 'Failed/ReconcileError'))).not.toContain('hunter2');
    await answer(owner, token);
    await recordSays(owner, 'Current/Deployed');
    expect(await requestOn(owner)).toBe(token);
  });

  test('may be the namespaced one, which reads its own namespace', async () => {
    const set = (value: string) => api.apply(secret(ns, 'local', { 'values.yaml': value }));
    await set('value: old');
    const owner = await api.create({
      apiVersion: 'helm.m.crossplane.io/v1beta1',
      kind: 'Release',
      metadata: { namespace: ns, name: 'namespaced' },
      spec: { forProvider: { valuesFrom: [{ secretKeyRef: { name: 'local' } }] } },
    });
    await recordIn(api, owner, 'Current/Baselined');
    await set('value: new');
    await answer(owner, await until(() => requestOn(owner)));
    await recordIn(api, owner, 'Current/Deployed');
  });

  test('is triggered when its pause is lifted, and not before', async () => {
    const { owner, set } = await releaseReading('paused');
    await api.annotate(owner, { 'crossplane.io/paused': 'true' });
    await releaseReading('later-than-the-pause');
    await set('value: new');
    await recordSays(owner, 'Pending/Suspended');
    expect(await requestOn(owner)).toBeUndefined();
    await api.annotate(owner, { 'crossplane.io/paused': null });
    await until(() => requestOn(owner));
  });
});
