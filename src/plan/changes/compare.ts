import type { Explanation } from '../../adapter.ts';
import { ABSENT } from '../../api/digest.ts';
import { referenceId, sourceKey } from '../../api/keys.ts';
import { type ResyncStatus, type StoredReference, timestamp } from '../../api/resync.ts';
import { isUndelivered, mayBeHeld } from '../../api/stored-reference.ts';
import { awaitsCorrection } from '../../rollout/chain.ts';
import { MOST_WITH_KEYS } from '../timeline.ts';
import { countFeedback } from './feedback-loop.ts';
import { type Moved, withChanges } from './history-entries.ts';
import { follow, type Observation } from './reference.ts';
import { extendRequest, type RequestOptions, withoutFutureTimes } from './request.ts';

const MOST_REMEMBERED = 100;

export interface Observed {
  observations: Observation[];
  /** The first source that cannot be read until a person acts. The others still count. */
  unreadable?: Explanation;
}

export interface CompareOptions extends RequestOptions {
  deleteGrace: number;
  /** See `Description.idle`. */
  idle?: boolean;
  /** The record's trigger annotation. */
  trigger?: string;
}

export interface Comparison {
  status: ResyncStatus;
  /** There is new content, or a person has asked. */
  moved: boolean;
  /** A person has asked. */
  asked: boolean;
  /** The references with new content. */
  edits: Moved[];
  /** Required, and missing. */
  missing: StoredReference[];
  /** Optional, and missing since it was last delivered. */
  removed: StoredReference[];
}

/** Brings a status up to date with the sources, and opens or extends its request if they moved. */
export function compare(
  status: ResyncStatus,
  observations: Observation[],
  options: CompareOptions,
): Comparison {
  const { references, gone, edits, missing, removed } = followAll(status, observations, options);
  const moved = edits.map(({ reference }) => reference);
  const request = status.request && withoutFutureTimes(status.request, options.now);
  const next: ResyncStatus = {
    ...status,
    references,
    remembered: options.idle ? undefined : stillHeld(status, gone, references),
    request,
  };
  const asked = options.trigger !== undefined && options.trigger !== status.handledTrigger;
  if (asked) next.handledTrigger = options.trigger;
  if (moved[0]) next.lastChange = { source: sourceKey(moved[0]), at: timestamp(options.now) };
  if (asked || moved[0]) {
    next.echoes = asked ? undefined : countFeedback(status, moved, options.now);
    next.history = withChanges(status, edits, asked ? 'Trigger' : undefined, options.now);
    next.request = extendRequest(next, edits, asked, options);
    if (awaitsCorrection(status)) next.correction = next.request.sourceVersion;
  }
  return { status: next, moved: asked || moved.length > 0, asked, edits, missing, removed };
}

function followAll(status: ResyncStatus, observations: Observation[], options: CompareOptions) {
  const references: StoredReference[] = [];
  const gone: StoredReference[] = [];
  const edits: Moved[] = [];
  const missing: StoredReference[] = [];
  const removed: StoredReference[] = [];
  for (const observation of observations) {
    const { reference, stored, reading, replaces = [] } = observation;
    if (!reading) {
      references.push(...(stored ? [stored] : replaces.map((old) => old.stored)));
      continue;
    }
    const { next, hasMoved, edit } = follow(
      { ...observation, reading },
      options.now,
      observations.length <= MOST_WITH_KEYS,
    );
    if (hasOutstayedGrace(next, options)) {
      gone.push(next);
      continue;
    }
    references.push(next);
    // A change without a request is one that was set aside while its source was ignored.
    if (hasMoved || (!status.request && isUndelivered(next)))
      edits.push({ ...edit, reference: next, replacesImmutable: stored?.immutable });
    if (next.digest !== ABSENT || reference.passive || next.ignored) continue;
    if (!reference.optional) missing.push(next);
    else if (next.requested) removed.push(next);
  }

  return { references, gone, edits, missing, removed };
}

function hasOutstayedGrace(
  { discovered, resourceVersion, missingSince }: StoredReference,
  { now, deleteGrace, idle }: CompareOptions,
): boolean {
  return Boolean(
    discovered &&
    !resourceVersion &&
    (idle || !missingSince || now >= Date.parse(missingSince) + deleteGrace),
  );
}

/** A discovered source can cease to be found before it goes, as when its mark is taken off first. */
function asGone(reference: StoredReference): StoredReference {
  const { discovered, digest, requested = digest, filled, requestedFilled = filled } = reference;
  return discovered && digest !== ABSENT
    ? { ...reference, digest: ABSENT, resourceVersion: '', requested, requestedFilled }
    : reference;
}

/** The discovered references that are no longer followed, and whose content the owner may still hold. */
function stillHeld(
  status: ResyncStatus,
  gone: StoredReference[],
  followed: StoredReference[],
): StoredReference[] | undefined {
  const candidates = [...(status.remembered ?? []), ...status.references.map(asGone), ...gone].filter(
    mayBeHeld,
  );
  if (candidates.length === 0) return undefined;
  const held = new Map(candidates.map((reference) => [referenceId(reference), reference]));
  for (const reference of followed) held.delete(referenceId(reference));
  return held.size > 0 ? [...held.values()].slice(-MOST_REMEMBERED) : undefined;
}
