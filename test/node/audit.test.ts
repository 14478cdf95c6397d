// Cases in which the kubelet decides what a container holds, and no object says so.
import { beforeAll, describe, expect, it } from 'vitest';
import { secret } from '../support/cluster/objects.ts';
import { envFrom } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { app, cronJob, fromFile, fromSecret, literal } from '../support/node/apps.ts';
import { newPassword } from '../support/node/database.ts';
import { Judge } from '../support/node/judge.ts';
import { type RealNode, startNode } from '../support/node/node.ts';
import { startController } from '../support/program/controller.ts';
import { resyncCrd } from '../support/program/program.ts';
import { recordIn } from '../support/scenes/records.ts';
import { nextSecond } from '../support/time.ts';

let node: RealNode;

beforeAll(async () => {
  node = await startNode({ crds: [await resyncCrd()] });
  await startController(node.cluster, { flags: ['--workloads'] });
});

async function begin(fields = {}, first = (old, _fresh): Record<string, string> => ({ PASSWORD: old })) {
  const namespace = await node.namespace();
  const [old, fresh] = [newPassword(), newPassword()];
  const write = (data: Record<string, string>) =>
    node.api.apply({ ...secret(namespace, 'db', data), ...fields });
  const db = await write(first(old, fresh));
  const judge = new Judge(node, namespace, ['--workloads']);
  async function start(manifest) {
    await nextSecond();
    const created = await node.api.create(manifest);
    await node.rolledOut(created);
    await judge.expectAtRest();
    return created;
  }
  return { namespace, old, fresh, db, write, start, judge };
}

async function scale(workload, replicas: number) {
  await node.api.patch(workload, { spec: { replicas } });
  await node.rolledOut(workload);
}

describe.concurrent('a rotation', () => {
  it.each([
    ['a variable', fromSecret('db')],
    ['a subPath', fromFile('db', { subPath: true })],
    ['a volume', fromFile('db')],
  ])('is not over until the pod that read %s has restarted', async (_, reading) => {
    const { namespace, old, fresh, write, start, judge } = await begin();
    const web = await start(app(namespace, 'web', reading));
    await write({ PASSWORD: fresh });
    await judge.expectNoAllClear();
    await node.restart(web);
    await judge.held(fresh);
    await judge.expectAllClear(old);
  });

  it('is not over while the old pod drains', async () => {
    const { namespace, old, fresh, write, start, judge } = await begin();
    await start(app(namespace, 'web', fromSecret('db'), { drain: 300 }));
    await write({ PASSWORD: fresh });
    await node.kubectl('rollout', 'restart', 'deployment/web', `--namespace=${namespace}`);
    await eventually(async () => (await node.pods(namespace)).some((pod) => pod.metadata.deletionTimestamp));
    await judge.expectRefusal(old);
    await node.endDraining(namespace);
    await judge.expectAllClear(old);
  });

  it("is not over while a CronJob's Job runs on the old value", async () => {
    const { namespace, old, fresh, write, judge } = await begin();
    const run = (name: string) =>
      node.kubectl('create', 'job', name, '--from=cronjob/report', '-n', namespace);
    await node.api.create(cronJob(namespace, 'report', fromSecret('db')));
    await run('before');
    await judge.held(old);
    await write({ PASSWORD: fresh });
    await nextSecond();
    await run('after');
    await judge.held(fresh);
    await judge.expectRefusal(old);
    // The Job goes at once, and its pod some time later.
    await node.kubectl('delete', 'job', 'before', '-n', namespace);
    await judge.expectAllClear(old);
  });

  it('is not over while a pod has the old value as text, which only a search finds', async () => {
    const { namespace, old, fresh, write, start, judge } = await begin();
    const reader = await start(app(namespace, 'reader', fromSecret('db')));
    await start(app(namespace, 'pasted', literal(old), { drain: 300 }));
    await write({ PASSWORD: fresh });
    await node.restart(reader);
    const search = `--old-value=${node.cluster.writeFile('old', `${old}\n`)}`;
    await node.kubectl('set', 'env', 'deployment/pasted', `PASSWORD=${fresh}`, '-n', namespace);
    await judge.held(fresh, 2);
    await eventually(async () => (await node.pods(namespace)).some((pod) => pod.metadata.deletionTimestamp));
    await judge.expectRefusal(old, search);
    await node.endDraining(namespace);
    await judge.expectAllClear(old, search);
  });
});

describe.concurrent.each([
  ['that the controller does not track', false],
  ['that the controller tracks', true],
])('a workload %s', (_, tracked) => {
  it('keeps a key that is removed from a Secret which it read whole', async () => {
    // Created so, since a write that moves the old value to another key is refused in its own right.
    const withPrevious = (previous, PASSWORD) => ({ PASSWORD, previous });
    const { namespace, old, db, start, judge } = await begin({}, withPrevious);
    const web = await start(app(namespace, 'web', envFrom(db), { tracked }));
    if (tracked) await recordIn(node.api, web, 'Current');
    await node.api.annotate(web, { 'gitops-resync.io/hold': 'true' });
    await node.api.patch(db, { data: { previous: null } });
    await judge.expectRefusal(old);
    await node.restart(web);
    await judge.expectAllClear(old);
  });

  it('gets the old content of an immutable Secret from the node, also after the old pod has gone', async () => {
    const { namespace, old, fresh, db, write, start, judge } = await begin({ immutable: true });
    const web = await start(app(namespace, 'web', fromSecret('db'), { tracked }));
    if (tracked) await recordIn(node.api, web, 'Current');
    const [first] = await node.pods(web);
    await node.api.delete(db);
    await write({ PASSWORD: fresh });
    await nextSecond();
    if (!tracked) await node.restart(web);
    await eventually(async () => (await node.pods(first)).length === 0);
    await node.rolledOut(web);
    expect(await node.env(web, 'PASSWORD')).toEqual([old]);
    if (tracked) await recordIn(node.api, web, 'Blocked/ImmutableSource');
    await judge.expectRefusal(old);

    // The kubelet keeps the content for as long as any pod of the node names the Secret.
    await node.restart(web);
    await judge.expectRefusal(old);

    await node.api.create({ ...secret(namespace, 'db-2', { PASSWORD: fresh }), immutable: true });
    await node.api.apply(app(namespace, 'web', fromSecret('db-2'), { tracked }));
    await node.rolledOut(web);
    expect(await node.env(web, 'PASSWORD')).toEqual([fresh]);
    if (tracked) await recordIn(node.api, web, 'Current');
    expect((await judge.commands('audit', 'secret/db-2', '--wait', '--timeout=30s')).code).toBe(0);
  });
});

it('gets the new content of an immutable Secret once no pod of the node has named it', async () => {
  const { namespace, old, fresh, db, write, start, judge } = await begin({ immutable: true });
  const web = await start(app(namespace, 'web', fromSecret('db')));
  await scale(web, 0);
  await node.api.delete(db);
  await write({ PASSWORD: fresh });
  await nextSecond();
  await scale(web, 1);
  await judge.held(fresh);
  await judge.expectAllClear(old);
});
