import { Cron } from 'croner';

const MINUTE = 60_000;
/** Each step skips one window. Where they never leave a gap, the search has to end somewhere. */
const MOST_STEPS = 400;

export interface Window {
  kind: 'allow' | 'deny';
  /** Five cron fields. */
  schedule: string;
  duration: number;
  timeZone: string;
}

/** Whether a trigger may start, which stays so at least `until` then. */
export interface Opening {
  open: boolean;
  until: number;
  /** Of a closed one: it opens at `until`. Otherwise it may be later, or never. */
  opens?: boolean;
}

/** Of the minute, the hour, the day, the month and the weekday. */
const HIGHEST = [59, 23, 31, 12, 6];

/** Kubernetes and Argo CD read `5/15` as `5-59/15`, and `?` and a step of 1 as a plain `*`. The library does not. */
function standardised(schedule: string): string {
  const fields = schedule.split(' ').map((field, index) =>
    field
      .replaceAll('?', '*')
      .replace(/^\*\/1$/, '*')
      .replace(/(?<=^|,)\w+(?=\/)/g, (start) => `${start}-${HIGHEST[index]}`),
  );
  return fields.join(' ');
}

/** The first start after a time. Throws if the schedule or the zone cannot be read. */
export function startsOf({ schedule, timeZone }: Pick<Window, 'schedule' | 'timeZone'>) {
  const cron = new Cron(standardised(schedule), { timezone: timeZone, mode: '5-part' });
  return (after: number): number => {
    let next = cron.nextRun(new Date(after))?.getTime() ?? Infinity;
    // In the hour that the clocks repeat, the library answers with that hour's first pass.
    for (let from = after; next <= after; next = cron.nextRun(new Date(from))?.getTime() ?? Infinity)
      from += MINUTE;
    return next;
  };
}

interface Schedule {
  duration: number;
  next: (after: number) => number;
}

/** The end of the last window that has started by `time`, if that is still open. */
function activeUntil({ duration, next }: Schedule, time: number): number | undefined {
  let start = next(time - duration);
  if (start > time) return undefined;
  for (let latest = time; latest - start >= MINUTE;) {
    const middle = Math.floor((start + latest) / 2);
    const later = next(middle);
    if (later <= time) start = later;
    else latest = middle;
  }
  return start + duration;
}

/** The windows of one policy. A deny window wins. If there are allow windows, one of them must be open. */
export class Windows {
  readonly #allow: Schedule[] = [];
  readonly #deny: Schedule[] = [];
  #known: { from: number; opening: Opening } | undefined;

  constructor(windows: Window[]) {
    for (const window of windows) {
      const schedule = { duration: window.duration, next: startsOf(window) };
      (window.kind === 'allow' ? this.#allow : this.#deny).push(schedule);
    }
  }

  at(now: number): Opening {
    if (!this.#known || now < this.#known.from || now >= this.#known.opening.until)
      this.#known = { from: now, opening: this.#search(now) };
    return this.#known.opening;
  }

  #search(now: number): Opening {
    let time = now;
    for (let step = 0; step < MOST_STEPS && Number.isFinite(time); step++) {
      const until = this.#closedUntil(time);
      if (until === undefined)
        return step === 0
          ? { open: true, until: this.#openUntil(now) }
          : { open: false, until: time, opens: true };
      time = until;
    }
    return { open: false, until: time };
  }

  #closedUntil(time: number): number | undefined {
    const denied = this.#deny.flatMap((schedule) => activeUntil(schedule, time) ?? []);
    if (denied.length > 0) return Math.max(...denied);
    const allowed =
      this.#allow.length === 0 || this.#allow.some(({ duration, next }) => next(time - duration) <= time);
    return allowed ? undefined : Math.min(...this.#allow.map(({ next }) => next(time)));
  }

  #openUntil(now: number): number {
    const ends = this.#allow.flatMap((schedule) => activeUntil(schedule, now) ?? []);
    return Math.min(
      ends.length > 0 ? Math.max(...ends) : Infinity,
      ...this.#deny.map(({ next }) => next(now)),
    );
  }
}
