import { ABSENT, areSameValues, EMPTY } from '../../api/digest.ts';
import { type Filling, firstSpoiled, formatFilled, MOST_FILLED } from '../../api/filling.ts';
import { type StoredReference, timestamp } from '../../api/resync.ts';
import { type Edit, extendTimeline, type SourceWrite } from '../timeline.ts';
import type { TrackedReference } from '../tracking.ts';

/** Stands for content that cannot be compared, such as that under another key. It equals nothing. */
const UNKNOWN = 'unknown';
/** A copy that is further behind than this is matched by time. */
const MOST_CONTENTS = 6;
/** Of each reference of an owner that has very many, so that its record stays small enough to store. */
const FEW_FILLED = 8;

export interface Reading {
  digest: string;
  /** The digest of the Helm values that it holds, where it is read as such. */
  values?: string;
  /** These four are absent if the source was not read again. */
  write?: SourceWrite;
  fillings?: Filling[];
  immutable?: boolean;
  /** The whole source's content, sealed. Only under a policy. */
  content?: string;
  /** Empty if the source is missing. */
  resourceVersion: string;
  /** The source has the `ignore` annotation. */
  ignored?: boolean;
  /** The stored digests are of another key or format. */
  rekeyed?: boolean;
  /** It differs from the stored one by nothing but keys that the owner requires and was without. */
  completed?: boolean;
  /** The owner is known to have this content. */
  held?: boolean;
}

export interface Observation {
  reference: TrackedReference;
  stored?: StoredReference;
  /** Undefined if the source cannot be read, which is not the same as missing. */
  reading?: Reading;
  /** For a new reference: those that the owner has lost and that shared content with it, as they read now. */
  replaces?: { stored: StoredReference; reading?: Reading }[];
}

type Content = Pick<Reading, 'digest' | 'values'>;
type DeliveryState = Pick<StoredReference, 'requested' | 'requestedValues' | 'missingSince' | 'created'> & {
  hasMoved: boolean;
};

/** It was missing when it could last be read, and a trigger would have had to wait for it. */
export function mayStillBeGone({ reference, stored, reading }: Observation): boolean {
  if (reading || stored?.digest !== ABSENT || reference.passive || stored.ignored) return false;
  return !reference.optional || stored.requested !== undefined;
}

/** Brings one stored reference up to date with its source. */
export function follow(
  observation: Observation & { reading: Reading },
  now: number,
  withKeys: boolean,
): { next: StoredReference; hasMoved: boolean; edit?: Edit } {
  const { reference, stored, reading } = observation;
  const { kind, namespace, name, key, binary, except, discovered, transient } = reference;
  const { digest, values, resourceVersion, write } = reading;
  const ignored = (resourceVersion ? reading.ignored : stored?.ignored) || undefined;
  const { hasMoved, requested, requestedValues, missingSince, created } = deliveryStateOf(
    observation,
    Boolean(ignored),
    now,
  );
  const comparable = reading.rekeyed ? undefined : stored;
  const { timeline, edit } = write ? extendTimeline(comparable, { digest, key, write }, withKeys, now) : {};
  const seen = {
    key,
    binary,
    except,
    digest,
    values,
    resourceVersion,
    ignored,
    discovered,
    transient,
  };
  return {
    next: {
      kind,
      namespace,
      name,
      ...stored,
      ...seen,
      ...timeline,
      ...fillingState(comparable, reading, requested !== undefined, withKeys),
      contents: contentsOf(comparable, reading),
      immutable: (reading.immutable ?? stored?.immutable) || undefined,
      requested,
      requestedValues,
      missingSince,
      created,
    },
    hasMoved,
    edit,
  };
}

function fillingState(
  stored: StoredReference | undefined,
  { fillings, digest }: Reading,
  hasChanged: boolean,
  withKeys: boolean,
): Pick<StoredReference, 'filled' | 'requestedFilled' | 'flaw'> {
  const filled = fillings ? formatFilled(fillings, withKeys ? MOST_FILLED : FEW_FILLED) : stored?.filled;
  const requestedFilled = stored?.requested ? stored.requestedFilled : stored?.filled;
  if (!hasChanged || !requestedFilled) return { filled, requestedFilled: undefined, flaw: undefined };
  if (!fillings) return { filled, requestedFilled, flaw: stored?.flaw };
  if (digest === EMPTY && stored?.kind === 'Secret')
    return { filled, requestedFilled, flaw: { type: 'empty' } };
  const { flaw: type, key } = firstSpoiled(fillings, requestedFilled) ?? {};
  return { filled, requestedFilled, flaw: type && { type, key } };
}

function contentsOf(
  stored: StoredReference | undefined,
  { content, resourceVersion }: Reading,
): string[] | undefined {
  // A source that was read for an owner without a policy would leave an outdated content in first place.
  if (!content)
    return resourceVersion && resourceVersion !== stored?.resourceVersion ? undefined : stored?.contents;
  return [...new Set([content, ...(stored?.contents ?? [])])].slice(0, MOST_CONTENTS);
}

function deliveryStateOf(
  { reference, stored, reading, replaces = [] }: Observation & { reading: Reading },
  ignored: boolean,
  now: number,
): DeliveryState {
  if (reference.passive || reading.held) return { hasMoved: false };
  if (!stored) {
    // A digest does not tell which key changed, so a change in any part that they share is kept.
    const earlier = replaces.map((old) => advance(old.stored, old.reading ?? old.stored, reference, now));
    const changed = earlier.filter(({ requested }) => requested);
    return {
      hasMoved: !ignored && changed.some(({ hasMoved }) => hasMoved),
      requested: changed[0] && UNKNOWN,
    };
  }
  const state = advance(stored, reading, reference, now);
  // What waited before the source was ignored is set aside, and what changes meanwhile is no cause.
  if (!ignored) return state;
  const { requested, requestedValues } = state;
  return { hasMoved: false, ...(stored.requested && { requested, requestedValues }) };
}

function advance(
  stored: StoredReference,
  reading: Reading,
  { optional }: TrackedReference,
  now: number,
): DeliveryState {
  // To its reader, an optional source that is missing looks like one that is empty.
  const alike = (a: Content, b: Content) =>
    a.digest === b.digest ||
    areSameValues(a.values, b.values) ||
    (optional && [a, b].every(({ digest }) => digest === ABSENT || digest === EMPTY));
  let last: Content = stored;
  let asked = stored.requested ? { digest: stored.requested, values: stored.requestedValues } : undefined;
  if (reading.rekeyed) {
    last = stored.resourceVersion === reading.resourceVersion ? reading : { digest: UNKNOWN };
    asked &&= { digest: UNKNOWN, values: undefined };
  }
  const { missingSince, created } = stored;
  if (alike(last, reading))
    return {
      hasMoved: false,
      requested: asked?.digest,
      requestedValues: asked?.values,
      missingSince,
      created,
    };
  const undelivered = alike(asked ?? last, reading) ? undefined : (asked ?? last);
  const wasAwaited = !stored.resourceVersion || (last.digest === ABSENT && !optional) || reading.completed;
  return {
    hasMoved: true,
    requested: undelivered?.digest,
    requestedValues: undelivered?.values,
    created: (!asked && wasAwaited) || undefined,
    missingSince: reading.digest === ABSENT ? timestamp(now) : undefined,
  };
}
