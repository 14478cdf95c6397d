// An in-memory API, as tests and stand-ins see a cluster.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CRD } from '../../../src/api/crd.ts';
import type { Manifest, Sender } from '../cluster/api.ts';
import { filterRequests, type RequestFilter } from '../cluster/audit.ts';
import { Cluster, uniqueName } from '../cluster/cluster.ts';
import { toolCrds } from '../cluster/crds.ts';
import { temporaryFolder } from '../program/processes.ts';
import { digestOf } from '../stand-ins/releases.ts';
import { sleep } from '../time.ts';
import { MemoryApi } from './api/memory-api.ts';
import { SimulatedProxy } from './proxy.ts';
import type { Simulation } from './simulation.ts';
import { SimulatedStream } from './stream.ts';
import type { VirtualClock } from './virtual-clock.ts';

const CRDS = [...toolCrds({ own: true }), CRD as Manifest];
let folder: string | undefined;

/** Tests and stand-ins meet no faults. */
function senderTo(server: MemoryApi, time: VirtualClock): Sender {
  return async ({ path: url, signal, ...request }) => {
    await time.sleep(1);
    const { code, body, watch } = server.handle({ url, ...request });
    const stream = watch && new SimulatedStream(time, () => 1, watch);
    return { status: code, isJson: true, text: async () => body, lines: () => stream!.read(signal) };
  };
}

export class SimulatedCluster extends Cluster {
  override readonly simulation: Simulation;
  readonly server: MemoryApi;
  /** The way of a controller that is given no other. */
  readonly direct: SimulatedProxy;
  readonly #proxies: SimulatedProxy[] = [];

  constructor(simulation: Simulation) {
    const server = new MemoryApi(simulation.time, CRDS);
    super({ server: '', ca: '', token: 'admin', folder: '', send: senderTo(server, simulation.time) });
    this.simulation = simulation;
    this.server = server;
    this.direct = simulation.startProxy(this);
    this.info.server = this.direct.server;
  }

  addProxy(url: string) {
    this.#proxies.push(new SimulatedProxy(url, this.server));
    return this.#proxies.at(-1)!;
  }

  override requests(filter?: RequestFilter) {
    return filterRequests(this.server.audit, filter);
  }

  /** There is no RBAC, so the user may do everything. */
  override async createUser() {
    const name = uniqueName('user');
    return { name, token: name, server: this.info.server, ca: '' };
  }

  override writeFile(prefix: string, content: string | object) {
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    if (!folder || !existsSync(folder)) folder = temporaryFolder('simulation');
    const path = join(folder, `${prefix}-${digestOf(text)}`);
    if (!existsSync(path)) writeFileSync(path, text);
    return path;
  }

  /** Gives the function that puts the backup back, with the server down for `outage` milliseconds. */
  backUp() {
    const backup = this.server.storage.backUp();
    return async (outage: number) => {
      if (outage > 0) for (const proxy of this.#proxies) proxy.cut();
      this.server.storage.restore(backup);
      this.server.endWatches();
      await sleep(outage);
      for (const proxy of this.#proxies) proxy.restore();
    };
  }
}
