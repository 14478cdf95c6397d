// `gitops-resync run` as a process, under a user of its own.
import { type RequestFilter, WRITES } from '../cluster/audit.ts';
import type { Cluster, User } from '../cluster/cluster.ts';
import { Process } from './processes.ts';
import { IMAGE_ENV, IMAGE_FLAGS, isolatedEnv, programPath } from './program.ts';

export interface ControllerOptions {
  /** For `--namespaces`. On the shared server, leave it out only with another way to limit the scope. */
  namespaces?: string[];
  flags?: string[];
  env?: NodeJS.ProcessEnv;
  /** Default: a new one that may do everything. Change its `server` to go through a proxy. */
  user?: User;
  /** Default: a new one. */
  controllerNamespace?: string;
  /** False keeps the program's own pace instead of `QUICK_PACE`. */
  quick?: boolean;
  /** The log message that `start` waits for. Default: `leading`. */
  waitFor?: string | false;
  /** Flags for Node itself. */
  nodeFlags?: string[];
  /** Milliseconds by which its wall clock is wrong. */
  clockShift?: number;
  /** Another build to run. Default: that of this test run. */
  program?: string;
}

/** What tests need of `run`, in a process of its own or in a simulation. */
export type RunningProgram = Pick<
  Process,
  'pid' | 'stdout' | 'stderr' | 'exit' | 'exited' | 'tail' | 'waitFor' | 'signal' | 'stop' | 'kill'
> & {
  /** Answers in place of the port that a simulated one does not have. */
  probe?(path: string): Promise<{ status: number; body: string }>;
};

export interface LogLine {
  msg: string;
  [field: string]: any;
}

/** Variables, so that a test's flags win over them. They win over a config file. */
const QUICK_PACE = {
  GITOPS_RESYNC_DEBOUNCE: '100ms',
  GITOPS_RESYNC_MIN_INTERVAL: '0',
  GITOPS_RESYNC_RATE: '0',
};

/** Node flags that shift a process's wall clock, as a node with a wrong time would. */
function clockShiftedBy(milliseconds: number) {
  const source = `const Real = Date, now = () => Real.now() + ${milliseconds};
    globalThis.Date = class extends Real {
      constructor(...given) { super(...(given.length > 0 ? given : [now()])); }
      static now = now;
    };`;
  return ['--import', `data:text/javascript,${encodeURIComponent(source)}`];
}

export class Controller {
  readonly cluster: Cluster;
  readonly user: User;
  /** Its `--controller-namespace`. */
  readonly namespace: string;
  /** The JSON lines of all its runs. */
  readonly logs: LogLine[] = [];
  /** The latest run. */
  process!: RunningProgram;
  #options: ControllerOptions;
  #firstLineOfRun = 0;

  constructor(cluster: Cluster, user: User, namespace: string, options: ControllerOptions) {
    this.cluster = cluster;
    this.user = user;
    this.namespace = namespace;
    this.#options = options;
  }

  /** Starts it again after `stop` or `kill`. Changed options stay for later runs. */
  async start(changes: Omit<ControllerOptions, 'user' | 'controllerNamespace'> = {}) {
    this.#options = { ...this.#options, ...changes };
    const { namespaces, flags = [], env, quick = true, waitFor = 'leading', nodeFlags = [] } = this.#options;
    const { program, clockShift } = this.#options;
    const args = [
      ...['run', '--listen', '127.0.0.1:0', '--controller-namespace', this.namespace],
      ...(namespaces ? ['--namespaces', namespaces.join(',')] : []),
      ...flags,
    ];
    this.#firstLineOfRun = this.logs.length;
    const variables = { KUBECONFIG: this.cluster.kubeconfig(this.user), ...(quick && QUICK_PACE), ...env };
    const onLine = (line: string) => void (line.startsWith('{') && this.logs.push(JSON.parse(line)));
    const node = [...IMAGE_FLAGS, ...nodeFlags, ...(clockShift ? clockShiftedBy(clockShift) : [])];
    this.process =
      this.cluster.simulation?.launch({ args, env: variables, onLine, clockShift }) ??
      new Process(process.execPath, [...node, program ?? programPath(), ...args], {
        env: isolatedEnv({ ...IMAGE_ENV, ...variables }),
        onLine,
      });
    if (waitFor) await this.logged(waitFor);
  }

  /** SIGTERM. Gives `{ code, signal }`. */
  stop() {
    return this.process.stop();
  }

  kill() {
    return this.process.kill();
  }

  async restart(changes?: Parameters<Controller['start']>[0]) {
    await this.stop();
    await this.start(changes);
  }

  /** Waits for a line of the latest run, by its `msg` or by a test. */
  logged(wanted: string | ((line: LogLine) => boolean)) {
    const matches = typeof wanted === 'string' ? (line: LogLine) => line.msg === wanted : wanted;
    return this.process.waitFor(() => {
      const found = this.logs.slice(this.#firstLineOfRun).find(matches);
      if (!found) throw new Error(`Not logged: ${wanted.toString()}\n${this.process.tail}`);
      return found;
    });
  }

  /** GETs `/healthz`, `/readyz` or `/metrics`. */
  async probe(path: string) {
    const { port } = await this.logged('listening');
    if (this.process.probe) return this.process.probe(path);
    const response = await fetch(`http://127.0.0.1:${port}${path}`);
    return { status: response.status, body: await response.text() };
  }

  /** The sum of the samples that have these labels; undefined if there is none. */
  async metric(name: string, labels: Record<string, string> = {}) {
    const pairs = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
    const values = (await this.probe('/metrics')).body
      .split('\n')
      .filter(
        (line) => line.split(/[{ ]/)[0] === name && pairs.every((pair) => line.split(/[{},]/).includes(pair)),
      )
      .map((line) => Number(line.split(' ').at(-1)));
    return values.length > 0 ? values.reduce((sum, value) => sum + value) : undefined;
  }

  /** Its requests in all runs, from the server's audit log. */
  requests(filter?: RequestFilter) {
    return this.cluster.requests({ ...filter, user: this.user.name });
  }

  /** Its writes that the server accepted. */
  writes(filter?: RequestFilter) {
    return this.requests({ verb: WRITES, ...filter }).filter(({ code }) => code < 300);
  }
}

export async function startController(cluster: Cluster, options: ControllerOptions = {}) {
  const user = options.user ?? (await cluster.createUser());
  const namespace = options.controllerNamespace ?? (await cluster.namespace('controller'));
  const controller = new Controller(cluster, user, namespace, options);
  await controller.start();
  return controller;
}
