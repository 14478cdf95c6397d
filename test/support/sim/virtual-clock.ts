// Time that jumps to the next timer as soon as nothing else can run.
import type { TimeSource } from '../time.ts';

interface Timer {
  at: number;
  serial: number;
  fire: () => void;
}

const START = Date.parse('2030-01-01T00:00:00Z');
/** Now and then the real event loop gets a turn, for the test runner's own messages. */
const STEPS_WITHOUT_IO = 2000;

const isEarlier = (a: Timer, b: Timer) => a.at < b.at || (a.at === b.at && a.serial < b.serial);

export class VirtualClock implements TimeSource {
  /** The next timer is the last. */
  readonly #timers: Timer[] = [];
  #now = START;
  #serial = 0;
  #names = 0;
  /** Ends the wait of a run that has no timer. */
  #wake = () => {};

  now() {
    return this.#now;
  }

  setTimer(delay: number, fire: () => void) {
    const timer: Timer = { at: this.#now + Math.max(0, Math.ceil(delay)), serial: this.#serial++, fire };
    this.#timers.splice(this.#placeOf(timer), 0, timer);
    this.#wake();
    // Most timers are time-outs that never fire, and would pile up.
    return () => {
      const place = this.#placeOf(timer);
      if (this.#timers[place] === timer) this.#timers.splice(place, 1);
    };
  }

  #placeOf(timer: Timer) {
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isEarlier(timer, this.#timers[middle])) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  sleep(delay: number) {
    return new Promise<void>((resolve) => this.setTimer(delay, resolve));
  }

  suffix() {
    return (++this.#names).toString(16).padStart(6, '0');
  }

  /** Lets time pass until `work` has settled. Each timer runs with all that follows from it before the next. */
  async run<T>(work: () => Promise<T>) {
    let settled = false;
    const result = work().finally(() => (settled = true));
    result.catch(() => {}).finally(() => this.#wake());
    for (let steps = 1; !settled; steps++) {
      const yieldsToIo = steps % STEPS_WITHOUT_IO === 0 || this.#timers.length === 0;
      await new Promise((resolve) => (yieldsToIo ? setImmediate(resolve) : process.nextTick(resolve)));
      if (settled) break;
      // Only real I/O, such as a child process, can end a wait without timers. Polling would take a core.
      if (this.#timers.length === 0) await new Promise<void>((resolve) => (this.#wake = resolve));
      else this.#fireNext();
    }
    return result;
  }

  #fireNext() {
    const timer = this.#timers.pop()!;
    this.#now = timer.at;
    timer.fire();
  }
}
