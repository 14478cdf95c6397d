import { type Delay, REASONS } from '../api/reasons.ts';
import type { Clock } from '../runtime/clock.ts';
import { FairTokenBucket } from '../runtime/token-bucket.ts';
import { TargetBatch } from './batch.ts';
import { type Asking, TriggerInterval } from './interval.ts';

const BATCH_POLL = 25;

export interface SchedulerOptions {
  clock: Clock;
  rate: number;
  burst: number;
  laneOf(owner: string): string;
  /** The owner's turn under the rate has come. */
  wake(owner: string): void;
  /** Whether another owner's trigger could be written to the same object as this one's. */
  mayShareTarget(owner: string, other: string): boolean;
}

export interface WantedTrigger extends Asking {
  /** The object that it is written to. */
  target: string;
  /** The target that the owner shares with others, even if this trigger is written elsewhere. */
  group?: string;
  /** From the owner's record. */
  lastTriggerAt?: string;
}

export interface Permit {
  /** The patch is being sent. */
  spend(): void;
  /** The patch was accepted. True if it is the one that shows the sources to be flapping. */
  accepted(): boolean;
}

/** Says when a trigger may go, given the other owners. */
export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #batch = new TargetBatch();
  readonly #interval = new TriggerInterval();
  readonly #rate: FairTokenBucket;
  readonly #startedAt: number;
  /** The wall clock minus the monotonic one, at the start. */
  readonly #offset: number;

  constructor(options: SchedulerOptions) {
    this.#options = options;
    this.#startedAt = options.clock.now();
    this.#offset = this.#startedAt - options.clock.monotonic();
    this.#rate = new FairTokenBucket(options.clock, options.rate, options.burst);
  }

  /** By how much the wall clock has been set since the start, in whole seconds. Intervals do not count that. */
  get #step(): number {
    const { clock } = this.#options;
    return Math.round((clock.now() - clock.monotonic() - this.#offset) / 1000) * 1000;
  }

  get #steadyNow(): number {
    return this.#options.clock.now() - this.#step;
  }

  #steady(asking: Asking): Asking {
    return { ...asking, changedAt: asking.changedAt && asking.changedAt - this.#step };
  }

  /** The owner has news that it has not looked at. */
  expect(owner: string): void {
    this.#batch.expect(owner);
  }

  /** The owner's reconcile begins. Returns the function to call at its end. */
  begin(owner: string): () => void {
    const news = this.#batch.serial;
    this.#rate.claim(owner);
    return () => {
      this.#batch.arrive(owner, news);
      this.#rate.giveBack(owner);
    };
  }

  /** When the owner's own pace lets it be triggered again. */
  opensAt(owner: string, interval: number): number {
    return this.#interval.opensAt(owner, interval) + this.#step;
  }

  /** A trigger on the target that it shares has served the owner, which counts as one of its own. */
  covered(asking: Asking): void {
    const now = this.#steadyNow;
    this.#interval.ask(asking.owner, this.#steady(asking), now);
    this.#interval.triggered(asking.owner, false, now, 'quietly');
  }

  acquire({ target, group, lastTriggerAt, ...asking }: WantedTrigger): Permit | Delay {
    const { owner } = asking;
    const options = this.#options;
    const now = this.#steadyNow;
    if (
      group !== undefined &&
      this.#batch.shouldWait(group, (other) => options.mayShareTarget(owner, other), now)
    ) {
      return {
        reason: REASONS.debouncing,
        waitingFor: 'further changes',
        until: options.clock.now() + BATCH_POLL,
      };
    }
    // An owner that is triggered now through a shared object and now by itself keeps one pace for both.
    const paced = target === group ? [target, owner] : [target];
    const recorded = Date.parse(lastTriggerAt ?? '');
    if (recorded < this.#startedAt) for (const key of paced) this.#interval.remember(key, recorded, now);
    const until = Math.max(...paced.map((key) => this.#interval.ask(key, this.#steady(asking), now)));
    if (now < until)
      return {
        reason: REASONS.minInterval,
        waitingFor: 'the interval since the last trigger to pass',
        until: until + this.#step,
      };
    if (!this.#rate.take(owner, options.laneOf(owner), () => options.wake(owner))) {
      return { reason: REASONS.rateLimited, waitingFor: 'its turn under --rate' };
    }
    return {
      spend: () => this.#rate.spend(owner),
      accepted: () =>
        paced.map((key) => this.#interval.triggered(key, asking.retry, this.#steadyNow)).includes(true),
    };
  }
}
