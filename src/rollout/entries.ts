// What a record keeps of its owner's part in rollouts. The state of every rollout is worked out from this.
import type { Health } from '../adapter.ts';
import { approvalOf } from '../api/approval.ts';
import { contentHashIn } from '../api/content.ts';
import { sourceKey } from '../api/keys.ts';
import { type ResyncStatus, type StoredReference, timestamp } from '../api/resync.ts';
import { ASKED, type Failure, type RolloutEntry } from '../api/rollout-entry.ts';
import type { Placement } from './policy.ts';

/** How an owner under a policy stands at this moment. */
export interface Position {
  placement: Placement;
  health: Health;
}

const MOST_KEYS = 10;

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

/** Its owner has the change, and it or something that it renders is not yet deployed and healthy. */
export function isSettling(entry: RolloutEntry): boolean {
  return Boolean(entry.endedAt) && !entry.healthyAt && !entry.soaked && !hasFailed(entry);
}

export function awaitsChain(status: ResyncStatus): boolean {
  return entriesOf(status).some(isSettling);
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
  // A soak that was served in another wave does not count for this one.
  const hasMoved = status.rollout && status.rollout.wave !== wave + 1 && policy.waves[wave]?.soak;
  const turns = hasMoved ? entries.map(withoutSoak) : entries;
  // Also without entries, so that a command that cannot read the Lease learns that there is a policy.
  return { ...status, rollout: { ...status.rollout, policy: policy.name, wave: wave + 1, turns } };
}

function versionsOf(references: StoredReference[]): Map<string, string> {
  return new Map(references.map((reference) => [sourceKey(reference), reference.resourceVersion]));
}

/** A source with new content, and the keys that changed if they are known. */
export interface SourceChange {
  source: string;
  keys?: string[];
}

/** The whole source's sealed content, as last seen. */
function sealedContentIn(references: StoredReference[], source: string): string | undefined {
  return references.find((reference) => sourceKey(reference) === source)?.contents?.[0];
}

/** Starts again for each of these sources, which have changed since the status had the references `before`. */
export function openEntries(
  status: ResyncStatus,
  changes: SourceChange[],
  before: StoredReference[],
  moment: Moment,
): ResyncStatus {
  if (changes.length === 0) return status;
  const [versions, bases] = [versionsOf(status.references), versionsOf(before)];
  const entries = new Map(entriesOf(status).map((entry) => [entry.source, entry]));
  for (const source of new Set(changes.map((change) => change.source))) {
    const fresh = {
      source,
      changedAt: timestamp(moment.now),
      version: versions.get(source),
      base: bases.get(source),
      replaced: contentHashIn(before, source),
      had: sealedContentIn(before, source),
      keys: allKeys(changes.filter((change) => change.source === source)),
      excused: moment.health === 'unhealthy' || undefined,
    };
    const previous = entries.get(source);
    entries.set(
      source,
      previous ? replacing(previous, fresh, contentHashIn(status.references, source), moment) : fresh,
    );
  }
  return withEntries(status, [...entries.values()], moment.placement);
}

/** Undefined unless each has some, and they are few. */
function allKeys(changes: Pick<SourceChange, 'keys'>[]): string[] | undefined {
  const keys = [...new Set(changes.flatMap((change) => change.keys ?? []))];
  return changes.every((change) => change.keys?.length) && keys.length <= MOST_KEYS ? keys : undefined;
}

/** Content that goes and comes back is the same rollout, so its entry is set aside and then restored. */
function replacing(
  { displaced = [], ...previous }: RolloutEntry,
  fresh: RolloutEntry,
  content: string | undefined,
  moment: Moment,
): RolloutEntry {
  const next = following(previous, fresh, content, moment);
  const others = displaced.filter((entry) => entry.content !== content);
  // The last of the others is the one that the owner runs.
  const setAside = fresh.replaced
    ? [{ ...previous, content: fresh.replaced }, ...others.slice(-2)]
    : undefined;
  const returning = displaced.find((entry) => entry.content === content && !entry.undone);
  if (!returning) return { ...next, displaced: setAside };
  const { content: _, ...restored } = returning;
  return restored.endedAt ? { ...restored, after: next.after } : { ...restored, displaced: setAside };
}

