import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const LOGS = fileURLToPath(new URL('../../../.cache/conformance/', import.meta.url));

/** Where the output of the program that a suite calls `name` is kept. */
export function logFile(name: string) {
  mkdirSync(LOGS, { recursive: true });
  return join(LOGS, `${name}.log`);
}

/**
 * Runs a program until `stop`, with its output in .cache/conformance/NAME.log. It gets PATH, an empty
 * home and `env`, and nothing else: it must not find the developer's kubeconfig, proxy or Helm settings.
 */
export function startUpstream(name: string, command: string, args: string[], env = {}) {
  const path = logFile(name);
  const home = mkdtempSync(join(tmpdir(), `${name}-`));
  const output = openSync(path, 'w');
  const child = spawn(command, args, {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ...env },
    stdio: ['ignore', output, output],
  });
  closeSync(output);

  let ended;
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  const closed = once(child, 'close').then(
    ([code, signal]) => (ended = `ended with ${signal ?? `code ${code}`}`),
    (error) => (ended = `did not start: ${error.message}`),
  );
  const log = () => readFileSync(path, 'utf8');

  return {
    log,

    /** Resolves once the log matches, and rejects if the program ends first. */
    async logged(pattern: RegExp, timeout = 120_000) {
      const deadline = Date.now() + timeout;
      while (!pattern.test(log())) {
        if (ended) throw new Error(`${name} ${ended}. ${path} ends:\n${log().slice(-2000)}`);
        if (Date.now() > deadline) throw new Error(`${name} never logged ${pattern}. See ${path}.`);
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
    },

    async stop() {
      kill();
      await closed;
      process.off('exit', kill);
      rmSync(home, { recursive: true, force: true });
    },
  };
}
