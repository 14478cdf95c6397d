// Keeps up to date what a record holds of its owner's part in rollouts.
import { readApproval } from '../api/approval.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { type ResyncStatus, timestamp } from '../api/resync.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import {
  alignEntries,
  entriesOf,
  hasFailed,
  mapEntries,
  openEntries,
  soakEntries,
} from '../rollout/entries.ts';
import type { Participant } from '../rollout/member.ts';
import type { Gate, Report } from './action.ts';
import type { Comparison } from './changes/compare.ts';
import { withApproval } from './changes/history-entries.ts';
import { firstClosedOrderGate } from './gates/gates.ts';
import { placeInRollouts } from './gates/order.ts';
import type { Changes, PlanInput } from './input.ts';
import { withRequest } from './status.ts';

/** Opens an entry for each source that has just changed. `before` is the status that was compared. */
export function withNewEntries(
  { status, changed }: Comparison,
  before: ResyncStatus,
  self: Participant | undefined,
  time: { now: number; debounce: number },
): ResyncStatus {
  if (self) return openEntries(status, changed, before.references, { ...self, ...time });
  return status.rollout ? { ...status, rollout: undefined } : status;
}

/** Brings the entries up to date with the request and with the owner's health. */
function followEntries(
  status: ResyncStatus,
  self: Participant | undefined,
  time: { now: number; debounce: number; patience: number },
): { status: ResyncStatus; wakeAt: number; reports: Report[] } {
  if (!self) return { status, wakeAt: Infinity, reports: [] };
  const aligned = alignEntries(status, status.references.filter(isUndelivered).map(sourceKey), {
    ...self,
    ...time,
  });
  // Our own trigger for another source makes it unready for a while.
  const health = status.request?.startedAt ? 'progressing' : self.health;
  const soaked = soakEntries(aligned, { ...self, health }, time.now, time.patience);
  const failures = (each: ResyncStatus) => entriesOf(each).filter(hasFailed).length;
  const messages = [
    `It has not stayed healthy after its resync, so the rollout of policy ${self.placement.policy.name} goes no further.`,
  ];
  const reports: Report[] =
    failures(soaked.status) > failures(aligned)
      ? [{ type: 'warning', reason: REASONS.unhealthy, messages }]
      : [];
  return { ...soaked, reports };
}

/** Acts on a value of the approve annotation, once. */
function takeApproval(input: PlanInput, changes: Changes): { status: ResyncStatus; reports: Report[] } {
  const { record, others, now } = input;
  const { status, participant } = changes;
  const value = record?.approval;
  if (value === undefined || value === status.handledApproval) return { status, reports: [] };
  const handled = { ...status, handledApproval: value };
  const { request } = status;
  if (!request) return { status: handled, reports: [] };
  const given = readApproval(value, status);
  if (!given) {
    const messages = [
      'An approval was for other content than it now has, and does not count. Approve it again.',
    ];
    return { status: handled, reports: [{ type: 'warning', reason: REASONS.approvalOutdated, messages }] };
  }
  // Approving a change at its start must not give up the waits that protect it later.
  const order = { ...placeInRollouts(participant, status, others.rollouts), dependencies: { warnings: [] } };
  const met = firstClosedOrderGate({ ...order, isPlaced: true, status, request, now })?.pass;
  const passes = [
    ...(request.approval?.passes ?? []),
    ...(given.now ? ['window', 'skew', 'canary'] : []),
    ...(met ? [met] : []),
  ];
  const approval = { at: timestamp(now), passes: [...new Set(passes)] };
  return {
    status: { ...withRequest(handled, { approval }), history: withApproval(status.history, now) },
    reports: [{ type: 'approved', request }],
  };
}

export function updateRollout(
  input: PlanInput,
  changes: Changes,
): { status: ResyncStatus; wakeAt: number; reports: Report[] } {
  const time = { now: input.now, debounce: changes.timing.debounce, patience: input.settings.confirmTimeout };
  const { status, wakeAt, reports } = followEntries(changes.status, changes.participant, time);
  const approved = takeApproval(input, { ...changes, status });
  return { status: approved.status, wakeAt, reports: [...reports, ...approved.reports] };
}

export function withHalt(status: ResyncStatus, { source, by }: NonNullable<Gate['halt']>): ResyncStatus {
  return mapEntries(status, (entry) => (entry.source === source ? { ...entry, haltedBy: by } : entry));
}
