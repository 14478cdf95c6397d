import PQueue from 'p-queue';
import { backoff, retryAfterOf } from './backoff.ts';
import type { Clock } from './clock.ts';

const WORKERS = 64;
/** Far fewer than all, so that lanes that hang leave workers for the others. */
const WORKERS_PER_LANE = 8;
/** Outcomes, retries and the first look at an owner are routine, and must not starve. */
const URGENT_IN_A_ROW = 16;
const RETRY = { longest: 60_000 };
/** A Node timer fires at once when set beyond 2^31 ms. */
const LONGEST_TIMER = 3_600_000;

export type Priority = 'urgent' | 'routine';

export interface QueueOptions {
  clock: Clock;
  /** Resolves to the time at which to run the key again, if there is one. */
  work(key: string): Promise<number | undefined>;
  /** Lanes take turns. */
  laneOf(key: string): string;
  onError(key: string, error: unknown, failures: number): void;
}

interface Lane {
  urgent: Set<string>;
  routine: Set<string>;
  turns: number;
  urgentInARow: number;
}

/** Holds keys, never events: each at most once, never run twice at a time, and retried for ever. */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #workers = new PQueue({ concurrency: WORKERS });
  readonly #lanes = new Map<string, Lane>();
  readonly #queued = new Map<string, Lane>();
  /** For each running key, whether it was added meanwhile. */
  readonly #running = new Map<string, Priority | undefined>();
  readonly #addedUnlessFailing = new Set<string>();
  readonly #timers = new Map<string, () => void>();
  readonly #failures = new Map<string, number>();
  /** News cuts a back-off short, but not the wait that a server has asked for. */
  readonly #notBefore = new Map<string, number>();
  #stopped = false;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  get depth(): number {
    return this.#queued.size;
  }

  get urgentDepth(): number {
    let depth = 0;
    for (const lane of this.#lanes.values()) depth += lane.urgent.size;
    return depth;
  }

  add(key: string, priority: Priority): void {
    if (this.#stopped) return;
    if (this.#running.has(key)) {
      if (this.#running.get(key) !== 'urgent') this.#running.set(key, priority);
      return;
    }
    const throttled = (this.#notBefore.get(key) ?? 0) - this.#options.clock.monotonic();
    if (throttled > 0) return this.#addAfter(key, throttled, priority);
    this.#notBefore.delete(key);
    const waitingIn = this.#queued.get(key);
    if (waitingIn) {
      if (priority === 'urgent' && waitingIn.routine.delete(key)) waitingIn.urgent.add(key);
      return;
    }
    const name = this.#options.laneOf(key);
    const lane = this.#lanes.get(name) ?? {
      urgent: new Set(),
      routine: new Set(),
      turns: 0,
      urgentInARow: 0,
    };
    this.#lanes.set(name, lane);
    this.#queued.set(key, lane);
    lane[priority].add(key);
    this.#schedule(name, lane);
  }

  /** For news that keys give each other: two that keep failing must not cut each other's back-off short. */
  addUnlessFailing(key: string): void {
    if (this.#running.has(key)) this.#addedUnlessFailing.add(key);
    else if (!this.#failures.has(key)) this.add(key, 'routine');
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const cancel of this.#timers.values()) cancel();
    this.#workers.clear();
    await this.#workers.onIdle();
  }

  #schedule(name: string, lane: Lane): void {
    if (this.#stopped || lane.turns >= WORKERS_PER_LANE) return;
    lane.turns++;
    void this.#workers.add(() => this.#turn(name, lane), { priority: lane.urgent.size > 0 ? 1 : 0 });
  }

  async #turn(name: string, lane: Lane): Promise<void> {
    // Lets the event that added the key finish, and keeps a run of passes without I/O from blocking sockets.
    await this.#options.clock.yield();
    const urgent = lane.urgent.size > 0 && (lane.routine.size === 0 || lane.urgentInARow < URGENT_IN_A_ROW);
    lane.urgentInARow = urgent ? lane.urgentInARow + 1 : 0;
    const [key] = urgent ? lane.urgent : lane.routine;
    if (key !== undefined && !this.#stopped) {
      if (!lane.urgent.delete(key)) lane.routine.delete(key);
      await this.#run(key);
    }
    lane.turns--;
    if (lane.urgent.size + lane.routine.size > 0) this.#schedule(name, lane);
    else if (lane.turns === 0) this.#lanes.delete(name);
  }

  async #run(key: string): Promise<void> {
    this.#queued.delete(key);
    this.#running.set(key, undefined);
    this.#timers.get(key)?.();
    this.#timers.delete(key);
    try {
      const wakeAt = await this.#options.work(key);
      this.#failures.delete(key);
      if (wakeAt !== undefined) this.#addAfter(key, wakeAt - this.#options.clock.now(), 'urgent');
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      this.#notBefore.set(key, this.#options.clock.monotonic() + retryAfterOf(error));
      this.#options.onError(key, error, failures);
      this.#addAfter(key, backoff(this.#options.clock, failures, RETRY, error), 'routine');
    }
    const again = this.#running.get(key);
    this.#running.delete(key);
    if (again) this.add(key, again);
    if (this.#addedUnlessFailing.delete(key)) this.addUnlessFailing(key);
  }

  #addAfter(key: string, delay: number, priority: Priority): void {
    if (this.#stopped) return;
    this.#timers.get(key)?.();
    const wait = Math.min(Math.max(delay, 0) + 1, LONGEST_TIMER);
    this.#timers.set(
      key,
      this.#options.clock.setTimer(wait, () => this.add(key, priority)),
    );
  }
}
