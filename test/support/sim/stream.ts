// A watch's stream in a simulation: lines in their order, each after its lag.
import type { Clock } from '../../../src/runtime/clock.ts';
import { statusOf } from '../faults/fault-proxy-watch.ts';
import type { ProxiedWatch } from '../faults/fault-rules.ts';
import type { ApiAnswer, WatchSink } from './api/memory-api.ts';

type Item = string | Error | null;

export class SimulatedStream implements ProxiedWatch, WatchSink {
  readonly closed: Promise<void>;
  readonly #time: Pick<Clock, 'now' | 'setTimer'>;
  readonly #lag: () => number;
  readonly #arrived: Item[] = [];
  readonly #stopServer: () => void;
  #state: 'flowing' | 'stalled' | 'tearing' | 'ended' = 'flowing';
  #lastArrival = 0;
  #close = () => {};
  #wake = () => {};

  /** `time` is the reader's, so that a reader that is dead or frozen gets nothing. */
  constructor(
    time: Pick<Clock, 'now' | 'setTimer'>,
    lag: () => number,
    start: NonNullable<ApiAnswer['watch']>,
  ) {
    this.#time = time;
    this.#lag = lag;
    this.closed = new Promise((resolve) => (this.#close = resolve));
    this.#stopServer = start(this);
  }

  get flowing() {
    return this.#state === 'flowing';
  }

  line(text: string) {
    if (this.#state === 'tearing') this.#finish(text.slice(0, text.length >> 1), null);
    else if (this.flowing) this.#send(`${text}\n`);
  }

  end() {
    if (this.#state !== 'stalled') this.#finish(null);
  }

  drop() {
    this.#finish(new Error('aborted'));
  }

  stall() {
    this.#state = 'stalled';
  }

  tear() {
    if (this.flowing) this.#state = 'tearing';
  }

  expire() {
    this.endWith(JSON.stringify({ type: 'ERROR', object: statusOf(410) }));
  }

  endWith(line: string) {
    this.#finish(`${line}\n`, null);
  }

  /** The reader has gone. */
  close() {
    this.#state = 'ended';
    this.#stopServer();
    this.#close();
  }

  async *read(signal?: AbortSignal, idleLimit?: number) {
    const fail = (message: string) => this.#arrive(new Error(message));
    const abort = () => fail('The operation was aborted');
    signal?.addEventListener('abort', abort);
    if (signal?.aborted) abort();
    try {
      for (;;) {
        if (this.#arrived.length === 0) {
          const cancel = idleLimit
            ? this.#time.setTimer(idleLimit, () => fail('the server did not answer in time'))
            : undefined;
          await new Promise<void>((resolve) => (this.#wake = resolve));
          cancel?.();
        }
        const item = this.#arrived.shift()!;
        if (item === null) return;
        if (item instanceof Error) throw item;
        yield item;
      }
    } finally {
      signal?.removeEventListener('abort', abort);
      this.close();
    }
  }

  #finish(...items: Item[]) {
    if (this.#state === 'ended') return;
    this.#state = 'ended';
    for (const item of items) this.#send(item);
  }

  #send(item: Item) {
    this.#lastArrival = Math.max(this.#lastArrival, this.#time.now() + this.#lag());
    this.#time.setTimer(this.#lastArrival - this.#time.now(), () => this.#arrive(item));
  }

  #arrive(item: Item) {
    this.#arrived.push(item);
    this.#wake();
  }
}
