import {
  describeCommand,
  type Done,
  type Explanation,
  type Progress,
  type Step,
  type Write,
} from '../../adapter.ts';
import { REASONS } from '../../api/reasons.ts';
import { type ResyncStatus, type StoredRequest, timestamp } from '../../api/resync.ts';
import { endEntries } from '../../rollout/entries.ts';
import type { Stopwatch } from '../../rollout/stopwatch.ts';
import { jsonEqual } from '../../runtime/equal.ts';
import type { Gate, Plan, PlanContext, Report, StatusSummary } from '../action.ts';
import { withOutcome } from '../changes/history-entries.ts';
import { causeOf, start } from '../changes/request.ts';
import type { Settings } from '../settings.ts';
import { read, save, wait, withDraft, withRequest } from '../status.ts';

const WATCH_POLL = 100;
const LONGEST_REVISION = 128;

/** A request that its gates let through, or that has started. */
export interface Delivery {
  status: ResyncStatus;
  request: StoredRequest;
  /** It forbids writing. */
  gate?: Gate;
  settings: Pick<Settings, 'confirmTimeout' | 'dryRun'>;
  stopwatch: Stopwatch;
  /** The shortest time between two triggers. */
  interval: number;
  /** The owner is known from a read, and the watch has not got that far. */
  aheadOfWatch: boolean;
}

/** Turns the adapter's answer into a status and an action. */
export function deliver(context: PlanContext, delivery: Delivery, step: Step): Plan {
  const { status, request } = delivery;
  // A tool may have acted on an unanswered write and removed it. A read does not show that; the watch will.
  const mayShowOnWatch = context.memory.unanswered === request.token && delivery.aheadOfWatch;
  if (mayShowOnWatch && (step.action === 'read' || step.action === 'write')) {
    return save(context, status, status, { requeueAt: context.now + WATCH_POLL });
  }
  switch (step.action) {
    case 'read':
      return read(context, status, { ...step, type: step.kind });
    case 'write':
      return write(context, delivery, step);
    case 'wait':
      return awaitTool(
        context,
        delivery,
        step.indefinite ? untimed(status) : timed(status, context.now),
        explanationOf(step),
        step.until,
      );
    case 'progress':
      return progress(context, delivery, step);
    case 'blocked':
      return save(context, untimed(status), { ...explanationOf(step), phase: 'Blocked' });
    case 'failed':
      return save(context, status, { ...explanationOf(step), phase: 'Failed', stage: 'tool-failed' });
    case 'done':
      return finish(context, delivery, step);
  }
}

/** How much is left of `--confirm-timeout`. */
export function timeLeft(
  request: StoredRequest | undefined,
  { settings, stopwatch }: Pick<Delivery, 'settings' | 'stopwatch'>,
): number {
  return request?.waitingSince && settings.confirmTimeout > 0
    ? settings.confirmTimeout - stopwatch.since('waiting', request.waitingSince)
    : Infinity;
}

function explanationOf({ reason, message }: Explanation): Explanation {
  return { reason, message };
}

function timed(status: ResyncStatus, now: number): ResyncStatus {
  return status.request?.waitingSince ? status : withRequest(status, { waitingSince: timestamp(now) });
}

function untimed(status: ResyncStatus): ResyncStatus {
  return withRequest(status, { waitingSince: undefined });
}

function write(context: PlanContext, delivery: Delivery, step: Write): Plan {
  const { status, request, gate, interval } = delivery;
  if (gate && !(step.followUp && gate.stage === 'gated')) return wait(context, status, gate);
  if (delivery.settings.dryRun) {
    const pretended = { reason: REASONS.dryRun, message: 'Nothing was written.' };
    return finish(context, delivery, pretended, { type: 'would-trigger', request, write: step });
  }
  return {
    memory: withDraft(context, status),
    action: { type: 'trigger', status, request, write: step, interval, context },
  };
}

function progress(context: PlanContext, delivery: Delivery, step: Progress): Plan {
  const { request } = delivery;
  const remembering = step.memo !== undefined && !jsonEqual(step.memo, request.memo);
  let status = request.startedAt ? delivery.status : untimed(start(delivery.status, request, context.now));
  if (remembering) status = withRequest(status, { memo: step.memo });
  // A tool that retries passes through "running" again and again; its verdict stands until it has another.
  if (request.startedAt && !step.reason && !remembering && status.stage === 'tool-failed') {
    return save(context, status, status);
  }
  const written = status.stage === 'triggered' ? status.message : undefined;
  const plan = awaitTool(context, delivery, timed(status, context.now), {
    reason: step.reason ?? REASONS.triggered,
    message: step.message ?? written ?? `${causeOf(request)}. Waiting for the outcome.`,
    stage: step.reason ? undefined : 'triggered',
  });
  if (plan.action.type !== 'save') return plan;
  const { reports, next } = plan.action;
  const covered: Report[] = request.startedAt ? [] : [{ type: 'covered', request }];
  return {
    ...plan,
    action: { ...plan.action, reports: [...reports, ...covered], next: remembering ? 'replan' : next },
  };
}

function awaitTool(
  context: PlanContext,
  delivery: Delivery,
  status: ResyncStatus,
  why: Omit<StatusSummary, 'phase'>,
  until = Infinity,
): Plan {
  const deadline = context.now + timeLeft(status.request, delivery);
  if (context.now >= deadline) {
    const message = `No outcome within --confirm-timeout; a late one still counts. ${why.message} See: ${describeCommand(context.owner)}`;
    return save(context, status, { phase: 'Failed', reason: REASONS.confirmTimeout, message });
  }
  const wakeAt = Math.min(deadline, until > context.now ? until : Infinity);
  const requeueAt = Number.isFinite(wakeAt) ? wakeAt : undefined;
  return status.request?.startedAt
    ? save(context, status, { ...why, phase: 'Resyncing' }, { requeueAt })
    : wait(context, status, { ...why, phase: 'Pending' }, requeueAt);
}

/** `instead` is reported in place of the end of a resync. */
export function finish(
  context: PlanContext,
  { status, request }: Pick<Delivery, 'status' | 'request'>,
  outcome: Explanation & Pick<Done, 'revision'>,
  instead?: Report,
): Plan {
  const lastResync = { ...explanationOf(outcome), at: timestamp(context.now) };
  const revision =
    typeof outcome.revision === 'string' ? outcome.revision.slice(0, LONGEST_REVISION) : undefined;
  const delivered = endEntries(start(status, request, context.now), context.now);
  const ended = {
    ...(context.beginSoak?.(delivered) ?? delivered),
    request: undefined,
    lastResync,
    history: withOutcome(status.history, outcome.reason, context.now, revision),
    // Any other is about an earlier revision, so there is another look.
    verification: status.verification?.verdict === 'Current' ? status.verification : undefined,
  };
  const { memory, action } = save(context, ended, { ...explanationOf(outcome), phase: 'Current' }, 'replan');
  const recovered = context.memory.trouble !== undefined;
  const reports = [
    ...action.reports,
    instead ?? { type: 'finished' as const, request, status: action.status, recovered },
  ];
  const forgotten = { trouble: undefined, written: undefined, unanswered: undefined };
  return { memory, action: { ...action, reports, memory: { ...action.memory, ...forgotten } } };
}
