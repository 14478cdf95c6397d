// What a record keeps of its owner's part in rollouts. The state of every rollout is worked out from this.
import type { Health } from '../adapter.ts';
import { contentHashOf } from '../api/content.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { type ResyncStatus, type RolloutEntry, type StoredReference, timestamp } from '../api/resync.ts';
import type { Placement } from './policy.ts';

/** Stands for the source in a resync that was asked for, or that repairs. */
export const ASKED = 'Trigger';

/** How an owner under a policy stands at this moment. */
export interface Position {
  placement: Placement;
  health: Health;
}

export interface Moment extends Position {
  now: number;
  debounce: number;
}

export function isOpen({ endedAt, undone }: RolloutEntry): boolean {
  return !endedAt && !undone;
}

/** It has failed with the content that it has now. */
export function hasFailed({ failure }: RolloutEntry): boolean {
  return failure !== undefined && !failure.until;
}

export function entriesOf(status: ResyncStatus): RolloutEntry[] {
  return status.rollout?.turns ?? [];
}

export function mapEntries(
  status: ResyncStatus,
  change: (entry: RolloutEntry) => RolloutEntry,
): ResyncStatus {
  const { rollout } = status;
  return rollout ? { ...status, rollout: { ...rollout, turns: rollout.turns.map(change) } } : status;
}

function withEntries(
  status: ResyncStatus,
  entries: RolloutEntry[],
  { policy, wave }: Placement,
): ResyncStatus {
  const rollout = { ...status.rollout, policy: policy.name, wave: wave + 1, turns: entries };
  return { ...status, rollout: entries.length > 0 ? rollout : undefined };
}

function versionsOf(references: StoredReference[]): Map<string, string> {
  return new Map(references.map((reference) => [sourceKey(reference), reference.resourceVersion]));
}

function contentIn(all: StoredReference[], source: string): string | undefined {
  const references = all.filter((reference) => sourceKey(reference) === source);
  return references.length > 0 ? contentHashOf({ references }) : undefined;
}

/** Starts again for each of these sources, which have changed since the status had the references `before`. */
export function openEntries(
  status: ResyncStatus,
  sources: string[],
  before: StoredReference[],
  moment: Moment,
): ResyncStatus {
  if (sources.length === 0) return status;
  const [versions, bases] = [versionsOf(status.references), versionsOf(before)];
  const entries = new Map(entriesOf(status).map((entry) => [entry.source, entry]));
  for (const source of new Set(sources)) {
    const fresh = {
      source,
      changedAt: timestamp(moment.now),
      version: versions.get(source),
      base: bases.get(source),
      replaced: contentIn(before, source),
      excused: moment.health === 'unhealthy' || undefined,
    };
    const previous = entries.get(source);
    entries.set(
      source,
      previous ? following(previous, fresh, contentIn(status.references, source), moment) : fresh,
    );
  }
  return withEntries(status, [...entries.values()], moment.placement);
}

function following(
  previous: RolloutEntry,
  fresh: RolloutEntry,
  content: string | undefined,
  { now, debounce }: Moment,
): RolloutEntry {
  const { failure, excused, soaked, undone, startedAt, haltedBy } = previous;
  const wasWaiting = isOpen(previous) && !startedAt;
  const isSameBurst = wasWaiting && now - Date.parse(previous.changedAt) < debounce;
  // Nobody starts after a failure, so whoever else fails with that content has had it by then.
  const stoppedAt = hasFailed(previous) ? failure?.at : haltedBy?.at;
  const marks = [previous.after, startedAt, stoppedAt, isSameBurst ? undefined : previous.changedAt];
  const isRemembered = failure && (failure.until ? !soaked : !excused);
  return {
    ...fresh,
    base: wasWaiting ? previous.base : fresh.base,
    reverts: (content !== undefined && previous.replaced === content) || undefined,
    after: marks.filter(Boolean).sort().at(-1),
    // A correction must make good what the change before it broke.
    excused: (excused ?? soaked ?? undone) ? fresh.excused : undefined,
    failure: isRemembered ? { ...failure, until: failure.until ?? fresh.changedAt } : undefined,
  };
}

