import { referenceId } from '../api/keys.ts';
import type { ResyncStatus } from '../api/resync.ts';
import { mapEntries } from '../rollout/entries.ts';
import { jsonEqual } from '../runtime/equal.ts';
import type { OwnerMemory, Plan, PlanContext, Result, Save } from './action.ts';
import { isWriteDue } from './status.ts';

/** A source that is written without pause costs each of its records one write in this time, or two. */
const WINDOW = 1500;
const SOON = 5000;

/** Puts off a save that only follows the sources, if another such save was made a moment ago. */
export function coalesce({ record, memory, now, urgent }: PlanContext, plan: Plan): Plan {
  const { action } = plan;
  if (action.type !== 'save' || action.next === 'replan' || action.reports.length > 0) return plan;
  const before = record?.damaged ? undefined : record?.status;
  if (!before || !isWriteDue(action) || !jsonEqual(essenceOf(action.status), essenceOf(before))) return plan;
  const { request } = action.status;
  if (urgent && request && !jsonEqual(request.memo, before.request?.memo)) return plan;

  // The write at the end of the debounce will carry the canaries that have been seen meanwhile.
  const isAboutToWrite = (action.next.requeueAt ?? Infinity) <= now + SOON;
  if (isAboutToWrite && jsonEqual(withoutCanaries(action.status), withoutCanaries(before)))
    return { ...plan, action: { type: 'defer', next: action.next } };
  return oncePerWindow({ ...plan, action }, action.next, memory, now);
}

function withoutCanaries(status: ResyncStatus): ResyncStatus {
  return mapEntries(status, (entry) => ({ ...entry, canaryWaves: undefined }));
}

function oncePerWindow(
  plan: Plan & { action: Save },
  next: Result,
  { coalesceUntil = 0 }: OwnerMemory,
  now: number,
): Plan {
  const { action } = plan;
  // A time further ahead is from before the clock was set back.
  if (now >= coalesceUntil || coalesceUntil > now + WINDOW) {
    return { ...plan, action: { ...action, memory: { ...action.memory, coalesceUntil: now + WINDOW } } };
  }
  return {
    ...plan,
    action: {
      type: 'defer',
      next: { requeueAt: Math.min(next.requeueAt ?? Infinity, coalesceUntil) },
    },
  };
}

/** What a new leader could not work out again from the sources, and what a person must see at once. */
function essenceOf(status: ResyncStatus): object {
  const {
    phase,
    reason,
    message,
    request,
    references,
    rollout,
    lastChange: _,
    history: __,
    ...rest
  } = status;
  const waiting = phase === 'Current' || (phase === 'Pending' && !request?.startedAt);
  const committed = request && (!waiting || request.forced);
  return {
    ...rest,
    approvals: request?.approvals,
    references: references.map(referenceId),
    turns: (rollout?.turns ?? [])

      .flatMap((entry) => [entry, ...(entry.displaced ?? [])])
      .map(({ source, startedAt, healthyAt, soaked, failure, haltedBy }) => [
        source,
        startedAt,
        healthyAt,
        soaked,
        failure,
        haltedBy,
      ])
      .filter(([, ...facts]) => facts.some(Boolean)),
    summary: waiting ? undefined : [phase, reason, message],
    request: committed ? { ...request, burstAt: '', changedAt: '', sourceVersion: '' } : undefined,
  };
}
