import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { type Backlog, type Load, loadOf } from '../controller/backlog.ts';

/** A burst lasts a few seconds, and the young generation can double several times between two looks. */
const BACKLOG_POLL = 100;

/** Both halves of the young generation. What one reconcile holds should die there, and not be promoted. */
const YOUNG_GENERATION = 16 * 2 ** 20;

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

/** V8 reads its own limit only at the start, but asks by how much to grow each time. */
function limitYoungGeneration(): void {
  const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
  setFlagsFromString(`--semi-space-growth-factor=${young && young.space_size < YOUNG_GENERATION ? 2 : 1}`);
}

/** Favours speed while the backlog calls for it. */
export function followBacklog(backlog: () => Backlog | undefined): void {
  let load: Load | undefined;
  setInterval(() => {
    const before = load;
    load = loadOf(backlog(), before);
    if (load !== before) {
      favourSize();
      if (load) favourSpeed(load);
    }
    if (load) limitYoungGeneration();
  }, BACKLOG_POLL).unref();
}

// On import, so that it holds while the other modules load.
favourSize();
// Node 24 runs this second optimizing compiler, which adds 9 MB to the peak and saves a tenth of the CPU.
setFlagsFromString('--no-maglev');
