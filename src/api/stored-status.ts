import type { z } from 'zod';
import { approvedContentOf, pendingSourcesOf } from './approval.ts';
import { ABSENT } from './digest.ts';
import { REASONS } from './reasons.ts';
import {
  referenceSchema,
  type ResyncStatus,
  type Stage,
  statusSchema,
  type StoredRecord,
  timestamp,
} from './resync.ts';

const STAGES_BY_REASON = new Map<string, Stage>([
  [REASONS.adapterError, 'unobserved'],
  [REASONS.tooLarge, 'unobserved'],
  [REASONS.tooManyReferences, 'unobserved'],
  [REASONS.kubeconfigRefused, 'unobserved'],
  [REASONS.sourceUnreadable, 'source-unreadable'],
  [REASONS.sourceMissing, 'source-missing'],
  [REASONS.triggered, 'triggered'],
  [REASONS.refused, 'patch-failed'],
  [REASONS.retrying, 'patch-failed'],
]);

const SALVAGED = {
  phase: 'Blocked',
  reason: REASONS.recordDamaged,
  message: 'Its status cannot be read in full. The controller repairs it.',
} as const;

/** Reads a status, whoever wrote it: an older release, a newer one, or a person. */
export function readStatus(stored: unknown, now: number): Pick<StoredRecord, 'status' | 'damaged'> {
  if (typeof stored !== 'object' || !stored) return { damaged: true };
  const parsed = statusSchema.safeParse(stored).data;
  if (!parsed) return { status: salvage({ ...stored }, now), damaged: true };
  const status = { ...withApprovalsBySource(parsed), stage: parsed.stage ?? stageOfOlder(parsed) };
  return hasLostItsChange(status) ? { status: withForcedRequest(status, now), damaged: true } : { status };
}

/** It shows that a change is undelivered, and no longer holds what would deliver it. */
function hasLostItsChange({ phase, reason, stage, request, references }: ResyncStatus): boolean {
  if (!request) return phase === 'Resyncing' || stage === 'patch-failed' || stage === 'tool-failed';
  if (phase !== 'Pending' || reason === REASONS.clusterUnreachable || request.startedAt || request.forced)
    return false;
  return references.every(({ requested, digest }) => !requested && digest !== ABSENT);
}

/** Keeps each field and each reference that parses. */
function salvage(stored: Record<string, unknown>, now: number): ResyncStatus {
  const schemas: Record<string, z.ZodType | undefined> = statusSchema.shape;
  const fields = Object.entries(stored).filter(
    ([name, value]) => !Object.hasOwn(schemas, name) || schemas[name]?.safeParse(value).success,
  );
  const entries: unknown[] = Array.isArray(stored.references) ? stored.references : [];
  const references = entries.flatMap((entry) => referenceSchema.safeParse(entry).data ?? []);
  const status: ResyncStatus = {
    ownerUID: '',
    ...Object.fromEntries(fields),
    ...SALVAGED,
    stage: undefined,
    verification: undefined,
    references,
  };
  const waiting = stored.request !== undefined || stored.phase === 'Resyncing';
  return waiting && !status.request?.startedAt ? withForcedRequest(status, now) : status;
}

/** With a request that is delivered whatever the digests say. */
function withForcedRequest(status: ResyncStatus, now: number): ResyncStatus {
  const at = timestamp(now);
  const causes = status.references
    .slice(0, 1)
    .map(({ kind, namespace, name }) => ({ kind, namespace, name }));
  const fresh = { token: `salvaged-${now}`, causes, since: at, burstAt: at, changedAt: at, unnoted: true };
  return { ...status, request: { ...(status.request ?? fresh), forced: true } };
}

/** The first release stored no stage. */
function stageOfOlder({ phase, reason }: ResyncStatus): Stage | undefined {
  if (phase === 'Current' || phase === 'Pending') return undefined;
  const toolFailed = phase === 'Failed' && reason !== REASONS.confirmTimeout;
  return STAGES_BY_REASON.get(reason) ?? (toolFailed ? 'tool-failed' : undefined);
}

/** Format 2 had one approval for the whole request, which passed every failure before its time. */
function withApprovalsBySource(status: ResyncStatus): ResyncStatus {
  if (!status.request?.approval) return status;
  const { approval, ...request } = status.request;
  const approvals = pendingSourcesOf(status).map((source) => ({
    source,
    content: approvedContentOf(status, source),
    at: approval.at,
    passes: [...approval.passes, 'earlier-failures'],
  }));
  return { ...status, request: { ...request, approvals } };
}
