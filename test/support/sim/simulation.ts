// One simulated world: its time, its clusters, the ways to them, and the controllers that run in it.
import { Random } from '../checker/random.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { useTime } from '../time.ts';
import { SimulatedCluster } from './cluster.ts';
import { ProcessClock } from './process-clock.ts';
import { type Launch, SimulatedProcess } from './process.ts';
import type { SimulatedProxy } from './proxy.ts';
import { SimulatedTransport } from './transport.ts';
import { VirtualClock } from './virtual-clock.ts';

export class Simulation {
  readonly time = new VirtualClock();
  readonly cluster: SimulatedCluster;
  /** The most milliseconds that a controller's request, or its answer, is on its way. */
  longestLatency = 3;
  readonly #seed: number;
  readonly #proxies = new Map<string, SimulatedProxy>();
  #launches = 0;

  /** From here on, the helpers of the tests run on its time. */
  constructor(seed: number) {
    this.#seed = seed;
    useTime(this.time);
    this.cluster = this.startCluster();
  }

  startCluster() {
    return new SimulatedCluster(this);
  }

  startProxy(cluster: Cluster) {
    const proxy = (cluster as SimulatedCluster).addProxy(`https://server-${this.#proxies.size}.invalid`);
    this.#proxies.set(proxy.server, proxy);
    return proxy;
  }

  /** Each process draws its own numbers, so that one that asks more often does not shift another's. */
  launch(launch: Launch) {
    const name = `process ${++this.#launches}`;
    const clock = new ProcessClock(this.time, new Random(this.#seed, name), launch.clockShift);
    const network = new Random(this.#seed, `network of ${name}`);
    return new SimulatedProcess(launch, clock, (kubeconfig) =>
      this.transport(kubeconfig.cluster.server, kubeconfig.user.token!, clock, network),
    );
  }

  transport(server: string, user: string, clock: ProcessClock, random: Random) {
    const latency = () => 1 + random.below(this.longestLatency);
    return new SimulatedTransport({ proxy: this.#proxies.get(server)!, user, clock, latency });
  }
}
