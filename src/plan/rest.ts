// The action for an owner that has nothing undelivered.
import type { Explanation } from '../adapter.ts';
import { REASONS } from '../api/reasons.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { Plan, PlanContext, StatusSummary } from './action.ts';
import { withOutcome } from './changes/history-entries.ts';
import type { Changes, PlanInput } from './input.ts';
import { BASELINED, save, VERIFIED, withDraft } from './status.ts';
import type { Tracking } from './tracking.ts';
import { summaryIfStale, verifyAtRest, withRepair } from './verification.ts';

export function rest(input: PlanInput, context: PlanContext, changes: Changes): Plan {
  const { tracking, unreadable } = changes;
  const history = withOutcome(changes.status.history, REASONS.undone, input.now);
  const resting = { ...changes.status, request: undefined, history };
  if (unreadable) return save(context, resting, blockedByUnreadable(unreadable));

  const verifying = { verify: input.settings.verify, checked: input.checked, now: input.now, tracking };
  const { status, due } = verifyAtRest(resting, verifying);
  const repairing = withRepair(status, verifying, input.newToken);
  if (repairing) return { memory: withDraft(context, repairing), action: { type: 'defer', next: 'replan' } };
  const stale = summaryIfStale(status);
  return { ...(stale ? save(context, status, stale) : saveCurrent(context, status, tracking)), verify: due };
}

export function blockedByUnreadable(unreadable: Explanation): StatusSummary {
  return { ...unreadable, phase: 'Blocked', stage: 'source-unreadable' };
}

function saveCurrent(context: PlanContext, status: ResyncStatus, { untracked }: Tracking): Plan {
  const { reason, message } =
    status.lastResync ?? (status.verification?.verdict === 'Current' ? VERIFIED : BASELINED);
  // If the owner's last reference was a discovered one and has just been dropped, the next plan deletes the record.
  const next = untracked && status.references.length === 0 && !status.remembered ? 'replan' : {};
  const untroubled = { ...context, memory: { ...context.memory, trouble: undefined } };
  return save(untroubled, status, { phase: 'Current', reason, message }, next);
}
