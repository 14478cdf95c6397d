import { type ObjectId, sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { isVerdict, type ResyncStatus, type StoredRequest } from '../api/resync.ts';
import { failEntries } from '../rollout/entries.ts';
import { jsonEqual } from '../runtime/equal.ts';
import type { Gate, Next, OwnerMemory, Plan, PlanContext, Report, Save, StatusSummary } from './action.ts';
import { withTrouble } from './changes/history-entries.ts';

/** A shorter wait is not worth a write. */
const VISIBLE_AFTER = 1000;
/** Events expire, and `status` learns of a refused record from nothing else. */
const REFUSAL_REPEATED_AFTER = 600_000;

export const BASELINED = {
  reason: REASONS.baselined,
  message:
    'Its sources have not changed since they were first seen. What was deployed before then is not checked.',
};

export const VERIFIED = {
  reason: REASONS.baselined,
  message:
    'Its sources have not changed since they were first seen, and its release was found to have their values.',
};

/** Keeps a status that is not written yet. */
export function withDraft(
  { memory, record }: Pick<PlanContext, 'memory' | 'record'>,
  status: ResyncStatus,
): OwnerMemory {
  return { ...memory, draft: { status, basedOn: record?.resourceVersion } };
}

export function withRequest(status: ResyncStatus, changes: Partial<StoredRequest>): ResyncStatus {
  return status.request ? { ...status, request: { ...status.request, ...changes } } : status;
}

function withSummary(status: ResyncStatus, { phase, reason, message, stage }: StatusSummary): ResyncStatus {
  return { ...status, phase, reason, message, stage };
}

export function read(
  context: PlanContext,
  status: ResyncStatus,
  { type: kind, namespace, name }: ObjectId,
): Plan {
  return { memory: withDraft(context, status), action: { type: 'read', kind, namespace, name } };
}

/** Shows the summary in the record. */
export function save(
  context: PlanContext,
  draft: ResyncStatus,
  summary: StatusSummary,
  next: Next = {},
): Plan & { action: Save } {
  const { owner, record } = context;
  const status = withSummary(
    isVerdict(summary) ? asFailed(draft, summary.reason, context.now) : draft,
    summary,
  );
  const before = record?.status;
  const reports: Report[] = before ? [] : [{ type: 'baselined', status }];
  let { trouble } = context.memory;
  const { phase, stack } = summary;
  if (phase === 'Failed' || phase === 'Blocked') {
    const known = [trouble, before && troubleOf(before)];
    trouble = troubleOf(status);
    if (!known.includes(trouble)) reports.push({ type: 'troubled', phase, status, stack });
  }
  const memory = {
    ...context.memory,
    recorded: { phase, reason: status.reason, request: status.request },
    draft: undefined,
    refusal: undefined,
    trouble,
  };
  return {
    memory: withDraft(context, status),
    action: { type: 'save', owner, record, status, memory, reports, next },
  };
}

function asFailed(status: ResyncStatus, reason: string, now: number): ResyncStatus {
  const failed = failEntries(status, reason, now);
  if (status.phase === 'Failed' && status.reason === reason) return failed;
  const [source] = status.request?.manual ? [] : (status.request?.causes.map(sourceKey) ?? []);
  return {
    ...failed,
    history: withTrouble(status.history, { cause: 'Failure', source, outcome: reason }, now),
  };
}

/** A trouble is reported once for each reason and request, however often the tool tries and fails again. */
function troubleOf({ reason, request }: ResyncStatus): string {
  return `${reason} ${request?.token ?? ''}`;
}

/** Shows the gate, unless it may open before that is worth a write. `latest` is a time to look again anyway. */
export function wait(context: PlanContext, status: ResyncStatus, gate: Gate, latest?: number): Plan {
  const visibleAt = status.request ? Date.parse(status.request.since) + VISIBLE_AFTER : 0;
  const mayBeShort = context.now < visibleAt && (gate.until ?? visibleAt) <= visibleAt;
  if (gate.phase !== 'Pending' || !mayBeShort || context.urgent) {
    return save(context, status, gate, { requeueAt: gate.until ?? latest });
  }
  return {
    memory: withDraft(context, status),
    action: { type: 'defer', next: { requeueAt: gate.until ?? visibleAt } },
  };
}

export function isWriteDue({ status, record }: Save): boolean {
  return !record || Boolean(record.damaged) || !jsonEqual(status, record.status);
}

/** The server has refused the save, as a quota or a policy does. Nothing can be triggered until it relents. */
export function whenRefused(
  memory: OwnerMemory,
  { record }: Save,
  error: string,
  now: number,
): { memory: OwnerMemory; reports: Report[] } {
  const recordVersion = record?.resourceVersion ?? '';
  const { refusal } = memory;
  if (refusal?.recordVersion === recordVersion && now < refusal.reportedAt + REFUSAL_REPEATED_AFTER)
    return { memory, reports: [] };
  const message = `Its record cannot be written, so no change is delivered until the server allows that: ${error}`;
  return {
    memory: { ...memory, refusal: { recordVersion, reportedAt: now } },
    reports: [{ type: 'record-refused', message, recordVersion, again: refusal !== undefined }],
  };
}
