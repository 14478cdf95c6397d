// The program in the test's process, on an estate's time. Nothing else of the estates imports its source.
import { pino } from 'pino';
import { type AuditOptions, Auditor } from '../../../src/audit/audit.ts';
import { resolveTargets } from '../../../src/collect/targets.ts';
import type { Inspector } from '../../../src/inspect/inspector.ts';
import { resolveConfig } from '../../../src/config/resolve.ts';
import { openInspector, type OpenOptions } from '../../../src/inspect/open.ts';
import { parseNames } from '../../../src/inspect/target.ts';
import { RestClient } from '../../../src/kube/client.ts';
import { createManager } from '../../../src/manager/manager.ts';
import type { Host } from '../../../src/manager/setup.ts';
import { rotate } from '../../../src/ops/rotate/rotate.ts';
import { Random } from '../../support/checker/random.ts';
import { serverOf } from '../../support/estates/tools/deployer.ts';
import type { World } from '../../support/estates/world.ts';
import { ProcessClock } from '../../support/sim/process-clock.ts';
import { Network } from './network.ts';

const CONTROLLER_FLAGS = {
  ...{ controllerNamespace: 'gitops-resync', leaderElect: true, workloads: true },
  ...{ fleetStrategy: 'deployment', fleetDownstream: true },
};
const ROTATE_TIMEOUT = 300_000;
const HOME = {
  server: new URL(serverOf('home')),
  namespace: 'default',
  proxy: undefined,
  cluster: { server: serverOf('home') },
  user: {},
};

export interface Question {
  /** As in `secret/db`, in the root's namespace. */
  name: string;
  since?: number;
  oldValue?: string;
  keys?: string[];
}

export class Program {
  readonly network: Network;
  /** What the controller has logged. */
  readonly log: string[] = [];
  readonly #world: World;
  #commands = 0;

  constructor(world: World) {
    this.#world = world;
    this.network = new Network(world);
  }

  /** It runs on the world's clock, and so stands still when the world does. */
  async startController() {
    const log = pino(
      { level: 'info', base: null, timestamp: () => `,"time":"${new Date(this.#world.now).toISOString()}"` },
      { write: (line) => void this.log.push(line.trimEnd()) },
    );
    const manager = await createManager(
      this.#host(this.#world.clock),
      resolveConfig(CONTROLLER_FLAGS, {}) as never,
      log,
    );
    void manager.run(new AbortController().signal);
  }

  audit({ name, since, oldValue, keys }: Question) {
    const oldValues = oldValue ? [Buffer.from(oldValue)] : undefined;
    return this.command(this.#about(name), async (inspector, access) => {
      const auditor = new Auditor(inspector, { access, since, oldValues, keys });
      const { targets } = await resolveTargets(inspector, auditor.connections, parseNames([name]));
      return (await auditor.round(targets)).report;
    });
  }

  /** With `--restart`. */
  rotate(
    { name, since, oldValue, keys }: Question,
    command: (() => Promise<void>) | undefined,
    interrupt: AbortSignal,
  ) {
    const oldValues = oldValue ? [Buffer.from(oldValue)] : undefined;
    const options = { since, oldValues, keys, command, restart: true, timeout: ROTATE_TIMEOUT };
    return this.command(this.#about(name), (inspector, access) =>
      rotate(inspector, parseNames([name])[0], { ...options, access }, interrupt),
    );
  }

  #about(name: string) {
    const flags = { namespace: this.#world.estate.root.namespace };
    return { flags, names: parseNames([name]), purpose: 'audit' as const };
  }

  async command<T>(
    options: Omit<OpenOptions, 'host'>,
    work: (inspector: Inspector, access: AuditOptions['access']) => Promise<T>,
  ) {
    const world = this.#world;
    const clock = new ProcessClock(world.time, new Random(world.estate.seed, `command ${++this.#commands}`));
    const clients: RestClient[] = [];
    const host = this.#host(clock, clients);
    try {
      const inspector = await openInspector({ host, ...options });
      return await work(inspector, {
        contexts: new Map(),
        connect: (config) => host.createClient(() => config),
      });
    } finally {
      // As a process that exits, it does not wind down its watches.
      clock.kill();
      for (const client of clients) client.close();
    }
  }

  #host(clock: ProcessClock, clients: RestClient[] = []): Host {
    return {
      clock,
      loadKubeconfig: () => HOME,
      createClient: (load, hooks) => {
        clients.push(new RestClient(this.network.transport(load().server.origin, clock), hooks, clock));
        return clients.at(-1)!;
      },
    };
  }
}
