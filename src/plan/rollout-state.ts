import type { Resource } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { ResyncStatus } from '../api/resync.ts';
import { ASKED, type Halt, type RolloutEntry } from '../api/rollout-entry.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import { chainOf } from '../rollout/chain.ts';
import { alignEntries, entriesOf, hasFailed, isOpen, mapEntries, openEntries } from '../rollout/entries.ts';
import type { Estate } from '../rollout/estate.ts';
import { canaryWavesOf, type Wait } from '../rollout/evidence.ts';
import type { Participant } from '../rollout/member.ts';
import { isLast } from '../rollout/policy.ts';
import { type Soaked, soakEntries, type SoakInput } from '../rollout/soak.ts';
import { jsonEqual } from '../runtime/equal.ts';
import type { PlanContext, Report } from './action.ts';
import type { Comparison } from './changes/compare.ts';
import { withTrouble } from './changes/history-entries.ts';
import { findPlace, type Place } from './gates/order.ts';
import { takeApproval } from './gates/take-approval.ts';
import type { Changes, OtherOwners, PlanInput } from './input.ts';
import type { Tracking } from './tracking.ts';
// Keeps up to date what a record holds of its owner's part in rollouts. It runs before any gate is asked.

export interface RolloutUpdate extends Soaked, Pick<PlanContext, 'beginSoak'> {
  place: Place;
  /** It has noted a halt that its record does not have. */
  isNewlyHalted: boolean;
  reports: Report[];
}

/** Opens an entry for each source that has just changed. `before` is the status that was compared. */
export function withNewEntries(
  { status, edits, asked }: Comparison,
  before: ResyncStatus,
  participant: Participant | undefined,
  time: { now: number; debounce: number },
): ResyncStatus {
  if (!participant) return status.rollout ? { ...status, rollout: undefined } : status;
  const changes = edits.map(({ reference, keys }) => ({
    source: sourceKey(reference),
    keys: reference.key === undefined ? keys : [reference.key],
  }));
  return openEntries(status, asked ? [...changes, { source: ASKED }] : changes, before.references, {
    ...participant,
    ...time,
  });
}

export function updateRollout(input: PlanInput, owner: Resource, changes: Changes): RolloutUpdate {
  const { participant } = changes;
  const soaked = participant
    ? followEntries(input, changes, participant)
    : { status: changes.status, wakeAt: Infinity, reports: [] };
  const unapproved = findPlace(input, owner, { ...changes, status: soaked.status });
  const approved = takeApproval(input, soaked.status, unapproved);
  const place =
    approved.status === soaked.status
      ? unapproved
      : findPlace(input, owner, { ...changes, status: approved.status });
  const status = place.isPlaced
    ? withWhatOthersShow(approved.status, place.waits, input.now)
    : approved.status;
  const recorded = input.record?.status?.rollout?.turns ?? [];
  return {
    ...soaked,
    status,
    place,
    isNewlyHalted: entriesOf(status).some(
      ({ haltedBy }) => haltedBy && !recorded.some((each) => jsonEqual(each.haltedBy, haltedBy)),
    ),
    reports: [...soaked.reports, ...approved.reports],
  };
}

/** Where to follow what the owner renders. Another cluster is listed only for a wave that others wait for. */
export function estateBelow(
  { estate, estateIn }: OtherOwners,
  { description, placement }: Tracking,
): Estate | undefined {
  if (!estate || !placement) return undefined;
  if (placement.policy.trustRemoteHealth || isLast(placement))
    return { ...estate, deploysElsewhere: () => false };
  return description.cluster ? estateIn?.(description.cluster.name, description) : estate;
}

