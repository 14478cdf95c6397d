import type { Explanation, Source } from '../adapter.ts';
import { IGNORE_ANNOTATION, isTrue } from '../api/annotations.ts';
import { ABSENT, consumes, type Digester, fingerprintOf, isOfFormat, type Part } from '../api/digest.ts';
import { referenceId, sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { isReported } from '../api/references.ts';
import type { ResyncStatus, StoredReference } from '../api/resync.ts';
import { hasCode, TooLargeError } from '../kube/errors.ts';
import type { Observed } from '../plan/changes/compare.ts';
import type { Observation, Reading } from '../plan/changes/reference.ts';
import type { SourceWrite } from '../plan/timeline.ts';
import type { TrackedReference } from '../plan/tracking.ts';
import { readReport } from './reported.ts';
import { type SourceSnapshot, type ValuesPart, valuesPartOf } from './snapshot.ts';
import type { WriteLog } from './write-log.ts';

/** How recent a read must be, besides being no older than the metadata. */
export interface Freshness {
  /** Only of a baseline: when the owner's version arrived, on the monotonic clock. */
  notBefore?: number;
}

/** The sources of one cluster. */
export interface SourceReader {
  writes: WriteLog;
  /** Completes a sentence about the source, if its changes cannot be seen. */
  whyUnwatched(source: Source): string | undefined;
  metadata(source: Source): { resourceVersion: string; marks?: Record<string, string> } | undefined;
  /** Whether `snapshot` knows something that the metadata may not show yet. */
  hasFetched(source: Source): boolean;
  snapshot(
    source: Source,
    digester: Digester,
    freshness: Freshness,
    part?: ValuesPart,
  ): Promise<SourceSnapshot | undefined>;
}

/** Where and how an owner's sources are read. */
export interface SourceAccess {
  sources: SourceReader;
  digester: Digester;
  /** The name of the sources' cluster, if the owner's policy compares their contents with those of copies. */
  sealIn?: string;
}

/**
 * Reads the current digest of each reference, with a GET only where the source has a new version.
 * A baseline is read after the owner's version arrived, or an old change would seem new.
 */
export async function readSources(
  references: TrackedReference[],
  { references: followed, remembered = [] }: ResyncStatus,
  access: SourceAccess,
  baseline: Freshness,
  signal: AbortSignal,
): Promise<Observed> {
  const storedById = new Map([...remembered, ...followed].map((stored) => [referenceId(stored), stored]));
  const ids = new Set(references.map(referenceId));
  const lost = followed.filter((stored) => !ids.has(referenceId(stored)));
  const observations: Observation[] = references.map((reference) => ({
    reference,
    stored: storedById.get(referenceId(reference)),
  }));
  const awaited = observations.filter(
    ({ reference, stored }) =>
      reference.key && !reference.optional && stored?.digest === ABSENT && !stored.requested,
  );
  let unreadable: Explanation | undefined;

  const read = async (part: TrackedReference, stored: StoredReference | undefined, keys: string[] = []) => {
    signal.throwIfAborted();
    if (isReported(part)) return part.report && readReport(part, part.report, stored, access.digester);
    const freshness = stored ? {} : baseline;
    const reading = await readDigest(part, stored, access, freshness, keys);
    if (typeof reading !== 'string') return reading;
    unreadable ??= { reason: REASONS.sourceUnreadable, message: `${sourceKey(part)} ${reading}.` };
    return undefined;
  };
  for (const observation of observations) {
    const { reference, stored } = observation;
    const keys = awaited.flatMap((each) =>
      sourceKey(each.reference) === sourceKey(reference) ? (each.reference.key ?? []) : [],
    );
    observation.reading = await read(reference, stored, keys);
    for (const old of stored ? [] : lost.filter((each) => overlap(each, reference))) {
      (observation.replaces ??= []).push({ stored: old, reading: await read(old, old) });
    }
  }
  return { observations, unreadable };
}

/** Whether two references can consume the same key. */
function overlap(a: TrackedReference, b: TrackedReference): boolean {
  const covers = ({ key, except }: TrackedReference, other: string | undefined) =>
    other === undefined || (key === undefined ? !except?.includes(other) : key === other);
  return sourceKey(a) === sourceKey(b) && covers(a, b.key) && covers(b, a.key);
}

/** Text says why it cannot be read. `awaited` are the keys of this source that the owner requires and was without. */
async function readDigest(
  reference: TrackedReference,
  stored: StoredReference | undefined,
  access: SourceAccess,
  freshness: Freshness,
  awaited: string[],
): Promise<Reading | string> {
  const { sources, digester, sealIn } = access;
  const unwatched = sources.whyUnwatched(reference);
  if (unwatched) return unwatched;

  const { resourceVersion: watched = '', marks = {} } = sources.metadata(reference) ?? {};
  const ignored = isTrue(marks[IGNORE_ANNOTATION]);
  const rekeyed = stored && !digester.canCompare(stored.digest);
  const part = valuesPartOf(reference);
  if (
    stored?.resourceVersion === watched &&
    !rekeyed &&
    isComplete(stored, reference, sealIn !== undefined) &&
    !sources.hasFetched(reference)
  ) {
    return { digest: stored.digest, values: part && stored.values, resourceVersion: watched, ignored };
  }
  try {
    const snapshot = await sources.snapshot(reference, digester, freshness, part);
    const overwrittenAt = stored && sources.writes.overwrittenAt(reference, stored.resourceVersion);
    const completed =
      awaited.length > 0 && digester.of(snapshot, without(reference, awaited)) === stored?.digest;
    return {
      ignored,
      rekeyed,
      completed,
      ...detailsOf(snapshot, reference, access),
      write: writeOf(snapshot, reference, stored, overwrittenAt),
      ...readingOf(snapshot, reference, digester),
    };
  } catch (error) {
    // Any other error passes, so the whole owner is tried again and a burst stays one trigger.
    if (hasCode(error, 403) || error instanceof TooLargeError) return `cannot be read (${error.message})`;
    throw error;
  }
}

function readingOf(
  snapshot: SourceSnapshot | undefined,
  reference: TrackedReference,
  digester: Digester,
): Reading {
  const digest = digester.of(snapshot, reference);
  const part = valuesPartOf(reference);
  const values = part && digest !== ABSENT ? snapshot?.values.get(part) : undefined;
  return { digest, values, resourceVersion: snapshot?.resourceVersion ?? '' };
}

function detailsOf(
  snapshot: SourceSnapshot | undefined,
  reference: TrackedReference,
  { digester, sealIn }: SourceAccess,
): Pick<Reading, 'fillings' | 'immutable' | 'content'> {
  if (!snapshot) return { fillings: [] };
  const part = valuesPartOf(reference);
  const names = [...consumedKeys(snapshot, reference).keys(), ...(part ? [part] : [])];
  return {
    fillings: names.flatMap((name) => snapshot.fillings.get(name) ?? []),
    immutable: snapshot.immutable,
    content: sealIn === undefined ? undefined : digester.seal(sealIn, sourceKey(reference), snapshot.content),
  };
}

function consumedKeys(snapshot: SourceSnapshot | undefined, part: Part): SourceSnapshot['keys'] {
  const keys: SourceSnapshot['keys'] = new Map();
  for (const key of part.key === undefined ? (snapshot?.keys.keys() ?? []) : [part.key]) {
    const entry = snapshot?.keys.get(key);
    if (entry && consumes(part, key, entry.binary)) keys.set(key, entry);
  }
  return keys;
}

/** An earlier release, or the lack of a policy, stored less of a source. Such a source is read once more. */
function isComplete(stored: StoredReference, { format }: TrackedReference, withContents: boolean): boolean {
  const { digest, values, since, filled, contents } = stored;
  if (digest === ABSENT) return true;
  if (since === undefined || filled === undefined || (withContents && !contents)) return false;
  return !format || isOfFormat(values, format);
}

function writeOf(
  snapshot: SourceSnapshot | undefined,
  part: Part,
  stored: StoredReference | undefined,
  overwrittenAt: number | undefined,
): SourceWrite {
  const keys: SourceWrite['keys'] = new Map();
  for (const [key, { digest, manager }] of consumedKeys(snapshot, part))
    keys.set(key, { fingerprint: fingerprintOf(digest), manager });
  const notBefore = stored?.resourceVersion === '' ? snapshot?.createdAt : overwrittenAt;
  return { keys, at: snapshot?.writtenAt, notBefore };
}

/** Only an optional reference can be completed: what requires the whole source may be running without those keys. */
function without(reference: TrackedReference, keys: string[]): Part {
  return reference.optional ? { ...reference, except: [...(reference.except ?? []), ...keys] } : reference;
}
