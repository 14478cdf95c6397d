import type { Explanation, Source } from '../adapter.ts';
import { ABSENT } from '../api/digest.ts';
import { referenceId, sourceKey } from '../api/keys.ts';
import { type ResyncStatus, type StoredReference, type StoredRequest, timestamp } from '../api/resync.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { ASKED, startTurns } from '../rollout/turns.ts';
import { countEchoes } from './echo.ts';
import { type Moved, withChanges } from './history.ts';
import { follow, isUndelivered, mayBeHeld, type Observation } from './reference.ts';
import { MOST_WITH_KEYS } from './timeline.ts';

const MOST_CAUSES = 20;
const MOST_REMEMBERED = 100;

export interface Observed {
  observations: Observation[];
  /** The first source that cannot be read until a person acts. The others still count. */
  unreadable?: Explanation;
}

export interface CompareOptions {
  now: number;
  debounce: number;
  deleteGrace: number;
  /** The record's trigger annotation. */
  trigger?: string;
  newToken(): string;
}

export interface Comparison {
  status: ResyncStatus;
  /** There is new content, or a person has asked. */
  moved: boolean;
  /** The sources with new content, and `ASKED` if a person has asked. */
  changed: string[];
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
  const request = status.request && noLaterThan(status.request, options.now);
  // A key that is set below comes first: Node 20 makes a hidden class for each key added after a leading spread.
  const next: ResyncStatus = {
    history: undefined,
    ...status,
    references,
    remembered: stillHeld(status, gone, references),
    request,
  };
  const asked = options.trigger !== undefined && options.trigger !== status.handledTrigger;
  if (asked) next.handledTrigger = options.trigger;
  if (moved[0]) next.lastChange = { source: sourceKey(moved[0]), at: timestamp(options.now) };
  if (asked || moved[0]) {
    next.echoes = asked ? undefined : countEchoes(status, moved, options.now);
    next.history = withChanges(status, edits, asked ? 'Trigger' : undefined, options.now);
    next.request = extend(next, moved, asked, options);
  }
  const changed = [...moved.map(sourceKey), ...(asked ? [ASKED] : [])];
  return { status: next, moved: changed.length > 0, changed, missing, removed };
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
    if (hasMoved || (!status.request && isUndelivered(next))) edits.push({ reference: next, ...edit });
    if (next.digest !== ABSENT || reference.passive || next.ignored) continue;
    if (!reference.optional) missing.push(next);
    else if (next.requested) removed.push(next);
  }

  return { references, gone, edits, missing, removed };
}

function hasOutstayedGrace(
  { discovered, resourceVersion, missingSince }: StoredReference,
  { now, deleteGrace }: CompareOptions,
): boolean {
  return Boolean(
    discovered && !resourceVersion && (!missingSince || now >= Date.parse(missingSince) + deleteGrace),
  );
}

/** The discovered references that are no longer followed, and whose content the owner may still hold. */
function stillHeld(
  status: ResyncStatus,
  gone: StoredReference[],
  followed: StoredReference[],
): StoredReference[] | undefined {
  const candidates = [...(status.remembered ?? []), ...status.references, ...gone].filter(mayBeHeld);
  if (candidates.length === 0) return undefined;
  const held = new Map(candidates.map((reference) => [referenceId(reference), reference]));
  for (const reference of followed) held.delete(referenceId(reference));
  return held.size > 0 ? [...held.values()].slice(-MOST_REMEMBERED) : undefined;
}

/** A time that lies ahead, from another clock or from an edit, would put off what counts from it. */
function noLaterThan(request: StoredRequest, now: number): StoredRequest {
  const past = (time: string) => (Date.parse(time) > now ? timestamp(now) : time);
  return {
    ...request,
    since: past(request.since),
    waitingSince: request.waitingSince && past(request.waitingSince),
  };
}

function extend(
  status: ResyncStatus,
  moved: StoredReference[],
  asked: boolean,
  options: CompareOptions,
): StoredRequest {
  const now = timestamp(options.now);
  const base = baseOf(status.request, options);
  const forced = asked || base.forced || undefined;
  const manual = asked || base.manual || undefined;
  const changed = status.references.filter(isUndelivered);
  return {
    // As in `compare`, so that the literal does not begin with a spread.
    memo: undefined,
    ...base,
    causes: distinct([...changed, ...moved, ...(forced ? base.causes : [])]),
    waitingSince: undefined,
    burstAt: options.now - Date.parse(base.changedAt) < options.debounce ? base.burstAt : now,
    changedAt: now,
    sourceVersion: manual ? undefined : highestVersion([...changed, ...moved]),
    forced,
    manual,
    repair: undefined,
    lackedBy: undefined,
    mayBeRead: undefined,
    approval: undefined,
    created: (!forced && changed.every((reference) => reference.created)) || undefined,
    unnoted: true,
  };
}

/** The request that a change joins: the one that is still waiting, or a new one. */
function baseOf(previous: StoredRequest | undefined, options: CompareOptions): StoredRequest {
  if (previous && !previous.startedAt) return previous;
  const now = timestamp(options.now);
  const fresh = { token: options.newToken(), burstAt: now, changedAt: now };
  // The tool may have read anything since a request started, so one that replaces it is always delivered.
  return previous
    ? { causes: previous.causes, since: previous.since, memo: previous.memo, forced: true, ...fresh }
    : { causes: [], since: now, ...fresh };
}

export function distinct(sources: Source[]): Source[] {
  const unique = new Map(sources.map((source) => [sourceKey(source), source]));
  return [...unique.values()]
    .slice(0, MOST_CAUSES)
    .map(({ kind, namespace, name }) => ({ kind, namespace, name }));
}

function highestVersion(references: StoredReference[]): string | undefined {
  const versions = references.map((reference) => reference.resourceVersion);
  return versions.includes('') ? undefined : versions.sort(compareVersions).at(-1);
}

/** From here on, content is compared with what this request covers. */
export function start(status: ResyncStatus, request: StoredRequest, now: number): ResyncStatus {
  return {
    ...startTurns(status, timestamp(now)),
    references: status.references.map((reference) => ({
      ...reference,
      requested: undefined,
      requestedValues: undefined,
      missingSince: undefined,
      created: undefined,
    })),
    remembered: undefined,
    request: { ...request, startedAt: request.startedAt ?? timestamp(now) },
  };
}
