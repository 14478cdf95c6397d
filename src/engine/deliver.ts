import {
  describeCommand,
  type Explanation,
  type Progress,
  type Request,
  type Step,
  type Wait,
} from '../adapter.ts';
import { type ResyncStatus, type StoredRequest, timestamp } from '../api/resync.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { AdapterError, callAdapter } from '../plan/adapter-calls.ts';
import { start } from '../plan/changes.ts';
import { causeOf, type Gate } from '../plan/gates.ts';
import { jsonEqual } from '../runtime/equal.ts';
import type { Next } from './context.ts';
import type { Round } from './round.ts';
import { TRIGGERED, write } from './write.ts';

const WATCH_POLL = 100;

/** Asks the adapter for the next step of a request, and carries it out. */
export async function deliver(round: Round, request: StoredRequest, gate: Gate | undefined): Promise<Next> {
  const { ledger, type, owner, view } = round;
  const shown = await requestFor(round, request);
  const step = callAdapter<Step | undefined>(() => type.kind.step(owner, shown, view));
  const acting = step?.action === 'read' || step?.action === 'write';
  if (acting && mayShowOnWatch(round, request)) {
    return ledger.settle(ledger.status.phase, ledger.status, round.context.clock.now() + WATCH_POLL);
  }
  switch (step?.action) {
    case 'read':
      if (round.isLive({ ...step, type: step.kind }))
        throw new AdapterError('it asked for the same live read twice');
      return round.readLive(step.kind, step.namespace, step.name);
    case 'write':
      if (gate) return ledger.wait(gate);
      if (!round.context.policy.dryRun) return write(round, request, step);
      round.reporter.wouldTrigger(request, step.target, step.summary);
      return finish(round, request, { reason: 'DryRun', message: 'Nothing was written.' });
    case 'wait':
      return wait(round, request, step);
    case 'progress':
      return progress(round, request, step);
    case 'blocked':
      ledger.updateRequest({ waitingSince: undefined });
      return ledger.settle('Blocked', step);
    case 'failed':
      return ledger.settle('Failed', step);
    case 'done':
      return finish(round, request, step);
    default:
      throw new AdapterError('"step" returned no known action');
  }
}

/** A tool may have acted on an unanswered write and removed it. A read does not show that; the watch will. */
function mayShowOnWatch({ memory, type, owner }: Round, { token }: StoredRequest): boolean {
  return memory.unanswered === token && type.informer.isAheadOfWatch(owner.namespace, owner.name);
}

async function requestFor(round: Round, request: StoredRequest): Promise<Request> {
  const { type, tracking, ownerCluster, context } = round;
  const { api } = type.informer;
  const oneCluster = !ownerCluster.remote && !tracking.description.cluster;
  const ordered = type.kind.ordered && api && oneCluster && (await context.order.isShared(api));
  const { sourceVersion } = request;
  return {
    now: context.clock.now(),
    token: request.token,
    memo: request.memo,
    started: request.startedAt !== undefined,
    written: round.memory.written === request.token,
    overdue: round.context.clock.now() >= deadlineOf(round, request),
    manual: request.manual ?? false,
    causes: request.causes,
    created: request.created ?? false,
    settings: tracking.settings.adapter,
    isLive: (resource) => round.isLive(resource),
    followsChange: (version) =>
      Boolean(ordered && sourceVersion && compareVersions(version, sourceVersion) > 0),
  };
}

function deadlineOf({ context: { policy } }: Round, request: StoredRequest | undefined): number {
  return request?.waitingSince && policy.confirmTimeout > 0
    ? Date.parse(request.waitingSince) + policy.confirmTimeout
    : Infinity;
}

function wait(round: Round, request: StoredRequest, step: Wait): Promise<Next> {
  const { ledger } = round;
  if (step.indefinite) ledger.updateRequest({ waitingSince: undefined });
  return awaitTool(round, request, step, !step.indefinite);
}

async function progress(round: Round, request: StoredRequest, step: Progress): Promise<Next> {
  const { ledger, reporter } = round;
  const remembering = step.memo !== undefined && !jsonEqual(step.memo, request.memo);
  if (!request.startedAt)
    ledger.update(start(ledger.status, { ...request, waitingSince: undefined }, round.context.clock.now()));
  if (remembering) ledger.updateRequest({ memo: step.memo });
  // A tool that retries passes through "running" again and again; its verdict stands until it has another.
  if (request.startedAt && !step.reason && !remembering && isVerdict(ledger.status)) {
    return ledger.settle('Failed', ledger.status);
  }
  const standing = ledger.status.reason === TRIGGERED ? ledger.status.message : undefined;
  const explanation = {
    reason: step.reason ?? TRIGGERED,
    message: step.message ?? standing ?? `${causeOf(request)}. Waiting for the outcome.`,
  };
  const next = await awaitTool(round, ledger.status.request ?? request, explanation, true);
  if (next !== 'again' && !request.startedAt) reporter.covered(request);
  return remembering ? 'again' : next;
}

function isVerdict({ phase, reason }: ResyncStatus): boolean {
  return phase === 'Failed' && !['Refused', 'AdapterError', 'ConfirmTimeout'].includes(reason);
}

async function awaitTool(
  round: Round,
  request: StoredRequest,
  why: Explanation,
  timed: boolean,
): Promise<Next> {
  const { ledger, owner } = round;
  const now = round.context.clock.now();
  if (timed && !request.waitingSince) ledger.updateRequest({ waitingSince: timestamp(now) });
  const deadline = deadlineOf(round, ledger.status.request);
  if (now >= deadline) {
    const message = `No outcome within --confirm-timeout; a late one still counts. ${why.message} See: ${describeCommand(owner)}`;
    return ledger.settle('Failed', { reason: 'ConfirmTimeout', message });
  }
  const wakeAt = Number.isFinite(deadline) ? deadline : undefined;
  if (request.startedAt) return ledger.settle('Resyncing', why, wakeAt);
  return (await ledger.wait({ reason: why.reason, message: why.message, phase: 'Pending' })) ?? wakeAt;
}

async function finish(round: Round, request: StoredRequest, { reason, message }: Explanation): Promise<Next> {
  const { ledger, memory, reporter } = round;
  const now = round.context.clock.now();
  const lastResync = { reason, message, at: timestamp(now) };
  ledger.update({ ...start(ledger.status, request, now), request: undefined, lastResync });
  if (await ledger.show('Current', lastResync)) {
    if (!round.context.policy.dryRun) reporter.finished(request, ledger.status, memory.trouble !== undefined);
    memory.trouble = undefined;
    memory.written = undefined;
    memory.unanswered = undefined;
  }
  return 'again';
}
