import { resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { StoredRequest } from '../api/resync.ts';
import { Stopwatch } from '../rollout/stopwatch.ts';
import type { Action, OwnerMemory, Plan, PlanContext, Report } from './action.ts';
import { callAdapter, explainFailure } from './adapter-calls.ts';
import { compare } from './changes/compare.ts';
import { mayStillBeGone } from './changes/reference.ts';
import { checkpoint } from './changes/request.ts';
import { coalesce } from './coalesce.ts';
import { askAdapter } from './delivery/ask-adapter.ts';
import { firstClosedGate } from './gates/gates.ts';
import { dependenciesOf, type Place } from './gates/order.ts';
import { missingGate, timingOf } from './gates/timing.ts';
import { waitAtGate } from './gates/wait.ts';
import type { Changes, PlanInput } from './input.ts';
import { participantOf } from './participant.ts';
import { blockedByUnreadable, rest } from './rest.ts';
import { estateBelow, updateRollout, withNewEntries } from './rollout-state.ts';
import { classifyChanges, classifyOwner, type OwnerState } from './state.ts';
import { read, save, withDraft, withRequest } from './status.ts';

const UNREADABLE_RETRY = 10_000;

/** Decides the next thing to do about one owner. It reads nothing but its input, and changes none of it. */
export function plan(input: PlanInput): Plan {
  const { record, memory, now } = input;
  const state = classifyOwner(input.subject, input.sources);
  switch (state.type) {
    case 'foreign':
      return { memory, action: { type: 'forget' } };
    case 'untracked':
      return deleteRecord(input);
    case 'unobservable':
      return save({ owner: state.owner, record, memory, now }, state.status, state.why);
    case 'observed':
      return planObserved(input, state);
  }
}

/** A record is deleted only on the server's word: a cache can lag, and the record holds the baseline. */
function deleteRecord({ id, record, memory, cluster }: PlanInput): Plan {
  if (!record || !cluster.isWatched(id.type)) return { memory, action: { type: 'forget' } };
  if (cluster.live.has(resourceKey(id))) return { memory, action: { type: 'delete-record', record } };
  return { memory, action: { type: 'read', kind: id.type, namespace: id.namespace, name: id.name } };
}

/** Compares the record with the sources, and plans for what has changed. */
function planObserved(input: PlanInput, state: OwnerState & { type: 'observed' }): Plan {
  const { record, memory, now, newToken } = input;
  const { owner, tracking, sources } = state;
  const timing = timingOf(input.settings, tracking.settings, tracking.heldBy);
  const placed = participantOf(owner, input.type.kind, state);
  const participant = placed && { ...placed, ...input.others.matching };
  const comparison = compare(state.status, sources.observations, {
    ...timing,
    now,
    newToken,
    idle: tracking.description.idle,
    trigger: record?.trigger,
  });
  const status = withNewEntries(comparison, state.status, participant, { now, debounce: timing.debounce });
  const stopwatch = new Stopwatch(memory.timers, input);
  const changes = { ...sources, ...comparison, status, tracking, timing, participant, stopwatch };

  // New content voids the live reads made before it.
  const cluster = comparison.moved ? { ...input.cluster, live: new Set<string>() } : input.cluster;
  const context = { owner, record, memory, now };
  const planned = planOrFail({ ...input, cluster }, context, changes);
  const rekeyed = sources.observations.some(({ reading }) => reading?.rekeyed);
  const reports: Report[] = rekeyed ? [{ type: 'rekeyed', changed: comparison.moved }] : [];
  return {
    ...planned,
    sawNewContent: comparison.moved,
    action: sources.unreadable ? noLaterThan(planned.action, now + UNREADABLE_RETRY) : planned.action,
    reports: [...reports, ...(planned.reports ?? [])],
  };
}

/** An adapter that throws fails its own owner. */
function planOrFail(input: PlanInput, context: PlanContext, changes: Changes): Plan {
  try {
    return planChanges(input, context, changes);
  } catch (error) {
    const failure = explainFailure(input.type.adapter.name, context.owner, error);
    const { request } = changes.status;
    const failed = save(context, changes.status, failure);
    if (!request || !failure.stack || context.memory.memoDiscarded === request.token) return failed;
    // Anyone who can edit the record can give it a memo that the adapter trips over. It gets one fresh start.
    const status = withRequest(changes.status, { memo: undefined, unnoted: true, forced: true });
    const memory = { ...context.memory, memoDiscarded: request.token };
    const again = planOrFail(input, { ...context, memory }, { ...changes, status });
    return again.action.type === 'save' && again.action.status.stage === 'unobserved' ? failed : again;
  }
}

/** Records what must be remembered whatever the gates say, and then picks the action. */
function planChanges(input: PlanInput, given: PlanContext, changes: Changes): Plan {
  const { owner } = given;
  const { type, cluster, record } = input;
  let { status } = changes;

  const needsLiveOwner = status.request && callAdapter(() => type.kind.needsLiveNote?.(owner));
  if (status.request?.unnoted) {
    if (needsLiveOwner && !cluster.live.has(resourceKey(owner))) return read(given, status, owner);
    status = withRequest(status, checkpoint(type.kind, owner, status.request, cluster.view));
  }
  const baselining = !record || changes.observations.some(({ stored, reading }) => reading && !stored);
  // What was verified did not include a source that is new to the record.
  if (baselining) status = { ...status, verification: undefined };

  const rollout = updateRollout(input, owner, { ...changes, status });
  const { timers } = changes.stopwatch;
  const context = {
    ...given,
    memory: { ...given.memory, timers: timers.size > 0 || status.request ? timers : undefined },
    urgent: Boolean(needsLiveOwner || status.request?.forced || baselining || rollout.isNewlyHalted),
    beginSoak: rollout.beginSoak,
  };
  const planned: Plan = rollout.toRead
    ? { memory: withDraft(context, rollout.status), action: { type: 'read-rendered', ...rollout.toRead } }
    : coalesce(context, pickAction(input, context, { ...changes, status: rollout.status }, rollout.place));
  return {
    ...planned,
    action: noLaterThan(planned.action, rollout.wakeAt),
    reports: [...rollout.reports, ...(planned.reports ?? [])],
  };
}

function pickAction(input: PlanInput, context: PlanContext, changes: Changes, place: Place): Plan {
  const { status, unreadable, observations, missing, timing } = changes;
  const state = classifyChanges(status);
  // A source that was missing when it could last be read may still be, so its request is neither dropped nor sent.
  if (unreadable && status.request && state.type !== 'under-way' && observations.some(mayStillBeGone))
    return save(context, status, blockedByUnreadable(unreadable));

  if (state.type === 'at-rest') {
    const incomplete = missingGate({ missing, timing, now: input.now });
    return incomplete ? waitAtGate(input, context, changes, incomplete) : rest(input, context, changes);
  }
  const { request } = state;
  const dependencies = dependenciesOf(input, context.owner, status);
  const checksValues = changes.tracking.settings.checkValues ?? true;
  const gate = firstClosedGate({ ...changes, ...place, dependencies, request, checksValues, now: input.now });
  const { memory, reports } = warnOfDependencies(context.memory, request, dependencies.warnings);
  // A canary's pods must be in view before its deploy, or their restart would go unseen.
  if (!gate && state.type === 'waiting') estateBelow(input.others, changes.tracking);
  // A request that is under way is followed even while a gate forbids more writes.
  const planned =
    gate && state.type === 'waiting'
      ? waitAtGate(input, { ...context, memory }, changes, gate)
      : askAdapter(input, { ...context, memory }, changes, request, gate);
  // Whatever it waits for, it must learn of a failure while the owner that failed is still there.
  const isWaiting = state.type === 'waiting' || gate?.stage === 'gated';
  const rollouts = place.waits.map(({ rollout }) => rollout);
  return { ...planned, reports, waiting: isWaiting ? { rollouts, behind: gate?.behind } : undefined };
}

function warnOfDependencies(memory: OwnerMemory, { token }: StoredRequest, messages: string[]) {
  if (messages.length === 0 || memory.dependenciesWarned === token) return { memory, reports: [] };
  const reports: Report[] = [{ type: 'warning', reason: REASONS.dependencyIgnored, messages }];
  return { memory: { ...memory, dependenciesWarned: token }, reports };
}

function noLaterThan(action: Action, time: number): Action {
  if (!('next' in action) || action.next === 'replan' || time === Infinity) return action;
  return { ...action, next: { requeueAt: Math.min(action.next.requeueAt ?? Infinity, time) } };
}
