import type { KubeObject } from '../../adapter.ts';
import { backoff } from '../../runtime/backoff.ts';
import type { Clock } from '../../runtime/clock.ts';
import { MAX_OBJECT_BYTES } from '../client.ts';
import { ApiError, hasCode, parseJson, TooLargeError } from '../errors.ts';
import { METADATA } from '../resources.ts';
import { LineSplitter } from './lines.ts';
import { type Collection, listAll } from './pager.ts';
import { markTooLarge } from './too-large.ts';

export interface Sink {
  /** Replaces the contents with what `list` visits. Resolves to what `list` resolves to. */
  replace(list: (visit: (object: KubeObject) => void) => Promise<string>): Promise<string>;
  changed(object: KubeObject): void;
  deleted(object: KubeObject): void;
  connected(): void;
  failed(error: unknown): void;
}

type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: KubeObject }
  | { type: 'ERROR'; object: { code: number } };

type Taker = (event: WatchEvent) => 'end' | void;

// Bookmarks are not promised, so the server is asked to end each watch: then silence means a stall.
const WATCH_SECONDS = 60;
const IDLE_LIMIT = 75_000;
const RETRY = { longest: 5000 };
const SHORTEST_HEALTHY_WATCH = 1000;
/** This many watches in a row that end at once, with no event, are no longer bad luck. */
const FRUITLESS_WATCHES = 3;

/** Mirrors one collection into a sink until it is aborted, or until the server no longer serves it. */
export class Reflector {
  readonly #collection: Collection;
  readonly #sink: Sink;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  #version: string | undefined;
  #open = false;
  #fruitless = 0;

  constructor(collection: Collection, sink: Sink, clock: Clock, signal: AbortSignal) {
    this.#collection = collection;
    this.#sink = sink;
    this.#clock = clock;
    this.#signal = signal;
  }

  async run(): Promise<void> {
    for (let failures = 0; !this.#signal.aborted;) {
      const started = this.#clock.monotonic();
      const error = await this.#attempt();
      if (hasCode(error, 404)) return;
      failures = this.#open && this.#clock.monotonic() - started > SHORTEST_HEALTHY_WATCH ? 0 : failures + 1;
      if (this.#open) this.#judge(error);
      if (failures > 0 || error)
        await this.#clock.sleep(backoff(this.#clock, failures, RETRY, error), this.#signal);
    }
  }

  /** The server can accept a watch and then fail on its first event, as when a conversion webhook is down. */
  #judge(error: unknown): void {
    if (this.#fruitless === 0 || this.#fruitless % FRUITLESS_WATCHES > 0 || this.#signal.aborted) return;
    this.#version = undefined;
    this.#sink.failed(error ?? new Error('the server ends each watch at once'));
  }

  async #attempt(): Promise<unknown> {
    this.#open = false;
    try {
      this.#version ??= await this.#sink.replace((visit) => listAll(this.#collection, visit, this.#signal));
      await this.#follow();
      return undefined;
    } catch (error) {
      // A 504 says that the server is behind our version, as after a restore.
      if (hasCode(error, 410, 504) || error instanceof TooLargeError) this.#version = undefined;
      // A stream that breaks is routine; only a failure to get it back is reported.
      if (!this.#open && !this.#signal.aborted && !hasCode(error, 410)) this.#sink.failed(error);
      return error;
    }
  }

  /** An event that is too large is taken from a watch of metadata instead, so the others see no gap. */
  async #follow(): Promise<void> {
    const { metadataOnly = false } = this.#collection;
    for (;;) {
      try {
        return await this.#watch(metadataOnly, (event) => this.#handle(event));
      } catch (error) {
        if (!(error instanceof TooLargeError) || metadataOnly) throw error;
      }
      const before = this.#version;
      await this.#watch(true, (event) => {
        markTooLarge(event.object as KubeObject);
        this.#handle(event);
        return event.type === 'BOOKMARK' ? undefined : 'end';
      });
      if (this.#version === before) return;
    }
  }

  async #watch(metadataOnly: boolean, take: Taker): Promise<void> {
    const { client, path, labelSelector } = this.#collection;
    const timeoutSeconds = String(WATCH_SECONDS + Math.floor(this.#clock.random() * 10));
    const query = {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion: this.#version,
      timeoutSeconds,
      labelSelector,
    };
    const accept = metadataOnly ? METADATA : undefined;
    const stream = await client.watch(path, { query, accept, signal: this.#signal }, IDLE_LIMIT);
    this.#open = true;
    if (this.#fruitless++ < FRUITLESS_WATCHES) this.#sink.connected();
    const cancelProof = this.#clock.setTimer(SHORTEST_HEALTHY_WATCH, () => this.#proved());
    await readEvents(stream, take).finally(cancelProof);
  }

  #proved(): void {
    if (this.#fruitless > FRUITLESS_WATCHES) this.#sink.connected();
    this.#fruitless = 0;
  }

  #handle(event: WatchEvent): void {
    if (event.type === 'ERROR') throw new ApiError(event.object.code, event.object);
    if (event.type === 'DELETED') this.#sink.deleted(event.object);
    else if (event.type !== 'BOOKMARK') this.#sink.changed(event.object);
    this.#version = event.object.metadata.resourceVersion;
    this.#proved();
  }
}

async function readEvents(stream: AsyncIterable<Buffer>, take: Taker): Promise<void> {
  const lines = new LineSplitter(MAX_OBJECT_BYTES);
  for await (const chunk of stream) {
    for (const line of lines.push(chunk)) if (take(parseJson(line) as WatchEvent) === 'end') return;
  }
}
