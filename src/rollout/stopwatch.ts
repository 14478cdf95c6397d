/** When each wait began on the monotonic clock, by a name that is unique to the wait. */
export type Timers = ReadonlyMap<string, number>;

/** Within this, the wall clock is taken to be right, so that times in messages stay the same. */
const DRIFT = 1000;

/** Measures an owner's waits for one plan, so that a step of the wall clock neither ends nor lengthens one. */
export class Stopwatch {
  /** Those that this plan has asked about, for the next. */
  readonly timers = new Map<string, number>();
  readonly #before: Timers | undefined;
  readonly #time: { now: number; monotonic: number };

  constructor(before: Timers | undefined, time: { now: number; monotonic: number }) {
    this.#before = before;
    this.#time = time;
  }

  /** Milliseconds since the wait began. `initial` is how long it has lasted if this process meets it only now. */
  elapsed(name: string, initial: number): number {
    const { monotonic } = this.#time;
    const start = this.timers.get(name) ?? this.#before?.get(name) ?? monotonic - initial;
    this.timers.set(name, start);
    return monotonic - start;
  }

  /** The same, for a wait whose start the record has. */
  since(name: string, time: string): number {
    const byWallClock = Math.max(0, this.#time.now - Date.parse(time));
    const measured = this.elapsed(`${name} ${time}`, byWallClock);
    return Math.abs(measured - byWallClock) < DRIFT ? byWallClock : measured;
  }
}
