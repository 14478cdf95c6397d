// What a record keeps of when each key changed. No trigger depends on it: it serves `audit` and the history.
import { ABSENT } from '../api/digest.ts';
import { type StoredReference, timestamp } from '../api/resync.ts';
import { changesIn, fingerprintsOf, formatChange, type StoredChange } from '../api/timeline.ts';

const MOST_CHANGES = 5;
const MOST_KEYS = 100;
/** A write that is no older than this was seen as it happened. */
const RECENT = 5000;
/** With more references than this, the fingerprints could make a record too large to store. */
export const MOST_WITH_KEYS = 50;

/** What a GET shows of the write that it found. */
export interface SourceWrite {
  keys: Map<string, { fingerprint: string; manager?: string }>;
  /** The second of the last write, if the source tells. */
  at?: number;
  /** The version that the record has was not overwritten before this, if that is known. */
  notBefore?: number;
}

export type KeyTimes = Pick<StoredReference, 'keys' | 'since' | 'changes'>;

export interface Edit {
  /** Absent if they are not known. */
  keys?: string[];
  manager?: string;
  /** The second of the write. Absent if it is only known when the change was noticed. */
  writtenAt?: number;
}

/** `stored` is undefined for a baseline, and for fingerprints under another digest key. */
export function extendTimeline(
  stored: StoredReference | undefined,
  { digest, key, write }: { digest: string; key?: string; write: SourceWrite },
  withKeys: boolean,
  now: number,
): { timeline: KeyTimes; edit: Edit } {
  const fits = key === undefined && withKeys && write.keys.size > 0 && write.keys.size <= MOST_KEYS;
  const keys = fits
    ? Object.fromEntries([...write.keys].map(([name, it]) => [name, it.fingerprint]))
    : undefined;
  const earlier = stored && changesIn(stored);
  const before = earlier && fingerprintsOf(stored);
  if (earlier && stored.since && stored.digest === digest)
    return { timeline: { keys, since: stored.since, changes: stored.changes }, edit: {} };
  if (!before || write.keys.size > MOST_KEYS) {
    // The removal of a key leaves no time on the source, so a change of unknown keys counts from now.
    const since = timestamp(stored && stored.digest !== digest ? now : (write.at ?? now));
    return {
      timeline: { keys, since: digest === ABSENT && !stored ? undefined : since, changes: undefined },
      edit: { writtenAt: isRecent(write, now) ? write.at : undefined },
    };
  }
  return withChange(stored, before, { keys, write, earlier }, now);
}

function withChange(
  stored: StoredReference,
  before: Map<string, string>,
  { keys, write, earlier }: Pick<KeyTimes, 'keys'> & { write: SourceWrite; earlier: StoredChange[] },
  now: number,
): { timeline: KeyTimes; edit: Edit } {
  const changed = [...new Set([...before.keys(), ...write.keys.keys()])]
    .filter((name) => before.get(name) !== write.keys.get(name)?.fingerprint)
    .sort();
  const removes = changed.some((name) => !write.keys.has(name));
  // A manager's time moves back when another takes its fields over, so it counts only if it is news.
  const known = Math.max(Date.parse(stored.since ?? '') || 0, earlier[0]?.at ?? 0);
  const isCredible =
    !removes && write.at !== undefined && write.at > known && write.at >= (write.notBefore ?? 0);
  const at = (isCredible ? write.at : undefined) ?? now;
  const from = new Map(changed.map((name) => [name, before.get(name) ?? '']));
  const added = changed.length > 0 ? [formatChange({ at, notBefore: write.notBefore, from })] : [];
  const dropped = earlier[MOST_CHANGES - added.length];
  const since = dropped ? timestamp(dropped.at) : (stored.since ?? timestamp(at));
  const changes = [...added, ...(stored.changes ?? [])].slice(0, MOST_CHANGES);
  const manager = changed.map((name) => write.keys.get(name)?.manager).find(Boolean);
  return {
    timeline: { keys, since, changes: changes.length > 0 ? changes : undefined },
    edit: { keys: changed, manager, writtenAt: isCredible || isRecent(write, now) ? write.at : undefined },
  };
}

export function isRecent({ at }: Pick<SourceWrite, 'at'>, now: number): boolean {
  return at !== undefined && now - at < RECENT;
}
