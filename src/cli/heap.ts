import { setFlagsFromString } from 'node:v8';

/**
 * A backlog this large means so many owners that a larger heap is a small part of the memory. With 2,000 owners,
 * even dropping `--optimize-for-size` alone takes a rollout past its target of 128 MB.
 */
const LARGE_BACKLOG = 4000;
const BACKLOG_POLL = 500;

/** V8 sizes its heap for throughput, and the garbage of one list would stay resident for good. This saves a third. */
function favourSize(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--optimize-for-size');
  setFlagsFromString('--heap-growing-percent=0');
  // With so small a young generation, waking helper threads costs more than they save.
  setFlagsFromString('--no-parallel-scavenge');
  // Work comes in short bursts, each of which has the hot code compiled again. Inlining never earns that back.
  setFlagsFromString('--no-turbo-inlining');
}

/**
 * By what percentage the heap may grow between full collections. A command's heap is small, and where its room is
 * less than the young generation, V8 makes every collection a full one. That doubles the time of an audit.
 */
const GROWTH = { controller: 30, command: 100 };

/** It saves a third of the CPU instead. */
export function favourSpeed(role: keyof typeof GROWTH): void {
  setFlagsFromString('--semi-space-growth-factor=2');
  setFlagsFromString('--no-optimize-for-size');
  setFlagsFromString('--parallel-scavenge');
  setFlagsFromString('--turbo-inlining');
  setFlagsFromString(`--heap-growing-percent=${GROWTH[role]}`);
}

/** Favours speed from when the backlog is large until it is gone. */
export function followBacklog(backlog: () => number): void {
  let hurrying = false;
  setInterval(() => {
    if (hurrying ? backlog() > 0 : backlog() < LARGE_BACKLOG) return;
    hurrying = !hurrying;
    if (hurrying) favourSpeed('controller');
    else favourSize();
  }, BACKLOG_POLL).unref();
}

// On import, so that it holds while the other modules load.
favourSize();