/** Brings the entries up to date with the request, and with the health of the owner and of what it renders. */
function followEntries(
  { now, settings, cluster, others }: PlanInput,
  { status, timing, stopwatch, tracking }: Changes,
  participant: Participant,
): Omit<RolloutUpdate, 'place' | 'isNewlyHalted'> {
  const undelivered = status.references.filter(isUndelivered).map(sourceKey);
  const aligned = alignEntries(status, undelivered, { ...participant, now, debounce: timing.debounce });
  const soakInput: SoakInput = {
    ...participant,
    now,
    stopwatch,
    patience: settings.confirmTimeout,
    live: cluster.live,
    chainOf: (entry) => {
      const estate = estateBelow(others, tracking);
      return estate && chainOf(estate, participant.key, entry);
    },
  };
  // Until every kind has been listed, nothing can be said of what it renders.
  if (!others.rollouts.isComplete) return { status: aligned, wakeAt: Infinity, reports: [] };

  // Our own trigger for another source makes it unready for a while.
  const health = status.request?.startedAt ? 'progressing' : participant.health;
  const soaked = soakEntries(withCredentials(aligned, participant), { ...soakInput, health });
  // A failure is left to the next plan, which reports it.
  const beginSoak = (ended: ResyncStatus) =>
    participant.health === 'healthy' ? withoutNewFailure(ended, soakEntries(ended, soakInput).status) : ended;
  const failed = newFailureIn(aligned, soaked.status);
  if (!failed?.failure) return { ...soaked, beginSoak, reports: [] };

  const { reason, of } = failed.failure;
  const fate =
    reason === REASONS.unhealthy ? 'has not stayed healthy after its resync' : `has failed (${reason})`;
  const message = `${of ? `${of}, which follows from its deploy,` : 'It'} ${fate}, so the rollout of policy ${participant.placement.policy.name} goes no further.`;
  const source = failed.source === ASKED ? undefined : failed.source;
  const history = withTrouble(status.history, { cause: 'Failure', source, outcome: reason, by: of }, now);
  return {
    ...soaked,
    beginSoak,
    status: { ...soaked.status, history },
    reports: [{ type: 'warning', reason: REASONS.unhealthy, messages: [message] }],
  };
}

function newFailureIn(before: ResyncStatus, after: ResyncStatus): RolloutEntry | undefined {
  const known = new Set(
    entriesOf(before)
      .filter(hasFailed)
      .map(({ source }) => source),
  );
  return entriesOf(after).find((entry) => hasFailed(entry) && !known.has(entry.source));
}

function withoutNewFailure(before: ResyncStatus, after: ResyncStatus): ResyncStatus {
  return newFailureIn(before, after) ? before : after;
}

/** An entry that has ended keeps the credentials that it was rolled out for. */
function withCredentials(status: ResyncStatus, { cluster, credentialsOf }: Participant): ResyncStatus {
  return mapEntries(status, (entry) => {
    const reference =
      isOpen(entry) && !cluster && status.references.find((each) => sourceKey(each) === entry.source);
    if (!reference || !credentialsOf) return entry;
    const credentials = credentialsOf(reference, entry.keys);
    return { ...entry, credentials: credentials.length > 0 ? credentials : undefined };
  });
}

/** Notes each halt and each canary, so that neither is forgotten when its owner is deleted. */
function withWhatOthersShow(status: ResyncStatus, all: Wait[], now: number): ResyncStatus {
  let { history } = status;
  const noted = mapEntries(status, (entry) => {
    const waits = entry.startedAt
      ? []
      : all.filter(({ waiter, inherited }) => !inherited && waiter.entry.source === entry.source);
    if (waits.length === 0) return entry;
    const haltedBy = firstFirmHalt(waits);
    if (haltedBy && !jsonEqual(haltedBy, entry.haltedBy)) {
      const source = entry.source === ASKED ? undefined : entry.source;
      history = withTrouble(
        history,
        { cause: 'Halt', source, outcome: haltedBy.reason, by: haltedBy.name.replace(/,$/, '') },
        now,
      );
    }
    return { ...entry, haltedBy, canaryWaves: canaryWavesOf(waits, entry) };
  });
  return { ...noted, history };
}

function firstFirmHalt(waits: Wait[]): Halt | undefined {
  for (const { rollout, waiter } of waits)
    for (const { halt, provisional } of rollout.haltsOf(waiter)) if (!provisional) return halt;
  return undefined;
}
