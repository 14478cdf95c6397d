import type { Explanation, Source } from '../adapter.ts';
import { ABSENT, EMPTY } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import { type ResyncStatus, type StoredReference, type StoredRequest, timestamp } from '../api/resync.ts';
import { compareVersions } from '../kube/resource-version.ts';
import type { TrackedReference } from './tracking.ts';

/** Stands for content whose digest was made with another key; it equals nothing. */
const UNKNOWN = 'unknown';
const MOST_CAUSES = 20;

export interface Reading {
  digest: string;
  /** Empty if the source is missing. */
  resourceVersion: string;
  /** The source has the `ignore` annotation. */
  ignored?: boolean;
  /** The stored digests are of another key or format. */
  rekeyed?: boolean;
}

export interface Observation {
  reference: TrackedReference;
  stored?: StoredReference;
  /** Undefined if the source cannot be read, which is not the same as missing. */
  reading?: Reading;
}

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
  const references: StoredReference[] = [];
  const moved: StoredReference[] = [];
  const missing: StoredReference[] = [];
  const removed: StoredReference[] = [];
  for (const observation of observations) {
    const { next, hasMoved } = follow(observation, options);
    if (!next) continue;
    references.push(next);
    if (hasMoved) moved.push(next);
    if (next.digest !== ABSENT || observation.reference.passive || next.ignored) continue;
    if (!observation.reference.optional) missing.push(next);
    else if (next.requested) removed.push(next);
  }

  const next = { ...status, references };
  const asked = options.trigger !== undefined && options.trigger !== status.handledTrigger;
  if (asked) next.handledTrigger = options.trigger;
  if (moved[0]) next.lastChange = { source: sourceKey(moved[0]), at: timestamp(options.now) };
  if (asked || moved[0]) next.request = extend(next, moved, asked, options);
  return { status: next, moved: asked || moved.length > 0, missing, removed };
}

function follow({ reference, stored, reading }: Observation, options: CompareOptions) {
  if (!reading) return { next: stored, hasMoved: false };
  const { kind, namespace, name, key, binary, except, discovered } = reference;
  const { digest, resourceVersion } = reading;
  const ignored = (resourceVersion ? reading.ignored : stored?.ignored) || undefined;
  const seen = { kind, namespace, name, key, binary, except, digest, resourceVersion, ignored, discovered };
  const baseline = !stored || reference.passive || ignored;
  const step = baseline ? { hasMoved: false } : advance(stored, reading, reference, options.now);
  const { hasMoved, ...history } = step;
  const next: StoredReference = { ...seen, ...history };
  const graceOver = !next.missingSince || options.now >= Date.parse(next.missingSince) + options.deleteGrace;
  if (discovered && !resourceVersion && graceOver) return { next: undefined, hasMoved: false };
  return { next, hasMoved };
}

function advance(stored: StoredReference, reading: Reading, { optional }: TrackedReference, now: number) {
  // To its reader, an optional source that is missing looks like one that is empty.
  const alike = (a: string, b: string) =>
    a === b || (optional && [a, b].every((d) => d === ABSENT || d === EMPTY));
  let { digest: last, requested } = stored;
  if (reading.rekeyed) {
    last = stored.resourceVersion === reading.resourceVersion ? reading.digest : UNKNOWN;
    requested &&= UNKNOWN;
  }
  const { missingSince, created } = stored;
  if (alike(last, reading.digest)) return { hasMoved: false, requested, missingSince, created };
  const undone = alike(requested ?? last, reading.digest);
  return {
    hasMoved: true,
    requested: undone ? undefined : (requested ?? last),
    created: (!requested && !stored.resourceVersion) || undefined,
    missingSince: reading.digest === ABSENT ? timestamp(now) : undefined,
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
  const changed = status.references.filter((reference) => reference.requested);
  return {
    token: base.token,
    causes: distinct([...changed, ...moved, ...(forced ? base.causes : [])]),
    since: base.since,
    burstAt: options.now - Date.parse(base.changedAt) < options.debounce ? base.burstAt : now,
    changedAt: now,
    sourceVersion: manual ? undefined : highestVersion([...changed, ...moved]),
    forced,
    manual,
    created: (!forced && changed.every((reference) => reference.created)) || undefined,
    unnoted: true,
    memo: base.memo,
  };
}

/** The request that a change joins: the one that is still waiting, or a new one. */
function baseOf(previous: StoredRequest | undefined, options: CompareOptions): StoredRequest {
  if (previous && !previous.startedAt) return previous;
  const now = timestamp(options.now);
  const fresh = { token: options.newToken(), causes: [], since: now, burstAt: now, changedAt: now };
  // The tool may have read anything since a request started, so one that replaces it is always delivered.
  return previous
    ? { ...fresh, causes: previous.causes, since: previous.since, memo: previous.memo, forced: true }
    : fresh;
}

function distinct(sources: Source[]): Source[] {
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
    ...status,
    references: status.references.map((reference) => ({
      ...reference,
      requested: undefined,
      missingSince: undefined,
      created: undefined,
    })),
    request: { ...request, startedAt: request.startedAt ?? timestamp(now) },
  };
}
