import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../support/cluster/binaries.ts';
import { Process, temporaryFolder } from '../../support/program/processes.ts';

const LOGS = join(ROOT, '.cache/conformance');

/**
 * Runs a program until `stop` or the end of the test file, and then keeps its output in
 * .cache/conformance/NAME.log. It gets PATH, an empty home and `env`, and nothing else: it must not find
 * the developer's kubeconfig, proxy or Helm settings.
 */
export function startUpstream(name: string, command: string, args: string[], env = {}) {
  const home = temporaryFolder('home');
  const child = new Process(command, args, {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ...env },
  });
  const log = () => [...child.stdout, ...child.stderr].join('\n');
  const kept = child.exited.then((exit) => {
    mkdirSync(LOGS, { recursive: true });
    writeFileSync(join(LOGS, `${name}.log`), log());
    return exit;
  });

  return {
    log,
    /** Resolves once the log matches, and rejects if the program ends first. */
    logged: (pattern: RegExp, timeout = 120_000) => child.waitFor(() => pattern.test(log()), { timeout }),
    stop: () => child.kill().then(() => kept),
  };
}
