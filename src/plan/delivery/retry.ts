// A tool that waits for what it renders can fail on a failure that the change is about to correct.
import type { Resource, Step, Stop } from '../../adapter.ts';
import { resourceKey } from '../../api/keys.ts';
import { REASONS } from '../../api/reasons.ts';
import { isVerdict, type ResyncStatus } from '../../api/resync.ts';
import { recoveryBelow } from '../../rollout/chain.ts';
import type { Action } from '../action.ts';
import type { PlanInput } from '../input.ts';

const LISTING_POLL = 1000;

/** Puts a verdict off while that is so, and then gives the adapter's `retry` in its place. */
export function retryOrFail(
  { others: { estate, isEstateListed }, cluster, now }: PlanInput,
  owner: Resource,
  status: ResyncStatus,
  failed: Stop<unknown>,
): Step | (Action & { type: 'read-rendered' }) {
  // A verdict that is in the record may have halted others, and stands.
  if (!failed.retry || !estate || !status.request?.sourceVersion || isVerdict(status)) return failed;
  const reason = REASONS.awaitingRecovery;
  if (!isEstateListed) {
    const message = `It has failed (${failed.reason}). Whether it is tried again cannot be told until every kind of owner has been listed.`;
    return status.rollout || status.reason === reason
      ? { action: 'wait', reason, message, until: now + LISTING_POLL }
      : failed;
  }
  const { objects, awaited, recovered } = recoveryBelow(estate, resourceKey(owner), status);
  if (awaited) {
    const message = `It has failed (${failed.reason}) while ${awaited} was failing with earlier content. It is tried once more when that is deployed.`;
    return { action: 'wait', reason, message };
  }
  // A cache may not show yet what the failed deploy has written.
  const id = `recovery ${status.request.token}`;
  if (objects.length > 0 && !cluster.live.has(id)) return { type: 'read-rendered', id, objects };
  return recovered ? failed.retry : failed;
}
