/**
 * Which template changes replace every pod. A return to a template that still has pods keeps
 * those pods, and with them the content that they read when they started.
 */
export interface Lineage {
  /** A hash of the template. It can cover secret values, so it stays in memory. */
  current: string;
  /** Earlier templates that may still have pods. Undefined when that is unknown. */
  lingering?: string[];
  /** The resourceVersion that brought the template, if it was seen arriving and no pod had it before. */
  arrivedAt?: string;
}

const MOST_LINGERING = 8;
const NONE: string[] = [];

/** `uniform`: every pod that exists is known to have the current template. */
export function traceLineage(
  previous: Lineage | undefined,
  seen: { hash: string; resourceVersion: string; uniform: boolean },
): Lineage {
  const next = previous?.current === seen.hash ? previous : succeed(previous, seen);
  return seen.uniform ? { ...next, lingering: NONE } : next;
}

function succeed(previous: Lineage | undefined, seen: { hash: string; resourceVersion: string }): Lineage {
  if (!previous?.lingering) return { current: seen.hash };
  const others = previous.lingering.filter((hash) => hash !== seen.hash);
  return {
    current: seen.hash,
    ...(others.length < MOST_LINGERING && { lingering: [...others, previous.current] }),
    ...(others.length === previous.lingering.length && { arrivedAt: seen.resourceVersion }),
  };
}
