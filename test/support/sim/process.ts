// `gitops-resync run` inside the test's process: the real manager, on a virtual clock.
import { Command } from 'commander';
import { pino } from 'pino';
import { expandBooleans } from '../../../src/cli/args.ts';
import { addFlags } from '../../../src/cli/flags.ts';
import type { RunConfig } from '../../../src/config/options.ts';
import { resolveConfig } from '../../../src/config/resolve.ts';
import { RestClient, type Transport } from '../../../src/kube/client.ts';
import { loadKubeconfig } from '../../../src/kube/config/kubeconfig.ts';
import type { RestConfig } from '../../../src/kube/config/rest-config.ts';
import { createManager, type Manager } from '../../../src/manager/manager.ts';
import type { Host } from '../../../src/manager/setup.ts';
import { answerProbe } from '../../../src/telemetry/probes.ts';
import { eventually, Hopeless } from '../eventually.ts';
import type { RunningProgram } from '../program/controller.ts';
import type { Exit } from '../program/processes.ts';
import type { ProcessClock } from './process-clock.ts';

export interface Launch {
  args: string[];
  env: NodeJS.ProcessEnv;
  onLine(line: string): void;
  clockShift?: number;
}

/** Files are named after their content, so what was read once stays true. */
const configs = new Map<string, RunConfig>();
const kubeconfigs = new Map<string, RestConfig>();

function once<T>(known: Map<string, T>, key: string, make: () => T) {
  if (!known.has(key)) known.set(key, make());
  return known.get(key)!;
}

function configOf({ args: [, ...args], env: { KUBECONFIG: _, ...env } }: Launch) {
  return once(configs, JSON.stringify([args, env]), () => {
    const flags = addFlags(new Command().exitOverride()).parse(expandBooleans(args), { from: 'user' }).opts();
    return resolveConfig(flags, env);
  });
}

export class SimulatedProcess implements RunningProgram {
  readonly pid = undefined;
  readonly stdout: string[] = [];
  readonly stderr: string[] = [];
  readonly exited: Promise<Exit>;
  exit: Exit | undefined;
  readonly #clock: ProcessClock;
  readonly #stopping = new AbortController();
  readonly #transports: Transport[] = [];
  #manager: Manager | undefined;
  #onExit = (_: Exit) => {};

  constructor(launch: Launch, clock: ProcessClock, transportTo: (kubeconfig: RestConfig) => Transport) {
    this.#clock = clock;
    this.exited = new Promise((resolve) => (this.#onExit = resolve));
    const host: Host = {
      clock,
      loadKubeconfig: (file = launch.env.KUBECONFIG!) => once(kubeconfigs, file, () => loadKubeconfig(file)),
      createClient: (load, hooks) => {
        this.#transports.push(transportTo(load()));
        return new RestClient(this.#transports.at(-1)!, hooks, clock);
      },
    };
    this.#run(host, launch).then(
      () => this.#end({ code: 0, signal: null }),
      (error: Error) => {
        this.stderr.push(error.stack!);
        this.#end({ code: 1, signal: null });
      },
    );
  }

  get tail() {
    return [...this.stdout.slice(-15), ...this.stderr].join('\n');
  }

  waitFor<T>(check: () => T | Promise<T>, options?: { timeout?: number }) {
    return eventually(() => {
      if (this.exit) throw new Hopeless(`The controller ended early:\n${this.tail}`);
      return check();
    }, options);
  }

  probe(path: string) {
    return answerProbe(path, this.#manager!);
  }

  stepClock(milliseconds: number) {
    this.#clock.step(milliseconds);
  }

  signal(signal: NodeJS.Signals) {
    if (signal === 'SIGSTOP') this.#clock.freeze();
    else if (signal === 'SIGCONT') this.#clock.thaw();
    else if (signal === 'SIGKILL') this.#end({ code: null, signal });
    else if (this.#manager) this.#stopping.abort();
    else this.#end({ code: 0, signal: null });
  }

  stop(signal: NodeJS.Signals = 'SIGTERM') {
    this.signal(signal);
    return this.exited;
  }

  kill() {
    return this.stop('SIGKILL');
  }

  async #run(host: Host, launch: Launch) {
    const config = configOf(launch);
    const options = {
      level: config.logLevel,
      base: null,
      timestamp: () => `,"time":"${new Date(host.clock.now()).toISOString()}"`,
      formatters: { level: (level: string) => ({ level }) },
    };
    const write = (line: string) => {
      this.stdout.push(line.trimEnd());
      launch.onLine(line);
    };
    const log = pino(options, { write });
    this.#manager = await createManager(host, config, log);
    log.info('listening');
    await this.#manager.run(this.#stopping.signal);
  }

  #end(exit: Exit) {
    if (this.exit) return;
    this.exit = exit;
    this.#clock.kill();
    for (const transport of this.#transports) transport.close();
    this.#onExit(exit);
  }
}
