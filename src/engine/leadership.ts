import { setTimeout as sleep } from 'node:timers/promises';
import { pause } from '../kube/backoff.ts';
import type { Lease } from '../kube/lease.ts';
import type { Engine } from './engine.ts';

const SETTLED_POLL = 20;
/** Leaves time to release the Lease, and for a standby to notice, within three seconds. */
const LONGEST_DRAIN = 1200;

export interface LeadershipOptions {
  /** Without one, this process always leads. */
  lease?: Lease;
  /** Whether the caches have been filled. */
  isWarm(): boolean;
  createEngine(): Promise<Engine>;
  onChange(leading: boolean): void;
}

/** Runs an engine for as long as this process leads, and a fresh one for each term. */
export class Leadership {
  readonly #options: LeadershipOptions;
  #engine: Engine | undefined;
  #term = 0;
  #fenced = false;

  constructor(options: LeadershipOptions) {
    this.#options = options;
  }

  get engine(): Engine | undefined {
    return this.#engine;
  }

  get mayWrite(): boolean {
    return !this.#fenced && (this.#options.lease?.held ?? true);
  }

  /** Resolves after the signal, once nothing more is written and the Lease is free. */
  async run(signal: AbortSignal): Promise<void> {
    const { lease } = this.#options;
    // A cold replica must not take the Lease from under a warm one.
    while (!this.#options.isWarm() && !signal.aborted) await pause(SETTLED_POLL, signal);
    if (lease) {
      await lease.run(signal, (held) => void (held ? this.#begin() : this.#end()));
    } else if (!signal.aborted) {
      await this.#begin();
      while (!(signal.aborted as boolean)) await pause(2 ** 30, signal);
    }
    await Promise.race([this.#end(), sleep(LONGEST_DRAIN, undefined, { ref: false })]);
    this.#fenced = true;
    await lease?.release();
  }

  async #begin(): Promise<void> {
    const term = ++this.#term;
    const engine = await this.#options.createEngine();
    if (term !== this.#term) return;
    this.#engine = engine;
    engine.start();
    this.#options.onChange(true);
  }

  async #end(): Promise<void> {
    const engine = this.#engine;
    this.#term++;
    this.#engine = undefined;
    if (engine) this.#options.onChange(false);
    await engine?.stop();
  }
}
