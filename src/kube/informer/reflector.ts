import type { KubeObject } from '../../adapter.ts';
import { backoff, type BackoffLimits } from '../../runtime/backoff.ts';
import type { Clock } from '../../runtime/clock.ts';
import { MAX_OBJECT_BYTES } from '../client.ts';
import { ApiError, hasCode, parseJson, TooLargeError } from '../errors.ts';
import { compareVersions } from '../resource-version.ts';
import { METADATA } from '../resources.ts';
import { LineSplitter } from './lines.ts';
import { type Collection, currentVersion, listAll } from './pager.ts';
import { markTooLarge } from './too-large.ts';

export const RELIST_REASONS = [
  /** The server no longer has the version that the watch was at. */
  'expired',
  /** The server was out of reach for long enough to have been restored from a backup. */
  'outage',
  /** The server's versions have gone backwards. */
  'rewound',
  'failing',
] as const;
export type RelistReason = (typeof RELIST_REASONS)[number];

export interface Sink {
  /** Replaces the contents with what `list` visits. Resolves to what `list` resolves to. */
  replace(list: (visit: (object: KubeObject) => void) => Promise<string>): Promise<string>;
  changed(object: KubeObject): void;
  deleted(object: KubeObject): void;
  relisting(reason: RelistReason): void;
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
/** No restore is quicker. Its versions may have overtaken ours by the time we are back, so only a list is safe. */
const SHORTEST_RESTORE = 2000;
/** The server accepts a watch from a version that it has not reached, and sends not even a bookmark on it. */
const SUSPICIOUS_SILENCE = 30_000;

/** Mirrors one collection into a sink until it is aborted, or until the server no longer serves it. */
export class Reflector {
  readonly #collection: Collection;
  readonly #sink: Sink;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  readonly #retry: BackoffLimits;
  #version: string | undefined;
  #open = false;
  #fruitless = 0;
  #unreachableSince: number | undefined;
  #events = 0;
  #wasSilent = false;

  constructor(
    collection: Collection,
    sink: Sink,
    clock: Clock,
    signal: AbortSignal,
    retry: BackoffLimits = RETRY,
  ) {
    this.#retry = retry;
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
        await this.#clock.sleep(backoff(this.#clock, failures, this.#retry, error), this.#signal);
    }
  }

  /** The server can accept a watch and then fail on its first event, as when a conversion webhook is down. */
  #judge(error: unknown): void {
    if (this.#fruitless === 0 || this.#fruitless % FRUITLESS_WATCHES > 0 || this.#signal.aborted) return;
    this.#listAgain('failing');
    this.#sink.failed(error ?? new Error('the server ends each watch at once'));
  }

  #listAgain(reason: RelistReason): void {
    if (this.#version !== undefined) this.#sink.relisting(reason);
    this.#version = undefined;
  }

  async #attempt(): Promise<unknown> {
    const started = this.#clock.monotonic();
    this.#open = false;
    try {
      await this.#checkForRestore();
      this.#version ??= await this.#sink.replace((visit) => listAll(this.#collection, visit, this.#signal));
      await this.#follow();
      return undefined;
    } catch (error) {
      if (hasCode(error, 410)) this.#listAgain('expired');
      else if (hasCode(error, 504)) this.#listAgain('rewound');
      else if (error instanceof TooLargeError) this.#listAgain('failing');
      // A stream that breaks is routine; only a failure to get it back is reported.
      if (this.#open || this.#signal.aborted || hasCode(error, 410)) return error;
      if (!(error instanceof ApiError) || error.code >= 500) this.#unreachableSince ??= started;
      this.#sink.failed(error);
      return error;
    }
  }

  async #checkForRestore(): Promise<void> {
    if (this.#clock.monotonic() - (this.#unreachableSince ?? Infinity) >= SHORTEST_RESTORE)
      this.#listAgain('outage');
    if (this.#version === undefined || !this.#wasSilent) return;
    const present = await currentVersion(this.#collection, this.#signal);
    if (compareVersions(present, this.#version) < 0) this.#listAgain('rewound');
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
    this.#unreachableSince = undefined;
    const [openedAt, from] = [this.#clock.monotonic(), this.#events];
    if (this.#fruitless++ < FRUITLESS_WATCHES) this.#sink.connected();
    const cancelProof = this.#clock.setTimer(SHORTEST_HEALTHY_WATCH, () => this.#proved());
    await readEvents(stream, take).finally(() => {
      cancelProof();
      this.#wasSilent = this.#events === from && this.#clock.monotonic() - openedAt >= SUSPICIOUS_SILENCE;
    });
  }

  #proved(): void {
    if (this.#fruitless > FRUITLESS_WATCHES) this.#sink.connected();
    this.#fruitless = 0;
  }

  #handle(event: WatchEvent): void {
    if (event.type === 'ERROR') throw new ApiError(event.object.code, event.object);
    if (event.type === 'DELETED') this.#sink.deleted(event.object);
    else if (event.type !== 'BOOKMARK') this.#sink.changed(event.object);
    this.#events++;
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
