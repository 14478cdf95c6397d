import { REASONS } from './reasons.ts';
import { type ResyncStatus, type Stage, statusSchema } from './resync.ts';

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

/** Undefined if it is no status. */
export function readStatus(stored: unknown): ResyncStatus | undefined {
  const status = statusSchema.safeParse(stored).data;
  return status && { ...status, stage: status.stage ?? stageOfOlder(status) };
}

/** The first release stored no stage. */
function stageOfOlder({ phase, reason }: ResyncStatus): Stage | undefined {
  if (phase === 'Current' || phase === 'Pending') return undefined;
  const toolFailed = phase === 'Failed' && reason !== REASONS.confirmTimeout;
  return STAGES_BY_REASON.get(reason) ?? (toolFailed ? 'tool-failed' : undefined);
}
