// Node sizes its heap by the container's limit, which it reads from the cgroup's files. Here those are imitated.
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { chartFile } from '../../support/chart/chart.ts';
import { run } from '../../support/program/processes.ts';
import { lacksTool, testTool } from '../../support/program/test-tools.ts';

const MIB = 2 ** 20;
/** Node's binary, buffers and sockets. */
const BESIDE_THE_HEAP = 100 * MIB;
const UNSHARE = ['--map-root-user', '--mount'];

/** For both versions of cgroups, in a mount namespace of its own. */
const LIMITED = `
mount -t tmpfs none /sys/fs/cgroup
for path in $(cut -d: -f3 /proc/self/cgroup); do
  for folder in /sys/fs/cgroup$path /sys/fs/cgroup/memory$path; do
    mkdir -p $folder
    for file in max high limit_in_bytes soft_limit_in_bytes; do echo $LIMIT > $folder/memory.$file; done
  done
done
exec "$@"`;

const cannotUnshare = spawnSync('unshare', [...UNSHARE, 'true']).status !== 0;
if (cannotUnshare) console.warn('Skipping a test. It needs unshare, and the right to make a user namespace.');

test.skipIf(cannotUnshare || lacksTool('node-24'))(
  "the image's Node keeps its heap within the chart's limit",
  async () => {
    const limit = parseInt(parse(chartFile('values.yaml')).resources.limits.memory) * MIB;
    const node = [testTool('node-24'), '-p', 'String(v8.getHeapStatistics().heap_size_limit)'];
    const { stdout, stderr } = await run('unshare', [...UNSHARE, 'sh', '-ec', LIMITED, 'sh', ...node], {
      env: { PATH: process.env.PATH, LIMIT: String(limit) },
    });
    expect(Number(stdout), stderr).toBeGreaterThan(limit / 3);
    expect(Number(stdout)).toBeLessThanOrEqual(limit - BESIDE_THE_HEAP);
  },
);
