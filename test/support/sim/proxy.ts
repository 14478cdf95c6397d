// The way from a simulated process to an in-memory API, with the faults of the HTTPS proxy.
import type { Clock } from '../../../src/runtime/clock.ts';
import { statusOf } from '../faults/fault-proxy-watch.ts';
import { describeRequest, type Fault, FaultProxy, type ProxiedRequest } from '../faults/fault-rules.ts';
import { sleep } from '../time.ts';
import type { ApiAnswer, ApiRequest, MemoryApi } from './api/memory-api.ts';
import { SimulatedStream } from './stream.ts';

export interface Relayed extends Pick<ApiAnswer, 'code' | 'body' | 'retryAfter'> {
  stream?: SimulatedStream;
}

const NEVER = new Promise<never>(() => {});

export class SimulatedProxy extends FaultProxy {
  readonly server: string;
  /** Milliseconds until a watch's next event arrives. */
  lag: (request: ProxiedRequest) => number = () => 1;
  readonly #api: MemoryApi;
  /** Each fails a request that has no answer yet. */
  readonly #unanswered = new Set<(error: Error) => void>();

  constructor(server: string, api: MemoryApi) {
    super();
    this.server = server;
    this.#api = api;
  }

  async stop() {
    this.cut();
  }

  protected closeConnections() {
    for (const watch of this.relayed.keys()) watch.drop();
    for (const fail of this.#unanswered) fail(new Error('socket hang up'));
  }

  /** `reader` is the clock of the process that asks. */
  relay(sent: ApiRequest, reader: Clock) {
    return new Promise<Relayed>((resolve, reject) => {
      this.#unanswered.add(reject);
      void this.#answer(sent, reader)
        .then(resolve, reject)
        .finally(() => this.#unanswered.delete(reject));
    });
  }

  async #answer(sent: ApiRequest, reader: Clock): Promise<Relayed> {
    if (!this.reachable) throw new Error('socket hang up');
    const request = describeRequest(sent.method, sent.url, sent.body ?? '');
    const fault = this.admit(request);
    if (fault?.type === 'stall') return NEVER;
    if (fault?.type === 'drop') throw new Error('socket hang up');
    if (fault?.type === 'status') return { body: JSON.stringify(statusOf(fault.code)), ...fault };
    if (fault?.type === 'hold') await fault.until;
    return this.#passOn(request, this.#api.handle(sent), reader, fault);
  }

  async #passOn(request: ProxiedRequest, answer: ApiAnswer, reader: Clock, fault?: Fault): Promise<Relayed> {
    if (this.withholds(request)) return NEVER;
    if (fault?.type === 'rewrite') throw new Error('Only the HTTPS proxy rewrites answers');
    if (fault?.type === 'slow') await sleep(fault.milliseconds);
    if (fault?.type === 'lose-answer') {
      await fault.meanwhile?.();
      throw new Error('socket hang up');
    }
    if (!answer.watch) return answer;
    const stream = new SimulatedStream(reader, () => this.lag(request), answer.watch);
    this.relayed.set(stream, request);
    this.open++;
    void stream.closed.then(() => {
      this.relayed.delete(stream);
      this.open--;
    });
    return { stream, ...answer };
  }
}