/** Makes the entries agree with the request, which may be older than the policy, or have lost a cause. */
export function alignEntries(status: ResyncStatus, undelivered: string[], moment: Moment): ResyncStatus {
  const { request } = status;
  if (!request && !status.rollout) return status;
  const isCommitted = Boolean(request?.forced ?? request?.startedAt);
  const wanted = new Set([...undelivered, ...((request?.manual ?? request?.repair) ? [ASKED] : [])]);
  const read = new Set([ASKED, ...status.references.map(sourceKey)]);
  const entries = entriesOf(status)
    .filter(({ source }) => read.has(source))
    .map((entry) =>
      isOpen(entry) && !isCommitted && !wanted.has(entry.source) ? { ...entry, undone: true } : entry,
    );
  const open = new Set(entries.filter(isOpen).map(({ source }) => source));
  if (request && isCommitted && wanted.size + open.size === 0) {
    const causes = request.causes.map(sourceKey).filter((source) => read.has(source));
    for (const source of causes.length > 0 ? causes : [ASKED]) wanted.add(source);
  }
  const missing = request ? [...wanted].filter((source) => !open.has(source)) : [];
  const aligned = openEntries(withEntries(status, entries, moment.placement), missing, [], moment);
  return request?.startedAt ? startEntries(aligned, request.startedAt) : aligned;
}

export function startEntries(status: ResyncStatus, at: string): ResyncStatus {
  return mapEntries(status, (entry) =>
    isOpen(entry) && !entry.startedAt ? { ...entry, startedAt: at, haltedBy: undefined } : entry,
  );
}

function failed(entry: RolloutEntry, reason: string, now: number): RolloutEntry {
  const { changedAt, version } = entry;
  return hasFailed(entry) ? entry : { ...entry, failure: { reason, at: timestamp(now), changedAt, version } };
}

export function failEntries(status: ResyncStatus, reason: string, now: number): ResyncStatus {
  return mapEntries(status, (entry) => (isOpen(entry) ? failed(entry, reason, now) : entry));
}

export function endEntries(status: ResyncStatus, position: Position, now: number): ResyncStatus {
  const ended = mapEntries(status, (entry) =>
    isOpen(entry) ? { ...entry, endedAt: timestamp(now) } : entry,
  );
  return soakEntries(ended, position, now, 0).status;
}

/**
 * Follows the health of an owner that has the change. It gets `patience` to become healthy, where 0 is for ever.
 * `wakeAt` is when that or its soak ends.
 */
export function soakEntries(
  status: ResyncStatus,
  { placement: { policy, wave }, health }: Position,
  now: number,
  patience: number,
): { status: ResyncStatus; wakeAt: number } {
  const soak = policy.waves[wave]?.soak ?? 0;
  // A time that lies ahead is from another clock.
  const past = (time: string) => (Date.parse(time) > now ? timestamp(now) : time);
  let wakeAt = Infinity;
  const soaking = mapEntries(status, (entry) => {
    if (!entry.endedAt || entry.soaked || hasFailed(entry)) return entry;
    if (entry.excused) return { ...entry, soaked: true };
    if (health === 'unhealthy') return failed(entry, REASONS.unhealthy, now);
    if (health === 'progressing') {
      const deadline = patience > 0 ? Date.parse(entry.endedAt) + soak + patience : Infinity;
      if (now >= deadline) return failed(entry, REASONS.unhealthy, now);
      wakeAt = Math.min(wakeAt, deadline);
      return entry;
    }
    const healthyAt = past(entry.healthyAt ?? timestamp(now));
    const end = Date.parse(healthyAt) + soak;
    if (now < end) wakeAt = Math.min(wakeAt, end);
    return { ...entry, healthyAt, soaked: now >= end || undefined };
  });
  return { status: soaking, wakeAt };
}
