/** How many owners wait, and how fast they may go. */
export interface Backlog {
  /** For a worker. */
  queued: number;
  /** Those of them that have a change to look at. */
  urgent: number;
  inRollouts: number;
  /** Triggers a second. 0 is no limit. */
  rate: number;
}

/** A `burst` is many changes that could all be triggered now. `bulk` is any work on thousands of owners. */
export type Load = 'burst' | 'bulk';

const BURST = 400;
/** Triggers a second that a small heap keeps up with. */
const EASY_RATE = 100;
/**
 * So many owners need so much memory that a larger heap is a small part of it. With 2,000 owners, even dropping
 * `--optimize-for-size` alone takes a rollout past its target of 128 MB.
 */
const BULK = 4000;

/** The load that is worth more memory, if there is one. Once it has begun, it lasts until its work is gone. */
export function loadOf(backlog: Backlog | undefined, before: Load | undefined): Load | undefined {
  if (!backlog) return undefined;
  const { queued, urgent, inRollouts, rate } = backlog;
  if (queued + inRollouts >= (before === 'bulk' ? 1 : BULK)) return 'bulk';
  // Where waves or the rate set the pace, speed would gain nothing.
  if (inRollouts > 0 || (rate > 0 && rate <= EASY_RATE)) return undefined;
  return urgent >= (before === 'burst' ? 1 : BURST) ? 'burst' : undefined;
}