function following(
  previous: RolloutEntry,
  fresh: RolloutEntry,
  content: string | undefined,
  { now, debounce }: Moment,
): RolloutEntry {
  const { failure, excused, soaked, undone, startedAt, haltedBy, base, had, canaryWaves } = previous;
  const wasWaiting = isOpen(previous) && !startedAt;
  const isSameBurst = wasWaiting && now - Date.parse(previous.changedAt) < debounce;
  // Nobody starts after a failure, so whoever else fails with that content has had it by then.
  const stoppedAt = hasFailed(previous) ? failure?.at : haltedBy?.at;
  const marks = [previous.after, startedAt, stoppedAt, isSameBurst ? undefined : previous.changedAt];
  const isRemembered = failure && (failure.until ? !soaked : !excused);
  return {
    ...fresh,
    ...(wasWaiting && { base, had, canaryWaves, keys: allKeys([previous, fresh]) }),
    unprovenSince: unprovenSinceOf(previous),
    reverts: (content !== undefined && previous.replaced === content) || undefined,
    after: marks.filter(Boolean).sort().at(-1),
    // A correction must make good what the change before it broke.
    excused: (excused ?? soaked ?? undone) ? fresh.excused : undefined,
    failure: isRemembered ? { ...failure, until: failure.until ?? fresh.changedAt } : undefined,
  };
}

/** An unrelated change after a bad one renders nothing new, and must not pass for that reason. */
function unprovenSinceOf({
  unprovenSince,
  version,
  startedAt,
  soaked,
  unproven,
}: RolloutEntry): string | undefined {
  if (!startedAt) return unprovenSince;
  return soaked && !unproven ? undefined : (unprovenSince ?? version);
}

export function withoutSoak<Entry extends RolloutEntry>(entry: Entry): Entry {
  return { ...entry, healthyAt: undefined, soakedFor: undefined, soaked: undefined };
}

/** Makes the entries agree with the request, which may be older than the policy, or have lost a cause. */
export function alignEntries(status: ResyncStatus, undelivered: string[], moment: Moment): ResyncStatus {
  const { request } = status;

  const isCommitted = Boolean(request?.forced ?? request?.startedAt);
  const wanted = new Set([...undelivered, ...((request?.manual ?? request?.repair) ? [ASKED] : [])]);
  const read = new Set([ASKED, ...status.references.map(sourceKey)]);
  const entries = entriesOf(status)
    .filter(({ source }) => read.has(source))
    .map((entry) =>
      isOpen(entry) && !isCommitted && !wanted.has(entry.source)
        ? { ...entry, undone: true, displaced: undefined }
        : entry,
    );
  const open = new Set(entries.filter(isOpen).map(({ source }) => source));
  const repeated = new Set<string>();
  if (request && isCommitted && wanted.size + open.size === 0) {
    for (const source of request.causes.map(sourceKey)) if (read.has(source)) repeated.add(source);
    if (repeated.size === 0) wanted.add(ASKED);
  }
  // The content that the owner has is delivered once more, which takes back neither a failure nor an approval.
  const reopened = entries.map((entry) =>
    repeated.delete(entry.source)
      ? {
          ...withoutSoak(entry),
          undone: undefined,
          startedAt: undefined,
          early: undefined,
          endedAt: undefined,
        }
      : entry,
  );
  const missing = request ? [...wanted, ...repeated].filter((source) => !open.has(source)) : [];
  const changes = missing.map((source) => ({ source }));
  const aligned = openEntries(withEntries(status, reopened, moment.placement), changes, [], moment);
  return request?.startedAt ? startEntries(aligned, request.startedAt) : aligned;
}

export function startEntries(status: ResyncStatus, startedAt: string): ResyncStatus {
  return mapEntries(status, (entry) => {
    if (!isOpen(entry)) return entry;
    if (entry.startedAt) return entry.displaced ? { ...entry, displaced: undefined } : entry;
    const approval = approvalOf(status, entry.source) ?? entry.approval;
    return { ...entry, startedAt, approval, haltedBy: undefined, displaced: undefined };
  });
}

/** For a request that the tool has delivered by itself, behind a closed gate. */
export function markEarly(status: ResyncStatus): ResyncStatus {
  return mapEntries(status, (entry) =>
    isOpen(entry) && !entry.startedAt ? { ...entry, early: true } : entry,
  );
}

export function withFailure(
  entry: RolloutEntry,
  { references }: ResyncStatus,
  cause: Pick<Failure, 'reason' | 'of'>,
  now: number,
): RolloutEntry {
  const { source, changedAt, version } = entry;
  const failure = {
    ...cause,
    at: timestamp(now),
    changedAt,
    version,
    content: sealedContentIn(references, source),
  };
  return hasFailed(entry) ? entry : { ...entry, failure };
}

export function failEntries(status: ResyncStatus, reason: string, now: number): ResyncStatus {
  return mapEntries(status, (entry) => (isOpen(entry) ? withFailure(entry, status, { reason }, now) : entry));
}

export function endEntries(status: ResyncStatus, now: number): ResyncStatus {
  return mapEntries(status, (entry) => (isOpen(entry) ? { ...entry, endedAt: timestamp(now) } : entry));
}
