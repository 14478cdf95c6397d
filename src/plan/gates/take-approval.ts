import {
  approvalOf,
  approvedContentOf,
  failureId,
  type GivenApproval,
  readApproval,
} from '../../api/approval.ts';
import { REASONS } from '../../api/reasons.ts';
import { type ResyncStatus, timestamp } from '../../api/resync.ts';
import { type Approval, ASKED } from '../../api/rollout-entry.ts';
import type { Pass } from '../../rollout/rollout.ts';
import type { Report } from '../action.ts';
import { withApproval } from '../changes/history-entries.ts';
import type { PlanInput } from '../input.ts';
import { withRequest } from '../status.ts';
import { firstClosedOrderGate } from './gates.ts';
import type { Place } from './order.ts';
import type { OrderGateInput } from './policy.ts';

/** One approval of many sources must not fill the history. */
const MOST_NOTED = 3;

/** Acts on a value of the approve annotation, once. */
export function takeApproval(
  { record, now }: PlanInput,
  status: ResyncStatus,
  place: Place,
): { status: ResyncStatus; reports: Report[] } {
  const value = record?.approval;
  // What an approval passes depends on the other owners, so it waits until they are known.
  if (value === undefined || value === status.handledApproval || (place.underPolicy && !place.isPlaced))
    return { status, reports: [] };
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
  if (given.sources.length === 0) return { status: handled, reports: [] };

  const approvals = given.sources.map((source) => {
    const waits = place.waits.filter(({ waiter, inherited }) => inherited ?? waiter.entry.source === source);
    return approve(source, given, { ...place, waits, dependencies: {}, status, request, now });
  });
  const kept = (request.approvals ?? []).filter(({ source }) => !given.sources.includes(source));
  let { history } = status;
  for (const source of given.sources.slice(0, MOST_NOTED))
    history = withApproval(history, now, { by: given.by, source: source === ASKED ? undefined : source });
  return {
    status: { ...withRequest(handled, { approvals: [...kept, ...approvals] }), history },
    reports: [{ type: 'approved', request }],
  };
}

function approve(source: string, given: GivenApproval, input: OrderGateInput): Approval {
  const { status, waits, now } = input;
  const before = approvalOf(status, source);
  // An approver who has seen the rollout halted overrules the failures so far. Any other overrules none.
  const halts = waits.flatMap(({ rollout, waiter }) =>
    [...rollout.haltsOf(waiter)].map(({ halt }) => failureId(halt)),
  );
  const overruled = given.halted.includes(source) ? halts : [];
  // Approving a change at its start must not give up the waits that protect it later.
  const met = firstClosedOrderGate(input)?.pass;
  const passes: Pass[] = [
    ...(given.now ? (['window', 'skew', 'canary'] as const) : []),
    ...(given.noSoak ? (['soak'] as const) : []),
    ...(overruled.length > 0 ? (['canary'] as const) : []),
    ...(met ? [met] : []),
  ];
  const failures = [...new Set([...(before?.failures ?? []), ...overruled])];
  return {
    source,
    content: approvedContentOf(status, source),
    at: before?.at ?? timestamp(now),
    passes: [...new Set([...(before?.passes ?? []), ...passes])],
    failures: failures.length > 0 ? failures : undefined,
  };
}
