// Which workloads roll. No controller manager runs here, so a rollout is a trigger that was written.
import { beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../../../support/cluster/api.ts';
import { configMap, secret } from '../../../support/cluster/objects.ts';
import { api, cluster } from '../../../support/cluster/shared-cluster.ts';
import {
  AUTO,
  DEPLOYMENT,
  ENABLED,
  envFrom,
  envKey,
  mounted,
  podTemplate,
  PROVIDER_CLASS,
  STATEFUL_SET,
  tokenOf,
  workload,
  type WorkloadOptions,
} from '../../../support/cluster/workloads.ts';
import { eventually, until } from '../../../support/eventually.ts';
import { type Controller, startController } from '../../../support/program/controller.ts';
import { eventOn, recordIn, recordOf } from '../../../support/scenes/records.ts';
import { laterChangesRolled } from '../../../support/scenes/workload-sentinel.ts';

let ns: string;
let controller: Controller;

beforeAll(async () => {
  ns = await cluster.namespace();
  const flags = ['--workloads', '--delete-grace', '10m'];
  controller = await startController(cluster, { namespaces: [ns], flags });
});

async function tracked(name: string, options: WorkloadOptions, type = DEPLOYMENT) {
  const owner = await api.create(workload(type, ns, name, options));
  await recordIn(api, owner, 'Current/Baselined');
  return owner;
}

let counter = 0;
function change(source: Manifest, key = 'value') {
  const make = source.kind === 'Secret' ? secret : configMap;
  return api.patch(source, { data: make(ns, '', { [key]: `changed-${++counter}` }).data });
}

function newSource(make: typeof secret, name: string, annotations?: Record<string, string>) {
  const source = make(ns, name, { value: 'old' });
  return api.create({ ...source, metadata: { ...source.metadata, annotations } });
}

/** The number of rollouts of each workload, when later changes have been handled. */
async function expectRollouts(expected: Record<string, number>) {
  const count = (name: string) => controller.writes({ namespace: ns, name, verb: 'patch' }).length;
  const counts = () => Object.fromEntries(Object.keys(expected).map((name) => [name, count(name)]));
  await eventually(() => expect(counts()).toEqual(expected));
  await laterChangesRolled(api, ns);
  expect(counts()).toEqual(expected);
}

describe.concurrent('references', () => {
  test('only the workloads that read the changed key roll', async () => {
    const source = await api.create(secret(ns, 'keys', { a: '1', b: '1' }));
    await tracked('key-a', { reads: [envKey(source, 'a')] });
    await tracked('key-b-init', { initReads: [envKey(source, 'b')] });
    await tracked('all-keys', { reads: [envFrom(source)] });
    await tracked('file-a', { reads: [mounted(source, 'a')] });
    await api.create(workload(DEPLOYMENT, ns, 'not-opted-in', { reads: [envFrom(source)], annotations: {} }));
    await change(source, 'b');
    await expectRollouts({ 'key-a': 0, 'key-b-init': 1, 'all-keys': 1, 'file-a': 0, 'not-opted-in': 0 });
  });

  test('the first write to a subPath ConfigMap rolls with --namespaces too', async () => {
    const ca = await api.create(configMap(ns, 'ca', { 'ca.crt': ' ' }));
    await tracked('trusting', { reads: [mounted(ca, 'ca.crt')] }, STATEFUL_SET);
    await change(ca, 'ca.crt');
    await expectRollouts({ trusting: 1 });
  });

  test('a ConfigMap replaced under its name rolls only if the content differs', async () => {
    const source = await newSource(configMap, 'replaced');
    const owner = await tracked('same-name', { reads: [envFrom(source)] });
    for (const [value, rollouts] of [['old', 0] as const, ['new', 1] as const]) {
      await api.delete(source);
      await api.create(configMap(ns, 'replaced', { value }));
      await expectRollouts({ 'same-name': rollouts });
    }
    expect(tokenOf(await api.get(owner))).toBeDefined();
  });

  test('a ConfigMap replaced under a new name, with the template, is left to that rollout', async () => {
    const before = await newSource(configMap, 'named-a1');
    const owner = await tracked('new-name', { reads: [envFrom(before)] });
    const after = await api.create(configMap(ns, 'named-b2', { value: 'new' }));
    await api.patch(owner, { spec: { template: podTemplate('new-name', { reads: [envFrom(after)] }) } });
    await api.delete(before);
    await expectRollouts({ 'new-name': 0 });
    expect((await recordIn(api, owner, 'Current')).status.references).toMatchObject([{ name: 'named-b2' }]);
  });

  test.for([
    { name: 'excluded', onOwner: { ...ENABLED, 'gitops-resync.io/exclude': 'configmap/excluded' } },
    { name: 'ignored', onOwner: ENABLED, onSource: { 'gitops-resync.io/ignore': 'true' } },
    {
      name: 'r-excluded',
      onOwner: { ...AUTO, 'configmaps.exclude.reloader.stakater.com/reload': 'x, r-excluded' },
    },
    { name: 'r-ignored', onOwner: AUTO, onSource: { 'reloader.stakater.com/ignore': 'true' } },
  ])('a database rolls for its Secret and not for the ConfigMap that is $name', async (row) => {
    const settings = await newSource(configMap, row.name, row.onSource);
    const password = await newSource(secret, row.name);
    const reads = [mounted(settings), envFrom(password)];
    await tracked(`db-${row.name}`, { reads, annotations: row.onOwner }, STATEFUL_SET);
    await change(settings);
    await expectRollouts({ [`db-${row.name}`]: 0 });
    await change(password);
    await expectRollouts({ [`db-${row.name}`]: 1 });
  });

  test('a rotation of the Secret that a mounted SecretProviderClass syncs rolls; its creation does not', async () => {
    const spec = { provider: 'vault', secretObjects: [{ secretName: 'synced', type: 'Opaque' }] };
    const vault = await api.create({ ...PROVIDER_CLASS, metadata: { namespace: ns, name: 'vault' }, spec });
    const owner = await api.create(
      workload(DEPLOYMENT, ns, 'csi', { reads: [mounted(vault)], annotations: AUTO }),
    );
    await laterChangesRolled(api, ns);
    const synced = await newSource(secret, 'synced');
    await recordIn(api, owner, 'Current/Baselined');
    await expectRollouts({ csi: 0 });
    await change(synced);
    await expectRollouts({ csi: 1 });
  });
});

describe.concurrent("Reloader's annotations", () => {
  test('a typed auto and a reload list add up', async () => {
    const [listed, used] = await Promise.all([newSource(secret, 'listed'), newSource(secret, 'used')]);
    const annotations = {
      'secret.reloader.stakater.com/auto': 'true',
      'secret.reloader.stakater.com/reload': 'listed',
    };
    await tracked('adds-up', { reads: [mounted(used)], annotations });
    await change(listed);
    await expectRollouts({ 'adds-up': 1 });
    await change(used);
    await expectRollouts({ 'adds-up': 2 });
  });

  test('auto on the Secret, in place of the workload, rolls nothing', async () => {
    const source = await newSource(secret, 'misplaced', AUTO);
    const owner = await api.create(
      workload(DEPLOYMENT, ns, 'unmarked', { reads: [envFrom(source)], annotations: {} }),
    );
    await laterChangesRolled(api, ns);
    await change(source);
    await expectRollouts({ unmarked: 0 });
    expect(await recordOf(api, owner)).toBeUndefined();
  });

  test('a pattern on the template follows sources as they come, and through a replacement', async () => {
    await newSource(configMap, 'team-a');
    const templateAnnotations = { 'configmap.reloader.stakater.com/reload': 'team-.*' };
    const owner = await tracked('pattern', { annotations: {}, templateAnnotations });
    const later = await newSource(configMap, 'team-b');
    await eventually(async () => expect((await recordOf(api, owner)).status.references).toHaveLength(2));
    await api.delete(later);
    await expectRollouts({ pattern: 0 });
    await api.create(configMap(ns, 'team-b', { value: 'new' }));
    await expectRollouts({ pattern: 1 });
  });

  test('search rolls for a source with match, also when that is deleted and created again', async () => {
    const match = { 'reloader.stakater.com/match': 'true' };
    const [marked, plain] = await Promise.all([
      newSource(secret, 'marked', match),
      newSource(secret, 'plain'),
    ]);
    const annotations = { 'reloader.stakater.com/search': 'true' };
    await tracked('search', { reads: [envFrom(marked), envFrom(plain)], annotations });
    await change(plain);
    await api.delete(marked);
    await expectRollouts({ search: 0 });
    const { data } = secret(ns, 'marked', { value: 'new' });
    await api.create({ ...marked, metadata: { namespace: ns, name: 'marked', annotations: match }, data });
    await expectRollouts({ search: 1 });
  });

  test('bad annotations give Warnings on their workloads and stop no other', async () => {
    const source = await newSource(configMap, 'cfg');
    const reads = [envFrom(source)];
    const pattern = { 'configmap.reloader.stakater.com/reload': 'cfg[' };
    const a = await api.create(workload(DEPLOYMENT, ns, 'bad-pattern', { reads, annotations: pattern }));
    const duration = { ...AUTO, 'deployment.reloader.stakater.com/pause-period': 'soon' };
    const b = await tracked('bad-duration', { reads, annotations: duration });
    await tracked('valid', { reads, annotations: AUTO });
    await change(source);
    await expectRollouts({ 'bad-pattern': 0, 'bad-duration': 1, valid: 1 });
    const warning = (text: string) => ({ type: 'Warning', message: expect.stringContaining(text) });
    expect(await eventOn(api, a, 'InvalidConfiguration')).toMatchObject(warning('"cfg["'));
    expect(await eventOn(api, b, 'InvalidConfiguration')).toMatchObject(warning('pause-period: "soon"'));
  });

  test('pause-period holds the changes back, then rolls once, and never pauses the Deployment', async () => {
    const pause = 'deployment.reloader.stakater.com/pause-period';
    const source = await newSource(secret, 'bursts');
    const owner = await tracked('pausing', {
      reads: [envFrom(source)],
      annotations: { ...AUTO, [pause]: '1h' },
    });
    await change(source);
    await expectRollouts({ pausing: 0 });
    await change(source);
    await expectRollouts({ pausing: 0 });
    await recordIn(api, owner, 'Pending');
    expect((await api.get(owner)).spec.paused).toBeUndefined();
    await api.annotate(owner, { [pause]: '1s' });
    await expectRollouts({ pausing: 1 });
  });

  test('Jobs and CronJobs are not even read', async () => {
    const source = await newSource(secret, 'batch');
    const { metadata, spec } = podTemplate('batch', { reads: [envFrom(source)], templateAnnotations: AUTO });
    const job = { template: { metadata, spec: { ...spec, restartPolicy: 'Never' } } };
    const common = { apiVersion: 'batch/v1', metadata: { namespace: ns, name: 'batch', annotations: AUTO } };
    const created = [
      await api.create({ ...common, kind: 'Job', spec: job }),
      await api.create({
        ...common,
        kind: 'CronJob',
        spec: { schedule: '@daily', jobTemplate: { spec: job } },
      }),
    ];
    await tracked('beside-batch', { reads: [envFrom(source)], annotations: AUTO });
    await change(source);
    await expectRollouts({ 'beside-batch': 1 });
    expect(await api.list(created[0], { namespace: ns })).toEqual([created[0]]);
    expect(await api.get(created[1])).toEqual(created[1]);
    expect(controller.requests({ resource: ['jobs', 'cronjobs'] })).toEqual([]);
  });

  test('the swap from Reloader restarts nothing, and leaves its workloads alone while it runs', async () => {
    const namespace = await cluster.namespace();
    const source = await api.create(secret(namespace, 'shared', { value: '1' }));
    const reads = [envFrom(source), { env: [{ name: 'STAKATER_SHARED_SECRET', value: 'a-hash' }] }];
    const templateAnnotations = { 'reloader.stakater.com/last-reloaded-from': '{"name":"shared"}' };
    const theirs = await api.create(
      workload(DEPLOYMENT, namespace, 'theirs', { reads, annotations: AUTO, templateAnnotations }),
    );
    const other = await api.create(workload(DEPLOYMENT, namespace, 'other', { reads, annotations: {} }));

    const flags = ['--workloads-all', '--no-reloader-annotations'];
    const swapped = await startController(cluster, { namespaces: [namespace], flags });
    await recordIn(api, other, 'Current');
    await api.apply(secret(namespace, 'shared', { value: '2' }));
    await until(async () => tokenOf(await api.get(other)));

    await swapped.restart({ flags: ['--workloads-all'] });
    await recordIn(api, theirs, 'Current/Baselined');
    await laterChangesRolled(api, namespace);
    expect(await api.get(theirs)).toEqual(theirs);

    await api.apply(secret(namespace, 'shared', { value: '3' }));
    await until(async () => tokenOf(await api.get(theirs)));
    expect((await api.get(theirs)).spec.template).toMatchObject(theirs.spec.template);
    await swapped.stop();
  });
});
