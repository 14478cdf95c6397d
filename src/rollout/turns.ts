// What a record keeps of its owner's part in rollouts. The state of every rollout is worked out from this.
import type { Health } from '../adapter.ts';
import { contentOf } from '../api/content.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { type ResyncStatus, type StoredReference, timestamp, type Turn } from '../api/resync.ts';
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

export function isOpen({ endedAt, undone }: Turn): boolean {
  return !endedAt && !undone;
}

/** It has failed with the content that it has now. */
export function hasFailed({ failure }: Turn): boolean {
  return failure !== undefined && !failure.until;
}

export function turnsOf(status: ResyncStatus): Turn[] {
  return status.rollout?.turns ?? [];
}

export function mapTurns(status: ResyncStatus, change: (turn: Turn) => Turn): ResyncStatus {
  const { rollout } = status;
  return rollout ? { ...status, rollout: { ...rollout, turns: rollout.turns.map(change) } } : status;
}

function withTurns(status: ResyncStatus, turns: Turn[], { policy, wave }: Placement): ResyncStatus {
  const rollout = { ...status.rollout, policy: policy.name, wave: wave + 1, turns };
  return { ...status, rollout: turns.length > 0 ? rollout : undefined };
}

function versionsOf(references: StoredReference[]): Map<string, string> {
  return new Map(references.map((reference) => [sourceKey(reference), reference.resourceVersion]));
}

function contentIn(all: StoredReference[], source: string): string | undefined {
  const references = all.filter((reference) => sourceKey(reference) === source);
  return references.length > 0 ? contentOf({ references }) : undefined;
}

/** Starts again for each of these sources, which have changed since the status had the references `before`. */
export function openTurns(
  status: ResyncStatus,
  sources: string[],
  before: StoredReference[],
  moment: Moment,
): ResyncStatus {
  if (sources.length === 0) return status;
  const [versions, bases] = [versionsOf(status.references), versionsOf(before)];
  const turns = new Map(turnsOf(status).map((turn) => [turn.source, turn]));
  for (const source of new Set(sources)) {
    const fresh = {
      source,
      changedAt: timestamp(moment.now),
      version: versions.get(source),
      base: bases.get(source),
      replaced: contentIn(before, source),
      excused: moment.health === 'unhealthy' || undefined,
    };
    const previous = turns.get(source);
    turns.set(
      source,
      previous ? following(previous, fresh, contentIn(status.references, source), moment) : fresh,
    );
  }
  return withTurns(status, [...turns.values()], moment.placement);
}

function following(
  previous: Turn,
  fresh: Turn,
  content: string | undefined,
  { now, debounce }: Moment,
): Turn {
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

/** Makes the turns agree with the request, which may be older than the policy, or have lost a cause. */
export function alignTurns(status: ResyncStatus, undelivered: string[], moment: Moment): ResyncStatus {
  const { request } = status;
  if (!request && !status.rollout) return status;
  const isCommitted = Boolean(request?.forced ?? request?.startedAt);
  const wanted = new Set([...undelivered, ...((request?.manual ?? request?.repair) ? [ASKED] : [])]);
  const read = new Set([ASKED, ...status.references.map(sourceKey)]);
  const turns = turnsOf(status)
    .filter(({ source }) => read.has(source))
    .map((turn) =>
      isOpen(turn) && !isCommitted && !wanted.has(turn.source) ? { ...turn, undone: true } : turn,
    );
  const open = new Set(turns.filter(isOpen).map(({ source }) => source));
  if (request && isCommitted && wanted.size + open.size === 0) {
    const causes = request.causes.map(sourceKey).filter((source) => read.has(source));
    for (const source of causes.length > 0 ? causes : [ASKED]) wanted.add(source);
  }
  const missing = request ? [...wanted].filter((source) => !open.has(source)) : [];
  const aligned = openTurns(withTurns(status, turns, moment.placement), missing, [], moment);
  return request?.startedAt ? startTurns(aligned, request.startedAt) : aligned;
}

export function startTurns(status: ResyncStatus, at: string): ResyncStatus {
  return mapTurns(status, (turn) =>
    isOpen(turn) && !turn.startedAt ? { ...turn, startedAt: at, haltedBy: undefined } : turn,
  );
}

function failed(turn: Turn, reason: string, now: number): Turn {
  const { changedAt, version } = turn;
  return hasFailed(turn) ? turn : { ...turn, failure: { reason, at: timestamp(now), changedAt, version } };
}

export function failTurns(status: ResyncStatus, reason: string, now: number): ResyncStatus {
  return mapTurns(status, (turn) => (isOpen(turn) ? failed(turn, reason, now) : turn));
}

export function endTurns(status: ResyncStatus, position: Position, now: number): ResyncStatus {
  const ended = mapTurns(status, (turn) => (isOpen(turn) ? { ...turn, endedAt: timestamp(now) } : turn));
  return soakTurns(ended, position, now, 0).status;
}

/**
 * Follows the health of an owner that has the change. It gets `patience` to become healthy, where 0 is for ever.
 * `wakeAt` is when that or its soak ends.
 */
export function soakTurns(
  status: ResyncStatus,
  { placement: { policy, wave }, health }: Position,
  now: number,
  patience: number,
): { status: ResyncStatus; wakeAt: number } {
  const soak = policy.waves[wave]?.soak ?? 0;
  // A time that lies ahead is from another clock.
  const past = (time: string) => (Date.parse(time) > now ? timestamp(now) : time);
  let wakeAt = Infinity;
  const soaking = mapTurns(status, (turn) => {
    if (!turn.endedAt || turn.soaked || hasFailed(turn)) return turn;
    if (turn.excused) return { ...turn, soaked: true };
    if (health === 'unhealthy') return failed(turn, REASONS.unhealthy, now);
    if (health === 'progressing') {
      const deadline = patience > 0 ? Date.parse(turn.endedAt) + soak + patience : Infinity;
      if (now >= deadline) return failed(turn, REASONS.unhealthy, now);
      wakeAt = Math.min(wakeAt, deadline);
      return turn;
    }
    const healthyAt = past(turn.healthyAt ?? timestamp(now));
    const end = Date.parse(healthyAt) + soak;
    if (now < end) wakeAt = Math.min(wakeAt, end);
    return { ...turn, healthyAt, soaked: now >= end || undefined };
  });
  return { status: soaking, wakeAt };
}
