import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Metrics } from './metrics.ts';
import { type Format, FORMATS, type Notice } from './notice.ts';
import { type Miss, post } from './webhook.ts';

/** Eleven attempts span about five minutes. */
const LIMITS = { queue: 1000, attempts: 11, firstDelay: 500, longestDelay: 60_000 };

export interface NotifierOptions {
  /** Called before every attempt, so that the URL can rotate. Its errors are logged. */
  readUrl(): Promise<string>;
  format: string;
  /** Empty for all. */
  events: string[];
  log: Logger;
  metrics: Metrics;
  limits?: Partial<typeof LIMITS>;
}

/** Posts outcomes in order, one post at a time. Whoever reports an outcome never waits for it. */
export class Notifier {
  readonly #options: NotifierOptions;
  readonly #limits: typeof LIMITS;
  readonly #format: Format;
  readonly #queue: Notice[] = [];
  #sending: Promise<void> | undefined;
  #overflowing = false;

  constructor(options: NotifierOptions) {
    const format = FORMATS[options.format];
    if (!format) throw new Error(`unknown notification format ${options.format}`);
    this.#options = options;
    this.#format = format;
    this.#limits = { ...LIMITS, ...options.limits };
    for (const outcome of ['sent', 'retried', 'failed', 'dropped']) this.#count(outcome, 0);
  }

  notify(outcome: Omit<Notice, 'id' | 'event'>): void {
    const { events, log } = this.#options;
    const event = outcome.phase === 'Current' ? 'deployed' : outcome.phase.toLowerCase();
    if (events.length > 0 && !events.includes(event)) return;
    this.#queue.push({ id: randomUUID(), event, ...outcome });
    if (this.#queue.length > this.#limits.queue) {
      // Good news goes first: a mass rotation must not push out the one failure.
      const success = this.#queue.findIndex((notice) => notice.event === 'deployed');
      this.#queue.splice(Math.max(success, 0), 1);
      this.#count('dropped', 1);
      if (!this.#overflowing) log.warn('notification queue is full, dropping the oldest');
      this.#overflowing = true;
    }
    this.#sending ??= this.#drain();
  }

  /** Resolves when nothing is left to send, or after `limit` milliseconds. */
  async flush(limit: number): Promise<void> {
    await Promise.race([this.#sending, sleep(limit, undefined, { ref: false })]);
    if (this.#sending) this.#options.log.warn('stopping with notifications unsent');
  }

  async #drain(): Promise<void> {
    // Lets the pass that reported go on first, and its neighbours join the batch.
    await sleep(0);
    while (this.#queue.length > 0) await this.#deliver(this.#queue.splice(0, this.#format.batch));
    this.#sending = undefined;
    this.#overflowing = false;
  }

  async #deliver(notices: Notice[]): Promise<void> {
    const { attempts, firstDelay, longestDelay } = this.#limits;
    const { log } = this.#options;
    for (let attempt = 1; ; attempt++) {
      const miss = await this.#attempt(notices);
      if (!miss) return this.#count('sent', notices.length);
      const fields = { error: miss.cause, attempt, notices: notices.length };
      if (miss.final || attempt >= attempts) {
        log.error(fields, 'notification given up');
        return this.#count('failed', notices.length);
      }
      log[attempt === 1 ? 'warn' : 'debug'](fields, 'notification failed, will retry');
      this.#count('retried', notices.length);
      await sleep(Math.max(Math.min(firstDelay * 2 ** (attempt - 1), longestDelay), miss.retryAfter ?? 0));
    }
  }

  async #attempt(notices: Notice[]): Promise<Miss | undefined> {
    let url: string;
    try {
      url = await this.#options.readUrl();
    } catch (error) {
      return { cause: error instanceof Error ? error.message : String(error) };
    }
    return post(url, this.#format.payload(notices));
  }

  #count(outcome: string, notices: number): void {
    this.#options.metrics.notifications.inc({ outcome }, notices);
  }
}
