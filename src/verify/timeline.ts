// What a source has held over time, as far as a record or a release's revisions show it.
import { consumes, type Part } from '../api/digest.ts';
import type { StoredReference } from '../api/resync.ts';
import { changesIn, fingerprintsOf, type StoredChange } from '../api/timeline.ts';
import { SECOND } from './last-write.ts';
import type { SourceVersion } from './source-version.ts';

/** A span in which the source may have had one content. Spans overlap where the time of a change is not exact. */
export interface Period {
  notBefore: number;
  before: number;
  /** The keys that held something else than they do now. */
  changed: string[];
}

export interface Timeline {
  /** Completes "as ...". */
  shownBy: string;
  /** The keys that it tells of. */
  part: Part;
  /** From this time on, the source had the content of one of the periods. */
  since: number;
  /** Newest first, beginning with the present one. */
  periods: Period[];
  /** A key that counts as changed may also have held what it holds now. */
  inexact?: boolean;
  /** Before `since`, the source may have held what it holds now. */
  mayBeUndone?: boolean;
}

/** A record's copy of a source. `watchedFrom` is a time at which the record is known to have existed. */
export type Recorded = StoredReference & { watchedFrom?: number };

/** Undefined unless the record has seen this version of the source. */
export function timelineOfRecord(stored: Recorded, live: SourceVersion | undefined): Timeline | undefined {
  const changes = changesIn(stored);
  if (!changes || !stored.since || stored.resourceVersion !== (live?.resourceVersion ?? '')) return undefined;
  const now = fingerprintsOf(stored);
  const held = new Map<string, string>();
  const periods: Period[] = [{ notBefore: -Infinity, before: Infinity, changed: [] }];
  for (const { at, notBefore = -Infinity, from } of changes) {
    Object.assign(periods.at(-1) ?? {}, { notBefore });
    for (const [key, fingerprint] of from) held.set(key, fingerprint);
    const changed = [...held.keys()].filter((key) => !now || (now.get(key) ?? '') !== held.get(key));
    periods.push({ notBefore: -Infinity, before: at + SECOND, changed });
  }
  const since = Date.parse(stored.since);
  // A baseline takes its time from the source, which may give one that is too early.
  const isSourcesOwn = changes.length === 0 && since >= (live?.at ?? Infinity);
  return {
    shownBy: 'a record shows',
    part: stored,
    since: (isSourcesOwn ? Math.max(since, stored.watchedFrom ?? Infinity) : since) + SECOND,
    periods,
    inexact: !now,
  };
}

/** The periods, with only those keys that the part consumes. Undefined if the timeline does not tell of them all. */
export function periodsOf(
  timeline: Timeline,
  part: Part,
  live: SourceVersion | undefined,
): Period[] | undefined {
  const isBinary = (key: string) => live?.binaryKeys.includes(key) ?? false;
  // A timeline of one key says nothing of keys that the source once had beside it.
  if (part.key === undefined && timeline.part.key !== undefined) return undefined;
  const wanted = part.key === undefined ? [...(live?.content.keys() ?? [])] : [part.key];
  const isUntold = (key: string) =>
    consumes(part, key, isBinary(key)) && !consumes(timeline.part, key, isBinary(key));
  if (wanted.some(isUntold)) return undefined;
  return timeline.periods.map((period) => ({
    ...period,
    changed: period.changed.filter((key) => consumes(part, key, isBinary(key))),
  }));
}

/** A time from which on the part has been as it is now. */
export function stableFrom(timeline: Timeline, part: Part, live: SourceVersion | undefined): number {
  const ends = periodsOf(timeline, part, live)?.flatMap(({ changed, before }) =>
    changed.length ? before : [],
  );
  return ends ? Math.max(timeline.since, ...ends) : Infinity;
}

/** Until when the source is shown to have been as it is now, from `time` on. */
export function asNowUntil({ periods, since, inexact }: Timeline, time: number): number {
  if (inexact || since > time) return -Infinity;
  const others = periods.filter(({ changed, before }) => changed.length > 0 && before > time);
  return Math.min(...others.map(({ notBefore }) => notBefore));
}

/** Whether a key has gone back to what it held before. A damaged record cannot rule that out. */
export function showsRevert(stored: StoredReference): boolean {
  const now = fingerprintsOf(stored);
  const reverts = ({ from }: StoredChange) =>
    [...from].some(([key, held]) => !now || (now.get(key) ?? '') === held);
  return changesIn(stored)?.some(reverts) ?? true;
}
