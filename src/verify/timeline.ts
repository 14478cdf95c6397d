// When the keys of a source changed, as far as a record or a release's revisions show it.
import { consumes, type Part } from '../api/digest.ts';
import type { StoredReference } from '../api/resync.ts';
import { changesIn, fingerprintsOf, type StoredChange } from '../api/timeline.ts';
import { createdAt, lastWrittenAt } from '../kube/managed-fields.ts';
import type { SourceObject } from './reader.ts';

/** The API server's times are cut to this. */
export const SECOND = 1000;

export interface Change {
  /** It was made before `before`, and not before `notBefore`. */
  before: number;
  notBefore?: number;
  /** What each changed key held until then, in the terms of `current`. Empty if it did not exist. */
  from: Map<string, string>;
}

export interface Timeline {
  /** Completes "as ...". */
  shownBy: string;
  /** The keys that it tells of. */
  part: Part;
  /** Undefined if a record lacks the fingerprints. Any key may then have gone back to what it held. */
  current: Map<string, string> | undefined;
  /** Every change from this time on is among `changes`. */
  since: number;
  changes: Change[];
}

/** A time before which the source was last written. Infinity if it does not tell. */
export function writtenBefore(object: SourceObject): number {
  const { metadata, immutable } = object;
  return (lastWrittenAt(metadata) ?? (immutable ? createdAt(metadata) : undefined) ?? Infinity) + SECOND;
}

/** Undefined unless the record has seen this version of the source. */
export function timelineOfRecord(
  stored: StoredReference,
  object: SourceObject | undefined,
): Timeline | undefined {
  const changes = changesIn(stored);
  if (!changes || !stored.since || stored.resourceVersion !== (object?.metadata.resourceVersion ?? ''))
    return undefined;
  return {
    shownBy: 'a record shows',
    part: stored,
    current: fingerprintsOf(stored),
    since: Date.parse(stored.since) + SECOND,
    changes: changes.map(({ at, notBefore, from }) => ({ before: at + SECOND, notBefore, from })),
  };
}

function changesOf({ changes }: Timeline, part: Part): Change[] {
  return changes
    .map((change) => ({
      ...change,
      from: new Map([...change.from].filter(([key]) => consumes(part, key, false))),
    }))
    .filter(({ from }) => from.size > 0);
}

/** A time from which on the part has been as it is now. `keys` are those that the source has. */
export function stableFrom(timeline: Timeline, part: Part, keys: { key: string; binary: boolean }[]): number {
  const wanted =
    part.key === undefined
      ? keys.filter(({ key, binary }) => consumes(part, key, binary))
      : [{ key: part.key, binary: false }];
  if (!wanted.every(({ key, binary }) => consumes(timeline.part, key, binary))) return Infinity;
  return Math.max(timeline.since, ...changesOf(timeline, part).map(({ before }) => before));
}

/** The keys that are shown to have held other content than now, for whatever read them between two times. */
export function changedSince(timeline: Timeline, part: Part, latest: number, earliest: number): string[] {
  const later = changesOf(timeline, part);
  const surely = later
    .filter(({ notBefore = -Infinity }) => notBefore >= latest)
    .flatMap(({ from }) => [...from.keys()]);
  // A key that once held what it holds now may have been read back then.
  const wasAsNow = (key: string) =>
    later.some(({ from, before }) => before > earliest && mayHold(timeline.current, key, from.get(key)));
  return [...new Set(surely)].filter((key) => !wasAsNow(key));
}

/** Whether a key has gone back to what it held before. A damaged record cannot rule that out. */
export function showsRevert(stored: StoredReference): boolean {
  const current = fingerprintsOf(stored);
  const reverts = ({ from }: StoredChange) => [...from].some(([key, held]) => mayHold(current, key, held));
  return changesIn(stored)?.some(reverts) ?? true;
}

function mayHold(current: Timeline['current'], key: string, content: string | undefined): boolean {
  return !current || (current.get(key) ?? '') === content;
}
