// What the program's client runs on in a simulation, in place of HTTPS.
import type { Transport, WireRequest, WireResponse } from '../../../src/kube/client.ts';
import { TooLargeError } from '../../../src/kube/errors.ts';
import { setTimer } from '../time.ts';
import type { ProcessClock } from './process-clock.ts';
import type { Relayed, SimulatedProxy } from './proxy.ts';
import type { SimulatedStream } from './stream.ts';

const SILENCE_LIMIT = 15_000;

export interface SimulatedRoute {
  proxy: SimulatedProxy;
  user: string;
  clock: ProcessClock;
  /** Milliseconds that a request or an answer is on its way. */
  latency(): number;
}

export class SimulatedTransport implements Transport {
  readonly #route: SimulatedRoute;
  readonly #streams = new Set<SimulatedStream>();
  #closed = false;

  constructor(route: SimulatedRoute) {
    this.#route = route;
  }

  send({ signal, timeout = SILENCE_LIMIT, ...request }: WireRequest, beforeSend: () => void) {
    const { proxy, user, clock, latency } = this.#route;
    return new Promise<WireResponse>((resolve, reject) => {
      signal?.throwIfAborted();
      beforeSend();
      let waiting = true;
      const settle = (outcome: () => void) => {
        waiting = false;
        cancelTimeout();
        signal?.removeEventListener('abort', abort);
        outcome();
      };
      const abort = () => settle(() => reject(new Error('The operation was aborted')));
      const cancelTimeout = clock.setTimer(timeout, () =>
        settle(() => reject(new Error('the server did not answer in time'))),
      );
      signal?.addEventListener('abort', abort);
      const back = latency();
      const answered = (answer: Relayed) => {
        this.#keep(answer.stream);
        clock.setTimer(back, () =>
          waiting ? settle(() => resolve(responseOf(answer, signal))) : answer.stream?.close(),
        );
      };
      const failed = (error: Error) => void clock.setTimer(back, () => settle(() => reject(error)));
      // Not on the sender's clock: what it has sent arrives even if it dies.
      setTimer(
        latency(),
        () => void proxy.relay({ user, manager: user, ...request }, steady(clock)).then(answered, failed),
      );
    });
  }

  close() {
    this.#closed = true;
    for (const stream of this.#streams) stream.close();
  }

  #keep(stream: SimulatedStream | undefined) {
    if (!stream) return;
    this.#streams.add(stream);
    void stream.closed.then(() => this.#streams.delete(stream));
    if (this.#closed) stream.close();
  }
}

function responseOf({ code, body, retryAfter, stream }: Relayed, signal?: AbortSignal): WireResponse {
  return {
    code,
    retryAfter: retryAfter?.toString(),
    async read(limit) {
      const bytes = Buffer.from(body);
      if (bytes.length > limit) throw new TooLargeError(limit);
      return bytes;
    },
    async *stream(idleLimit) {
      for await (const text of stream?.read(signal, idleLimit) ?? [body]) yield Buffer.from(text);
    },
  };
}

/** The network does not follow a process's wall clock when that is set. */
function steady(clock: ProcessClock) {
  return { now: () => clock.monotonic(), setTimer: clock.setTimer.bind(clock) };
}
