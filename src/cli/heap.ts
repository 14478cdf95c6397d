// V8 sizes its heap for throughput, and the garbage of one list would stay resident for good.
import { setFlagsFromString } from 'node:v8';
import type { Backlog } from '../controller/controller.ts';

/** `young` is the factor by which the young generation grows, and `old` the percentage between full collections. */
const MODES = {
  /** Saves a third of the memory. */
  small: { forSize: true, young: 1, old: 0 },
  /** A heap that is kept small loses its compiled code at each full collection, which costs a third of the CPU. */
  fanOut: { forSize: false, young: 1, old: 70 },
  /** With so many owners, a larger young generation is a small part of the memory. */
  large: { forSize: false, young: 2, old: 30 },
  /** With less room than the young generation, V8 makes every collection a full one. That doubles an audit's time. */
  command: { forSize: false, young: 2, old: 100 },
};
type Mode = keyof typeof MODES;

const LARGE_BACKLOG = 4000;
const FAN_OUT = 200;
/** The tools' answers to a fan-out are as much work again. */
const AFTER_FAN_OUT = 60_000;
const BACKLOG_POLL = 250;

export function setHeapMode(mode: Mode): void {
  const { forSize, young, old } = MODES[mode];
  setFlagsFromString(`--semi-space-growth-factor=${young}`);
  setFlagsFromString(`--${forSize ? '' : 'no-'}optimize-for-size`);
  setFlagsFromString(`--heap-growing-percent=${old}`);
}

export function followBacklog(backlog: () => Backlog): void {
  let current: Mode = 'small';
  let fanOutUntil = 0;
  setInterval(() => {
    const { owners, urgent } = backlog();
    if (urgent >= FAN_OUT) fanOutUntil = performance.now() + AFTER_FAN_OUT;
    // A large backlog keeps its mode until it is gone.
    const isLarge = owners >= (current === 'large' ? 1 : LARGE_BACKLOG);
    const mode = isLarge ? 'large' : performance.now() < fanOutUntil ? 'fanOut' : 'small';
    if (mode !== current) setHeapMode((current = mode));
  }, BACKLOG_POLL).unref();
}

// On import, so that it holds while the other modules load.
setHeapMode('small');
