import { nameOf } from '../../adapter.ts';
import { resourceKey } from '../../api/keys.ts';
import { type Delay, REASONS } from '../../api/reasons.ts';
import { type ResyncStatus, timestamp } from '../../api/resync.ts';
import { jsonEqual } from '../../runtime/equal.ts';
import type { Action, Plan, PlanContext, Save, Trigger } from '../action.ts';
import { causeOf, start } from '../changes/request.ts';
import { coalesce } from '../coalesce.ts';
import { read, save, wait, withDraft } from '../status.ts';

/** A server that fails for this long is no longer a hiccup. */
const LONGEST_RETRYING = 30_000;

/** How a patch ended. Only an `unanswered` one may have been made without our knowing. */
export type PatchResult =
  | { type: 'accepted' }
  /** The target has changed or gone. */
  | { type: 'conflict' }
  /** `passing` when the server asks for new credentials, or for patience. */
  | { type: 'rejected'; error: string; passing: boolean }
  | { type: 'unanswered'; error: string };

export function isSameTrigger({ write }: Trigger, other: Action): boolean {
  return (
    other.type === 'trigger' &&
    other.write.target === write.target &&
    jsonEqual(other.write.patch, write.patch)
  );
}

/** It is written to the object that the owner shares with others. */
export function isShared({ context, write }: Trigger): boolean {
  return context.memory.target === resourceKey(write.target);
}

/** The trigger must wait for its turn. */
export function whileDelayed({ context, status, request, write }: Trigger, delay: Delay, now: number): Plan {
  const { reason, waitingFor, until } = delay;
  if (write.retrying) {
    const failed = { ...write.retrying, phase: 'Failed', stage: 'tool-failed' } as const;
    return save({ ...context, now }, status, failed, { requeueAt: until });
  }
  const message = `${causeOf(request)}. Waiting for ${waitingFor}.`;
  return coalesce(
    { ...context, now },
    wait({ ...context, now }, status, { phase: 'Pending', reason, message, until }),
  );
}

/**
 * Puts the request into the record, so that a crash cannot lose it. Until the patch is sent, the draft
 * stays the status from before: if this write goes wrong, the record may hold a memo that is not true.
 */
export function beforePatch(trigger: Trigger, now: number): Plan & { action: Save } {
  const { context, status, request, write } = trigger;
  const shared = { target: nameOf(write.target), cause: causeOf(request), at: timestamp(now) };
  const ahead = {
    ...start(status, { ...request, memo: write.memo ?? request.memo, waitingSince: timestamp(now) }, now),
    lastTriggerAt: write.followUp ? status.lastTriggerAt : timestamp(now),
    lastSharedTrigger: isShared(trigger) ? shared : status.lastSharedTrigger,
  };
  const message = `${causeOf(request)}. ${write.summary}.`;
  const triggered = { phase: 'Resyncing', reason: REASONS.triggered, message, stage: 'triggered' } as const;
  const memory = { ...context.memory, written: undefined };
  const { action } = save(
    { ...context, memory },
    ahead,
    status.stage === 'patch-failed' ? status : triggered,
  );
  return { memory: withDraft({ ...context, memory }, status), action };
}

/** `context` has the record that `beforePatch` led to, and `ahead` is its status. */
export function afterPatch(
  trigger: Trigger,
  context: PlanContext,
  ahead: ResyncStatus,
  result: PatchResult,
): Plan {
  const { status: before, request, write } = trigger;
  if (result.type === 'accepted') {
    const memory = { ...context.memory, written: request.token, unanswered: undefined };
    return { memory, action: { type: 'defer', next: write.followUp ? 'replan' : {} } };
  }
  // A write that was certainly not made is taken back. One that may have been is carried on.
  if (result.type === 'conflict') return read(context, before, write.target);
  const unanswered = result.type === 'unanswered';
  const status = unanswered ? { ...ahead, lastTriggerAt: before.lastTriggerAt } : before;
  const memory = unanswered ? { ...context.memory, unanswered: request.token } : context.memory;
  const refused = unanswered
    ? context.now - Date.parse(ahead.request?.startedAt ?? '') > LONGEST_RETRYING
    : !result.passing;
  const plan = save({ ...context, memory }, status, {
    phase: refused ? 'Failed' : 'Resyncing',
    reason: refused ? REASONS.refused : REASONS.retrying,
    message: `Cannot patch ${nameOf(write.target)}, and will try again: ${result.error}`,
    stage: 'patch-failed',
  });
  return refused
    ? { ...plan, action: { ...plan.action, reports: [{ type: 'refused' }, ...plan.action.reports] } }
    : plan;
}
