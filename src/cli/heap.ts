import { setFlagsFromString } from 'node:v8';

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
const GROWTH = { burst: 50, bulk: 30, command: 100 };

/** It saves a third of the CPU instead. */
export function favourSpeed(purpose: keyof typeof GROWTH): void {
  setFlagsFromString('--semi-space-growth-factor=2');
  setFlagsFromString('--no-optimize-for-size');
  setFlagsFromString(`--heap-growing-percent=${GROWTH[purpose]}`);
  if (purpose === 'burst') return;
  setFlagsFromString('--parallel-scavenge');
  setFlagsFromString('--turbo-inlining');
}

favourSize();
