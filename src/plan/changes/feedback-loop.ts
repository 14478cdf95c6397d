// Stops a feedback loop: a source that our own rollouts change would be rolled out for ever.
import { sourceKey } from '../../api/keys.ts';
import { REASONS } from '../../api/reasons.ts';
import { isReported } from '../../api/references.ts';
import type { ResyncStatus, StoredReference } from '../../api/resync.ts';
import type { Gate } from '../action.ts';

/** While a Secret rotates, old and new pods can overwrite each other's content a few times. */
const MOST_ROUNDS = 4;
/** How long after the end of a rollout a change may still be its effect. */
const FEEDBACK_WINDOW = 60_000;
/** A source that stays still for this long while a trigger is held back does not simply change all the time. */
const QUIET_PERIOD = 120_000;

/** The new `echoes` of a status whose references have moved. */
export function countFeedback(
  status: ResyncStatus,
  moved: StoredReference[],
  now: number,
): number | undefined {
  const { echoes, request, lastChange, lastResync, lastTriggerAt = '' } = status;
  const again = moved.find((reference) => sourceKey(reference) === lastChange?.source);
  if (!again || !lastChange) return undefined;
  const isWrittenByPods = again.transient ?? isReported(again);
  // Any other source that changes while nothing rolls has a cause of its own.
  if (request && !request.startedAt)
    return isWrittenByPods || isInFeedbackWindow(status, now) ? echoes : undefined;
  const followsOurs =
    lastTriggerAt >= lastChange.at && (request ?? (lastResync && isInFeedbackWindow(status, now)));
  return followsOurs && (isWrittenByPods || wasStillInBackOff(status)) ? (echoes ?? 0) + 1 : undefined;
}

/** Under a policy, or after a failure, a long wait and then a quick change are what a person's corrections look like. */
function wasStillInBackOff({ rollout, phase, lastChange, lastTriggerAt = '' }: ResyncStatus): boolean {
  return (
    !rollout &&
    phase !== 'Failed' &&
    Date.parse(lastTriggerAt) - Date.parse(lastChange?.at ?? '') >= QUIET_PERIOD
  );
}

function isInFeedbackWindow({ lastResync }: ResyncStatus, now: number): boolean {
  return now - Date.parse(lastResync?.at ?? '') <= FEEDBACK_WINDOW;
}

export function feedbackLoopGate({
  status: { echoes = 0, lastChange },
}: {
  status: ResyncStatus;
}): Gate | undefined {
  if (echoes < MOST_ROUNDS) return undefined;
  const message = `${lastChange?.source} changed after each of the last ${echoes} resyncs, so they are what changes it, as when each pod gets credentials of its own. No more are triggered. Stop tracking that source, or run "gitops-resync trigger" to go on.`;
  return { phase: 'Blocked', reason: REASONS.selfTriggering, message };
}
