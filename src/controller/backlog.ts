/** How many owners wait. */
export interface Backlog {
  /** For a worker. */
  queued: number;
  /** Those of them that have a change to look at. */
  urgent: number;
  inRollouts: number;
}

/** A `burst` is many changes that could all be triggered now. `bulk` is any work on thousands of owners. */
export type Load = 'burst' | 'bulk';

const BURST = 400;
/** So many owners need so much memory that a larger heap is a small part of it. */
const BULK = 4000;

/** The load that is worth more memory, if there is one. Once it has begun, it lasts until its work is gone. */
export function loadOf(backlog: Backlog | undefined, before: Load | undefined): Load | undefined {
  if (!backlog) return undefined;
  const { queued, urgent, inRollouts } = backlog;
  if (queued + inRollouts >= (before === 'bulk' ? 1 : BULK)) return 'bulk';
  // A rollout goes at the pace of its waves, so speed would gain it nothing.
  return inRollouts === 0 && urgent >= (before === 'burst' ? 1 : BURST) ? 'burst' : undefined;
}
