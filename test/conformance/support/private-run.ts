import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../../support/cluster/binaries.ts';
import { unshareArguments } from '../../support/cluster/private-network.ts';

/** Runs a test file again, for a program that listens on every interface with no flag to change that. */
export function runInPrivateNetwork(file: string) {
  it('passes in a private network namespace', { timeout: 1_800_000 }, async () => {
    const vitest = [
      process.execPath,
      join(ROOT, 'node_modules/vitest/vitest.mjs'),
      'run',
      '--reporter=verbose',
    ];
    const args = unshareArguments([...vitest, '--project=conformance', file]);
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !name.startsWith('VITEST')),
    );
    const [code] = await once(spawn('unshare', args, { cwd: ROOT, env, stdio: ['ignore', 2, 2] }), 'close');
    expect(code, 'the exit code of the run above, which needs Linux, unshare and ip').toBe(0);
  });
}
