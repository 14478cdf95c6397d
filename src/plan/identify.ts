import type { Adapter, Explanation, OwnerKind, Resource } from '../adapter.ts';
import { ABSENT, EMPTY } from '../api/digest.ts';
import { resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { ReducedObject } from '../api/resource.ts';
import type { ResyncStatus, StoredRecord } from '../api/resync.ts';
import { compareVersions } from '../kube/resource-version.ts';
import type { OwnerMemory, Report } from './action.ts';
import type { TrackingView } from './namespace.ts';
import { BASELINED } from './status.ts';
import { judgeOwner, type TrackingDecision, type TrackingPolicy } from './tracking.ts';

/** What the caches hold of one owner at one moment. */
export interface OwnerSnapshot {
  inScope: boolean;
  /** The owner is not in the cluster that holds its sources and the controller. */
  remote: boolean;
  owner: ReducedObject | undefined;
  record: StoredRecord | undefined;
  /** Its record before that was deleted or damaged. */
  lastKnown: StoredRecord | undefined;
}

/** What a reconcile is about, before any source is read. */
export type IdentifiedOwner =
  /** It is another instance's to look after. */
  | { type: 'foreign' }
  | { type: 'gone' }
  | (TrackingDecision & { owner: ReducedObject; status: ResyncStatus });

export interface Identified {
  subject: IdentifiedOwner;
  memory: OwnerMemory;
  reports: Report[];
}

/** Finds the status to start from, and whether the owner is ours to track. */
export function identify(
  snapshot: OwnerSnapshot,
  memory: OwnerMemory,
  type: { adapter: Adapter; kind: OwnerKind },
  view: TrackingView,
  policy: TrackingPolicy,
  isOwnDigest: (digest: string) => boolean,
): Identified {
  const { owner, record, remote } = snapshot;
  const nothing = { memory: { ...memory, warned: undefined, unwatched: undefined }, reports: [] };
  if (!snapshot.inScope) return { ...nothing, subject: { type: 'foreign' } };
  if (!owner) return { ...nothing, subject: { type: 'gone' } };
  if (!remote && record?.status?.ownerUID === owner.uid && isKeptDownstream(record.status, isOwnDigest)) {
    return { ...nothing, subject: { type: 'foreign' } };
  }
  const status = { ...statusToStartFrom(owner, snapshot, memory), keptDownstream: remote || undefined };
  const verdict = judgeOwner(owner, type, view, status, policy);
  const { tracking } = verdict;
  const subject = { owner, status, ...verdict };
  const damage = record?.damaged && memory.damaged !== record.resourceVersion && verdict.type === 'tracked';
  if (!tracking) return { subject, memory: { ...memory, adapter: type.adapter.name }, reports: [] };

  const unwatched = verdict.type === 'unwatched' ? verdict.why : undefined;
  const { warned, reports } = warningsOf(tracking.warnings, unwatched);
  const { target } = tracking.description;
  return {
    subject,
    memory: {
      ...memory,
      warned,
      damaged: damage ? record.resourceVersion : memory.damaged,
      adapter: type.adapter.name,
      unwatched: unwatched !== undefined,
      target: target && resourceKey(target),
    },
    reports: [
      ...(warned === memory.warned ? [] : reports),
      ...(damage ? [damageReport(snapshot.lastKnown)] : []),
    ],
  };
}

/** `warned` differs whenever the reports do. */
function warningsOf(
  messages: string[],
  unwatched: Explanation | undefined,
): { warned?: string; reports: Report[] } {
  const reports: Report[] = [{ type: 'warning', reason: REASONS.invalidConfiguration, messages }];
  if (unwatched) reports.push({ type: 'warning', reason: unwatched.reason, messages: [unwatched.message] });
  return { warned: [...messages, unwatched?.message ?? ''].join('') || undefined, reports };
}

/** The mark alone is not believed on digests that we made, or writing it would silence an owner. */
function isKeptDownstream(
  { keptDownstream, stage, references }: ResyncStatus,
  isOwnDigest: (digest: string) => boolean,
): boolean {
  if (!keptDownstream) return false;
  // An install that cannot read the sources keeps the digests that it found.
  if (stage === 'unobserved' || stage === 'source-unreadable') return true;
  const digests = references
    .map(({ digest }) => digest)
    .filter((digest) => digest !== ABSENT && digest !== EMPTY);
  return digests.length === 0 || !digests.every(isOwnDigest);
}

function damageReport(lastKnown: StoredRecord | undefined): Report {
  const message = lastKnown
    ? 'Its record was damaged by a write from elsewhere, and is restored from memory.'
    : 'Its record was damaged or had no status. What could be read is kept, and the rest is baselined again. If a source changed before now, run gitops-resync trigger.';
  return { type: 'warning', reason: REASONS.recordDamaged, messages: [message] };
}

/** That of its record, or the draft that is ahead of it. Undefined if it has no sound record. */
export function latestStatus(
  { uid }: Resource,
  record: StoredRecord | undefined,
  { draft }: OwnerMemory = {},
): ResyncStatus | undefined {
  if (draft?.status.ownerUID === uid && record && draft.basedOn === record.resourceVersion)
    return draft.status;
  return record?.status?.ownerUID === uid && !record.damaged ? record.status : undefined;
}

/** The record was written after the draft was made, so another leader may have delivered its change. */
function isOvertaken(draft: OwnerMemory['draft'], record: StoredRecord | undefined): boolean {
  return !!draft?.basedOn && !!record && compareVersions(draft.basedOn, record.resourceVersion) < 0;
}

function statusToStartFrom(
  owner: Resource,
  { record, lastKnown }: OwnerSnapshot,
  memory: OwnerMemory,
): ResyncStatus {
  const latest = latestStatus(owner, record, memory);
  if (latest) return latest;
  const { uid } = owner;
  const draft = isOvertaken(memory.draft, lastKnown) ? undefined : memory.draft;
  // Whatever is known is written back, so that no change falls between two baselines.
  const remembered = record && !record.damaged ? [] : [draft?.status, lastKnown?.status];
  const salvaged =
    record?.status && [record.ownerUID, record.status.ownerUID].includes(uid) ? record.status : undefined;
  const known = remembered.find((status) => status?.ownerUID === uid) ?? salvaged;
  const status: ResyncStatus = {
    ...(known ?? { phase: 'Current', ...BASELINED, references: [] }),
    ownerUID: uid,
  };
  // A trigger annotation counts only beside the status that tells whether it was acted on.
  const accountedFor = known && (known === salvaged || record?.trigger === lastKnown?.trigger);
  return accountedFor || record?.trigger === undefined
    ? status
    : { ...status, handledTrigger: record.trigger };
}
