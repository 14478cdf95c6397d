// The harness itself: what it keeps from the machine, and that its judge sees what containers hold.
import { accessSync, constants, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { beforeAll, expect, it } from 'vitest';
import { secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT, envKey, mounted, workload } from '../support/cluster/workloads.ts';
import { type RealNode, startNode } from '../support/node/node.ts';

let node: RealNode;

beforeAll(async () => {
  node = await startNode();
});

it("leaves the kernel's settings and the cgroups read-only", () => {
  const cgroups = [...readFileSync('/proc/self/mounts', 'utf8').matchAll(/^\S+ (\S+) cgroup2? /gm)];
  expect(cgroups).not.toEqual([]);
  const settings = ['/proc/sys/kernel/panic', '/proc/sys/vm/overcommit_memory'];
  for (const path of [...settings, ...cgroups.map(([, folder]) => folder)])
    expect(() => accessSync(path, constants.W_OK), path).toThrow(/EROFS/);
});

it('has no network but its own', () => {
  expect(Object.keys(networkInterfaces()).filter((name) => !/^(lo|pods0|veth.*)$/.test(name))).toEqual([]);
});

it('reads the variables and files that a container holds, and not those of its spec', async () => {
  const namespace = await node.namespace();
  const db = await node.api.apply(secret(namespace, 'db', { password: 'first=1', user: 'shop' }));
  const reads = [envKey(db, 'password'), mounted(db, 'user')];
  const web = await node.api.create(workload(DEPLOYMENT, namespace, 'web', { reads }));
  await node.rolledOut(web);
  await node.api.apply(secret(namespace, 'db', { password: 'second', user: 'store' }));
  expect(await node.containers(web)).toMatchObject([
    { env: { password: 'first=1' }, files: { '/etc/db': 'shop' } },
  ]);
  await node.restart(web);
  expect(await node.holding(namespace, 'first')).toEqual([]);
  expect(await node.holding(namespace, 'store')).toHaveLength(1);
});
