import type { Controller } from '../controller/controller.ts';
import type { Lease } from '../kube/lease.ts';
import type { Clock } from '../runtime/clock.ts';

const SETTLED_POLL = 20;
/** Leaves time to release the Lease, and for a standby to notice, within three seconds. */
const LONGEST_DRAIN = 1200;

export interface LeaderElectorOptions {
  clock: Clock;
  /** Without one, this process always leads. */
  lease?: Lease;
  /** Whether the caches have been filled. */
  isWarm(): boolean;
  createController(): Promise<Controller>;
  onChange(leading: boolean): void;
}

/** Runs a controller for as long as this process leads, and a fresh one for each term. */
export class LeaderElector {
  readonly #options: LeaderElectorOptions;
  #controller: Controller | undefined;
  #term = 0;
  #fenced = false;

  constructor(options: LeaderElectorOptions) {
    this.#options = options;
  }

  get controller(): Controller | undefined {
    return this.#controller;
  }

  get mayWrite(): boolean {
    return !this.#fenced && (this.#options.lease?.held ?? true);
  }

  /** Resolves after the signal, once nothing more is written and the Lease is free. */
  async run(signal: AbortSignal): Promise<void> {
    const { clock, lease } = this.#options;
    // A cold replica must not take the Lease from under a warm one.
    while (!this.#options.isWarm() && !signal.aborted) await clock.sleep(SETTLED_POLL, signal);
    if (lease) {
      await lease.run(signal, (held) => void (held ? this.#begin() : this.#end()));
    } else if (!signal.aborted) {
      await this.#begin();
      while (!(signal.aborted as boolean)) await clock.sleep(2 ** 30, signal);
    }
    await Promise.race([this.#end(), clock.sleep(LONGEST_DRAIN)]);
    this.#fenced = true;
    await lease?.release();
  }

  async #begin(): Promise<void> {
    const term = ++this.#term;
    const controller = await this.#options.createController();
    if (term !== this.#term) return;
    this.#controller = controller;
    controller.start();
    this.#options.onChange(true);
  }

  async #end(): Promise<void> {
    const controller = this.#controller;
    this.#term++;
    this.#controller = undefined;
    if (controller) this.#options.onChange(false);
    await controller?.stop();
  }
}
