import { type Explanation, type KubeObject, nameOf, type Write } from '../adapter.ts';
import { parseOwnerKey, resourceKey } from '../api/keys.ts';
import { type ResyncStatus, type StoredRequest, timestamp } from '../api/resync.ts';
import { ApiError, hasCode, isStale } from '../kube/errors.ts';
import { pathOf } from '../kube/resources.ts';
import { callAdapter } from '../plan/adapter-calls.ts';
import { start } from '../plan/changes.ts';
import { causeOf } from '../plan/gates.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Next } from './context.ts';
import type { Round } from './round.ts';

export const TRIGGERED = 'Triggered';
const GATHERING_POLL = 25;
/** A server that fails for this long is no longer a hiccup. */
const LONGEST_RETRYING = 30_000;

/** Writes a step's patch in its turn, with the request in the record first. */
export function write(round: Round, request: StoredRequest, step: Write): Promise<Next> {
  const { target } = step;
  const informer = callAdapter(() => round.ownerCluster.objects.informerOf(target.type));
  return round.context.locks.exclusively(resourceKey(target), async () => {
    // Another owner may have written the same trigger while this one waited for the lock.
    if (informer.get(target.namespace, target.name)?.resourceVersion !== target.resourceVersion)
      return 'again';
    const waiting = step.followUp ? undefined : awaitTurn(round, request, step);
    return waiting ?? writeNow(round, request, step);
  });
}

/** Undefined when the trigger may go now. */
function awaitTurn(round: Round, request: StoredRequest, step: Write): Promise<Next> | undefined {
  const { context, key, ledger, tracking } = round;
  const target = resourceKey(step.target);
  const now = round.context.clock.now();
  const pending = (reason: string, waitingFor: string, until?: number) =>
    step.retrying
      ? ledger.settle('Failed', step.retrying, until)
      : ledger.wait({
          phase: 'Pending',
          reason,
          message: `${causeOf(request)}. Waiting for ${waitingFor}.`,
          until,
        });

  if (target !== key && context.gathering.shouldWait(target, (other) => mayShare(round, other), now)) {
    return pending('Debouncing', 'further changes', now + GATHERING_POLL);
  }
  const { lastTriggerAt } = ledger.status;
  if (lastTriggerAt) context.pace.remember(target, Date.parse(lastTriggerAt), now);
  const interval = Math.max(context.policy.minInterval, tracking.settings.minInterval ?? 0);
  const opensAt = context.pace.ask(target, interval, Boolean(step.retrying), now);
  if (now < opensAt) return pending('MinInterval', 'the interval since the last trigger to pass', opensAt);
  if (context.rate.take(key, context.laneOf(key), () => context.wake(key, 'urgent'))) return undefined;
  return pending('RateLimited', 'its turn under --rate');
}

/** An owner that has not been looked at yet could share the target if it is of the same kind. */
function mayShare({ context, key, memory, owner }: Round, other: string): boolean {
  const known = context.memories.get(other);
  if (other === key || !memory.target) return false;
  return known ? known.target === memory.target : parseOwnerKey(other).kind === owner.type.kind;
}

async function writeNow(round: Round, request: StoredRequest, step: Write): Promise<Next> {
  const { context, ledger, memory, reporter } = round;
  const { target, summary, followUp = false } = step;
  const before = ledger.status;
  const now = round.context.clock.now();
  const ahead = { ...request, memo: step.memo ?? request.memo, waitingSince: timestamp(now) };
  ledger.update({
    ...start(before, ahead, now),
    lastTriggerAt: followUp ? before.lastTriggerAt : timestamp(now),
  });
  const triggered: Explanation = { reason: TRIGGERED, message: `${causeOf(request)}. ${summary}.` };
  const failing = ['Refused', 'Retrying'].includes(before.reason);
  try {
    if (!(await (failing ? ledger.show(before.phase, before) : ledger.show('Resyncing', triggered))))
      return 'again';
  } catch (error) {
    // The record may hold the new memo all the same, and its write has not been made.
    memory.written = undefined;
    ledger.update(before);
    throw error;
  }

  // Also if the patch is rejected: the record keeps the new memo until the taking back is saved.
  memory.written = undefined;
  if (!followUp) context.rate.spend(round.key);
  try {
    await patch(round, step);
  } catch (error) {
    return recover(round, step, before, error);
  }
  memory.written = request.token;
  memory.unanswered = undefined;
  reporter.triggered(request, target, summary, followUp);
  if (followUp) return 'again';
  if (context.pace.triggered(resourceKey(target), Boolean(step.retrying), now)) {
    const message = `${causeOf(request)} again. The interval between triggers now doubles, up to 5 minutes, until its sources settle.`;
    reporter.warn('Flapping', [message]);
  }
  // Its outcome can wait for the triggers of others.
  context.wake(round.key, 'routine');
  return undefined;
}

async function patch({ ownerCluster }: Round, { target, patch, subresource }: Write): Promise<void> {
  const informer = ownerCluster.objects.informerOf(target.type);
  if (!informer.api) throw new Error(`${target.type.kind} is no longer served`);
  const current = informer.get(target.namespace, target.name);
  const path = pathOf(informer.api, target.namespace, target.name) + (subresource ? `/${subresource}` : '');
  // A Lease does not stop a leader that was frozen; this precondition does.
  const metadata = { ...(patch.metadata as object | undefined), resourceVersion: target.resourceVersion };
  informer.learn(await ownerCluster.client.patch<KubeObject>(path, 'merge', { ...patch, metadata }), current);
}

/** A write that was certainly not made is taken back. One that may have been is carried on. */
async function recover(round: Round, { target }: Write, before: ResyncStatus, error: unknown): Promise<Next> {
  const { ledger, reporter } = round;
  const rejected = error instanceof ApiError && error.rejected;
  if (!rejected) round.memory.unanswered = ledger.status.request?.token;
  const startedAt = Date.parse(ledger.status.request?.startedAt ?? '');
  ledger.update(rejected ? before : { ...ledger.status, lastTriggerAt: before.lastTriggerAt });
  if (isStale(error)) return round.readLive(target.type, target.namespace, target.name);

  const message = `Cannot patch ${nameOf(target)}, and will try again: ${messageOf(error)}`;
  const refused = rejected
    ? !hasCode(error, 401, 429)
    : round.context.clock.now() - startedAt > LONGEST_RETRYING;
  if (refused) reporter.refused();
  await (refused
    ? ledger.show('Failed', { reason: 'Refused', message })
    : ledger.show('Resyncing', { reason: 'Retrying', message }));
  throw error;
}
