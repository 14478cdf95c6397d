// `rotate` on a Secret that the user writes, with real pods and a real database.
import { beforeAll, describe, expect, it } from 'vitest';
import { binary } from '../support/cluster/binaries.ts';
import { secret } from '../support/cluster/objects.ts';
import { app, cronJob, directReaders, fromSecret, literal } from '../support/node/apps.ts';
import { type Database, newPassword, startDatabase } from '../support/node/database.ts';
import { outputOf } from '../support/node/judge.ts';
import { type RealNode, startNode } from '../support/node/node.ts';
import { expectSeamlessRotation, loggingIn, rotate } from '../support/node/rotation.ts';
import { startController } from '../support/program/controller.ts';
import { resyncCrd } from '../support/program/program.ts';
import { recordIn } from '../support/scenes/records.ts';

let node: RealNode, database: Database;

beforeAll(async () => {
  node = await startNode({ crds: [await resyncCrd()] });
  database = await startDatabase(node);
  await startController(node.cluster, { flags: ['--workloads'], quick: false });
});

async function begin() {
  const [namespace, old] = await Promise.all([node.namespace('shop'), database.issue()]);
  await node.api.create(secret(namespace, 'db', { PASSWORD: old }));
  function writeCommand(password: string) {
    const patch = node.cluster.writeFile('patch', { stringData: { PASSWORD: password } });
    return [binary('kubectl'), 'patch', 'secret/db', `--namespace=${namespace}`, `--patch-file=${patch}`];
  }
  async function start(manifests) {
    for (const manifest of manifests) await node.api.create(manifest);
    for (const manifest of manifests) await node.rolledOut(manifest);
    return manifests.map(({ metadata }) => metadata.name);
  }
  return { estate: { node, database, namespace, writeCommand }, namespace, old, start };
}

it('lets the old password be revoked at once, with no failed login', async () => {
  const { estate, namespace, old, start } = await begin();
  const readers = directReaders(namespace, node.address);
  const apps = await start(readers);
  await recordIn(
    node.api,
    readers.find(({ metadata }) => metadata.name === 'tracked')!,
    'Current',
  );
  // This Job outlasts the restarts, and nothing may delete it.
  const container = { command: ['log-in', '30'] };
  await node.api.create(
    cronJob(namespace, 'report', fromSecret('db'), { database: node.address, container }),
  );
  await node.kubectl('create', 'job', 'report', '--from=cronjob/report', '-n', namespace);
  await loggingIn(database, [...apps, 'report'], old);

  await expectSeamlessRotation(estate, apps, old);
  await node.kubectl('wait', 'job/report', '--for=condition=Complete', '--timeout=30s', '-n', namespace);
  const generations = await Promise.all(
    readers.map(async (each) => (await node.api.get(each)).metadata.generation),
  );
  expect(generations, 'one restart for each').toEqual(readers.map(() => 2));
});

it('sees a failed login when a password is revoked too early', async () => {
  const { namespace, old, start } = await begin();
  await start([app(namespace, 'early', fromSecret('db'), { database: node.address })]);
  const logins = database.observe();
  await database.revoke(old);
  await expect
    .poll(() => logins.refused(namespace), { timeout: 30_000 })
    .toEqual([expect.stringMatching(/^early-/)]);
});

describe.concurrent('gives no all-clear', () => {
  it('for a wrong password, and leaves the healthy pod running', async () => {
    const { estate, namespace, old, start } = await begin();
    const spec = { progressDeadlineSeconds: 20 };
    await start([app(namespace, 'web', fromSecret('db'), { database: node.address, spec })]);
    const result = await rotate(estate, newPassword(), ['--restart', '--timeout=2m']);
    expect(result.code, outputOf(result)).toBe(2);
    await loggingIn(database, ['web'], old);
  });

  it.each([
    ['in a Secret', fromSecret('copy')],
    ['in a template', undefined],
  ])('while a copy made by hand %s is in use', async (_, reading) => {
    const { estate, namespace, old, start } = await begin();
    const elsewhere = await node.namespace('billing');
    if (reading) await node.api.create(secret(elsewhere, 'copy', { PASSWORD: old }));
    const options = { database: node.address };
    await start([
      app(namespace, 'web', fromSecret('db'), options),
      app(elsewhere, 'billing', reading ?? literal(old), options),
    ]);
    const result = await rotate(estate, await database.issue(), ['--restart', '--timeout=25s']);
    expect([2, 4], outputOf(result)).toContain(result.code);
    expect(outputOf(result)).toContain(elsewhere);
    expect(await node.holding(elsewhere, old)).toHaveLength(1);
  });
});
