import type { Logger } from 'pino';
import { retry } from '../runtime/backoff.ts';
import type { Clock } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { type Format, FORMATS, type Notice } from './formats.ts';
import { post, PostFailure } from './webhook.ts';

/** Eleven attempts span four to five minutes. */
const LIMITS = { queue: 1000, attempts: 11, firstDelay: 500, longestDelay: 60_000 };

export interface NotifierOptions {
  /** Called before every attempt, so that the URL can rotate. Its errors are logged. */
  readUrl(): Promise<string>;
  format: string;
  /** Empty for all. */
  events: string[];
  clock: Clock;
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
    this.#queue.push({ id: this.#options.clock.uuid(), event, ...outcome });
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
    await Promise.race([this.#sending, this.#options.clock.sleep(limit)]);
    if (this.#sending) this.#options.log.warn('stopping with notifications unsent');
  }

  async #drain(): Promise<void> {
    // Lets the reconcile that reported go on first, and its neighbours join the batch.
    await this.#options.clock.sleep(0);
    while (this.#queue.length > 0) await this.#deliver(this.#queue.splice(0, this.#format.batch));
    this.#sending = undefined;
    this.#overflowing = false;
  }

  async #deliver(notices: Notice[]): Promise<void> {
    const { attempts, firstDelay: first, longestDelay: longest } = this.#limits;
    const { clock, log } = this.#options;
    const shouldRetry = (error: unknown, attempt: number) => {
      const fields = { error: messageOf(error), attempt, notices: notices.length };
      if ((error instanceof PostFailure && error.final) || attempt >= attempts) {
        log.error(fields, 'notification given up');
        return false;
      }
      log[attempt === 1 ? 'warn' : 'debug'](fields, 'notification failed, will retry');
      this.#count('retried', notices.length);
      return true;
    };
    const send = async () => post(await this.#options.readUrl(), this.#format.payload(notices));
    const outcome = await retry(clock, { first, longest, shouldRetry }, send).then(
      () => 'sent',
      () => 'failed',
    );
    this.#count(outcome, notices.length);
  }

  #count(outcome: string, notices: number): void {
    this.#options.metrics.notifications.inc({ outcome }, notices);
  }
}
