import type { Adapter, OwnerKind, Resource, View } from '../adapter.ts';
import { resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { ReducedObject } from '../api/resource.ts';
import type { ResyncStatus, StoredRecord } from '../api/resync.ts';
import type { OwnerMemory, Report } from './action.ts';
import { BASELINED } from './status.ts';
import { judgeOwner, type TrackingPolicy, type Verdict } from './tracking.ts';

/** What the caches hold of one owner at one moment. */
export interface OwnerSnapshot {
  inScope: boolean;
  /** The owner is not in the cluster that holds its sources and the controller. */
  remote: boolean;
  owner: ReducedObject | undefined;
  record: StoredRecord | undefined;
  /** What its record held when it was deleted. */
  lastKnown: ResyncStatus | undefined;
}

/** What a reconcile is about, before any source is read. */
export type Subject =
  /** It is another instance's to look after. */
  { type: 'foreign' } | { type: 'gone' } | (Verdict & { owner: ReducedObject; status: ResyncStatus });

export interface Identified {
  subject: Subject;
  memory: OwnerMemory;
  reports: Report[];
}

/** Finds the status to start from, and whether the owner is ours to track. */
export function identify(
  snapshot: OwnerSnapshot,
  memory: OwnerMemory,
  type: { adapter: Adapter; kind: OwnerKind },
  view: View,
  policy: TrackingPolicy,
): Identified {
  const { owner, record, remote } = snapshot;
  const nothing = { memory: { ...memory, warned: undefined, unwatched: undefined }, reports: [] };
  if (!snapshot.inScope) return { ...nothing, subject: { type: 'foreign' } };
  if (!owner) return { ...nothing, subject: { type: 'gone' } };
  if (!remote && record?.status?.keptDownstream && record.status.ownerUID === owner.uid) {
    return { ...nothing, subject: { type: 'foreign' } };
  }
  const status = { ...statusToStartFrom(owner, snapshot, memory), keptDownstream: remote || undefined };
  const verdict = judgeOwner(owner, type, view, status.references, policy);
  const { tracking } = verdict;
  const subject = { ...verdict, owner, status };
  if (!tracking) return { subject, memory, reports: [] };

  const unwatched = verdict.type === 'unwatched' ? verdict.why : undefined;
  const warned = [...tracking.warnings, unwatched?.message ?? ''].join('') || undefined;
  const reports: Report[] = [
    { type: 'warning', reason: REASONS.invalidConfiguration, messages: tracking.warnings },
  ];
  if (unwatched) reports.push({ type: 'warning', reason: unwatched.reason, messages: [unwatched.message] });
  const { target } = tracking.description;
  return {
    subject,
    memory: {
      ...memory,
      warned,
      unwatched: unwatched && type.adapter.name,
      target: target && resourceKey(target),
    },
    reports: warned === memory.warned ? [] : reports,
  };
}

function statusToStartFrom(
  owner: Resource,
  { record, lastKnown }: OwnerSnapshot,
  { draft }: OwnerMemory,
): ResyncStatus {
  // Without a record, whatever is known is written back, so that no change falls between two baselines.
  const drafted = draft && (!record || draft.basedOn === record.resourceVersion);
  const known = drafted ? draft.status : (record?.status ?? lastKnown);
  return known?.ownerUID === owner.uid
    ? known
    : { phase: 'Current', ...BASELINED, ownerUID: owner.uid, references: [] };
}
