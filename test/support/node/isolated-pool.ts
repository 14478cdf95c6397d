// A Vitest pool that runs each test file in private user, mount, network and PID namespaces.
// Whatever the file starts is reachable from nowhere else, and ends with it.
import { type ChildProcess, fork, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { PoolOptions, PoolRunnerInitializer, PoolWorker, WorkerRequest } from 'vitest/node';

const NAMESPACES = ['--mount', '--net', '--pid', '--uts', '--ipc', '--fork', '--kill-child', '--mount-proc'];

/** Only a process outside can map more than one user id, so the worker reports on descriptor 4, and waits. */
const AWAIT_ID_MAPS = ['sh', '-c', 'echo >&4 && read -r _ <&4 && exec "$@" 4>&-', 'sh'];

/** The shell stays as process 1, because Node would not reap the orphans that it inherits. */
const INIT = ['sh', '-c', 'ip link set lo up && "$@"; exit $?', 'sh'];

export const IS_ROOT = process.getuid?.() === 0;

export function canIsolate() {
  const probe = ['--map-root-user', ...NAMESPACES, 'setpriv', '--pdeathsig=KILL', ...INIT, 'true'];
  return spawnSync('unshare', probe).status === 0;
}

/** Root maps enough ids for the users of containers. Anyone else may map only their own. */
function mapIds(pid: number) {
  const write = (file: string, text: string) => writeFileSync(`/proc/${pid}/${file}`, text);
  if (!IS_ROOT) write('setgroups', 'deny');
  write('uid_map', IS_ROOT ? '0 0 65536' : `0 ${process.getuid!()} 1`);
  write('gid_map', IS_ROOT ? '0 0 65536' : `0 ${process.getgid!()} 1`);
}

class IsolatedWorker implements PoolWorker {
  readonly name = 'isolated';
  readonly cacheFs = true;
  readonly #options: PoolOptions;
  #child!: ChildProcess;
  #exited!: Promise<unknown>;

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  async start() {
    const { distPath, env, execArgv } = this.#options;
    // Without namespaces the global set-up skips every test, but Vitest still needs a worker to report that.
    const isolates = canIsolate();
    const wrappers = [...AWAIT_ID_MAPS, 'setpriv', '--pdeathsig=KILL', 'unshare', ...NAMESPACES, ...INIT];
    this.#child = fork(join(distPath, 'workers/forks.js'), [], {
      execPath: isolates ? 'unshare' : process.execPath,
      execArgv: isolates ? ['--user', ...wrappers, process.execPath, ...execArgv] : execArgv,
      env: { ...env, ISOLATED_WORKER: isolates ? 'true' : '' },
      stdio: ['ignore', 'inherit', 'inherit', 'ipc', 'pipe'],
      serialization: 'advanced',
    });
    this.#exited = once(this.#child, 'exit');
    if (!isolates) return;
    const handshake = this.#child.stdio[4] as Duplex;
    await once(handshake, 'data');
    mapIds(this.#child.pid!);
    handshake.end('\n');
  }

  async stop() {
    // `unshare` blocks SIGTERM. Its death ends every process in the namespace.
    this.#child.kill('SIGKILL');
    await this.#exited;
  }

  on(event: string, callback: (argument: any) => void) {
    this.#child.on(event, callback);
  }

  off(event: string, callback: (argument: any) => void) {
    this.#child.off(event, callback);
  }

  send(message: WorkerRequest) {
    this.#child.send(message);
  }

  deserialize(data: unknown) {
    return data;
  }
}

export const isolatedPool: PoolRunnerInitializer = {
  name: 'isolated',
  createPoolWorker: (options) => new IsolatedWorker(options),
};
