// The faults that a seed chooses: for each request, for each watch, and for the process.
import type { Random } from '../../support/checker/random.ts';
import type { Fault, ProxiedRequest } from '../../support/faults/fault-rules.ts';
import type { Controller } from '../../support/program/controller.ts';
import type { SimulatedCluster } from '../../support/sim/cluster.ts';
import type { SimulatedProxy } from '../../support/sim/proxy.ts';
import { setTimer, sleep, uniqueSuffix } from '../../support/time.ts';

export class SeededFaults {
  readonly counts: Record<string, number> = {};
  readonly #cluster: SimulatedCluster;
  readonly #controller: Controller;
  readonly #random: Random;
  readonly #onRestart: () => void;
  /** A record that is deleted is written back from memory, so no replica crashes until it is there again. */
  readonly #deletedRecords: Set<string> | undefined;
  #restarting: Promise<void> | undefined;
  readonly #lifts: (() => void)[] = [];

  constructor(
    cluster: SimulatedCluster,
    controller: Controller,
    random: Random,
    onRestart: () => void,
    deletedRecords?: Set<string>,
  ) {
    this.#deletedRecords = deletedRecords;
    this.#cluster = cluster;
    this.#controller = controller;
    this.#random = random;
    this.#onRestart = onRestart;
  }

  /** Call it for each way that the controller's requests take. */
  start(proxy: SimulatedProxy) {
    const random = this.#random;
    const share = random.pick([0, 0.1, 0.2, 0.35]);
    // Each watch has a lag of its own, so that one kind's news overtakes another's.
    const lags = new Map<string | undefined, number>();
    proxy.lag = ({ resource }) => {
      if (!lags.has(resource)) lags.set(resource, random.pick([2, 2, 50, 500, 3000]));
      return random.below(lags.get(resource)!);
    };
    const lift = proxy.addRule((request) => {
      // The first requests of a start, and Events, have their own tests; failing them here would only slow it.
      if (!request.namespace || request.resource === 'events' || !random.chance(share)) return undefined;
      const choices = { ...this.#forAny(proxy), ...(request.verb === 'write' && this.#forWrite(request)) };
      const name = random.pick(Object.keys(choices));
      this.counts[name] = (this.counts[name] ?? 0) + 1;
      return choices[name]() ?? undefined;
    });
    this.#lifts.push(lift);
  }

  async stop() {
    for (const lift of this.#lifts) lift();
    await this.#restarting;
  }

  #forAny(proxy: SimulatedProxy): Record<string, () => Fault | void> {
    return {
      'dropped request': () => ({ type: 'drop' }),
      'server error': () => ({ type: 'status', code: this.#random.pick([429, 500, 503]) }),
      'slow answer': () => ({ type: 'slow', milliseconds: this.#random.below(3000) }),
      'watch gap': () => this.#breakWatch(proxy),
    };
  }

  #forWrite(request: ProxiedRequest): Record<string, () => Fault | void> {
    return {
      'lost answer': () => ({ type: 'lose-answer' }),
      'crash after a write': () => ({ type: 'lose-answer', meanwhile: () => this.#crash() }),
      'crash before a write': () => (this.#crash(), { type: 'drop' }),
      conflict: () => this.#touch(request),
      ...(this.#deletedRecords &&
        request.resource === 'resyncs' &&
        request.name && { 'deleted record': () => this.#delete(request) }),
    };
  }

  #breakWatch(proxy: SimulatedProxy) {
    // Those of kinds with no object would be chosen most of the time.
    const used = new Set(
      this.#cluster.server.audit.filter(({ name }) => name).map(({ resource }) => resource),
    );
    const watch = this.#random.pick(proxy.watches(({ resource }) => used.has(resource)));
    const how = this.#random.pick(['drop', 'tear', 'expire', 'gap'] as const);
    if (how !== 'gap') return watch?.[how]();
    watch?.stall();
    setTimer(this.#random.below(5000), () => watch?.expire());
  }

  /** Somebody else writes first. */
  #touch({ url, name }: ProxiedRequest) {
    if (!name) return;
    this.#cluster.server.handle({
      method: 'PATCH',
      url: url.split('?')[0].replace(/\/status$/, ''),
      body: JSON.stringify({ metadata: { finalizers: [`example.test/${uniqueSuffix()}`] } }),
      contentType: 'application/merge-patch+json',
      manager: 'somebody',
    });
  }

  #delete({ url }: ProxiedRequest) {
    const [path] = url.split('?');
    const { code } = this.#cluster.server.handle({ method: 'DELETE', url: path, manager: 'somebody' });
    if (code < 300) this.#deletedRecords!.add(path);
  }

  #crash() {
    const isMissing = (url: string) => this.#cluster.server.handle({ method: 'GET', url }).code === 404;
    if ([...(this.#deletedRecords ?? [])].some(isMissing)) return;
    void this.#controller.kill();
    this.#restarting ??= sleep(this.#random.below(4000)).then(() => {
      this.#restarting = undefined;
      this.#onRestart();
      return this.#controller.start();
    });
  }
}
