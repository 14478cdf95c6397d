import type { Adapter, Explanation, Kind, OwnerKind, Request, Resource, Source, View } from '../adapter.ts';
import type { Settings } from '../api/annotations.ts';
import { type ObjectId, resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { ResyncStatus, StoredRecord, StoredRequest } from '../api/resync.ts';
import { compareVersions } from '../kube/resource-version.ts';
import type { Participant } from '../rollout/member.ts';
import type { Action, Basis, OwnerMemory, Plan, Report, Standing } from './action.ts';
import { callAdapter, checkStep, explainFailure } from './adapter-calls.ts';
import { compare, type Comparison, type Observed } from './changes.ts';
import { coalesce } from './coalesce.ts';
import { deadlineOf, deliver, type Delivery, finish } from './delivery.ts';
import { decide, dueBy, type Gate, type Timing, timingOf } from './gates.ts';
import { withOutcome } from './history.ts';
import { inheritedBy, type TrackingView } from './namespace.ts';
import { followTurns, orderOf, orderOfPeer, type Others, takeApproval, withNewTurns } from './ordering.ts';
import { participantOf } from './participant.ts';
import { peerOf } from './peer.ts';
import type { Policy } from './policy.ts';
import { mayStillBeGone } from './reference.ts';
import { BASELINED, read, save, VERIFIED, wait, withDraft, withRequest } from './status.ts';
import type { Subject } from './subject.ts';
import type { Tracking } from './tracking.ts';
import {
  type Checked,
  standingIfStale,
  verifyAtRest,
  verifyHeld,
  type Verifying,
  withRepair,
} from './verification.ts';

const UNREADABLE_RETRY = 10_000;

export interface PlanInput {
  subject: Subject;
  id: ObjectId;
  type: { adapter: Adapter; kind: OwnerKind };
  record: StoredRecord | undefined;
  memory: OwnerMemory;
  view: TrackingView;
  /** Of a tracked owner: what its sources hold, or why their cluster cannot be asked. */
  sources?: Observed | { outage: Standing };
  /** The objects that were read from the server in this reconcile, since it last saw new content. */
  live: ReadonlySet<string>;
  /** Whether the owner's resourceVersions compare with those of its sources. Undefined until probed. */
  ordered: boolean | undefined;
  aheadOfWatch: boolean;
  isWatched: (kind: Kind) => boolean;
  /** Of another owner, if it is tracked. */
  statusOf: (owner: Resource) => ResyncStatus | undefined;
  /** The same, and the owner is looked at again when that record is written. */
  awaitedStatusOf: (owner: Resource) => ResyncStatus | undefined;
  rollouts: Others['rollouts'];
  /** When the scheduler would let another owner be triggered, given its shortest interval. */
  opensAt: (owner: Resource, interval: number) => number;
  isMissing: (source: Source) => boolean;
  /** The answer to an earlier plan's `verify`. */
  checked?: Checked;
  policy: Policy;
  now: number;
  newToken: () => string;
}

/** Decides the next thing to do about one owner. It reads nothing but its input, and changes none of it. */
export function plan(input: PlanInput): Plan {
  const { subject, record, memory, sources, now } = input;
  if (subject.type === 'foreign' || subject.type === 'unwatched')
    return { memory, action: { type: 'forget' } };
  if (subject.type === 'gone' || subject.type === 'untracked') return release(input);
  const { owner, status } = subject;
  const basis = { owner, record, memory, now };
  if (subject.type === 'stuck') return save(basis, status, subject.why);
  if (!sources) throw new TypeError('a tracked owner was planned without its sources');
  if ('outage' in sources) return save(basis, status, sources.outage);

  const timing = timingOf(input.policy, subject.tracking.settings, subject.tracking.heldBy);
  const self = participantOf(owner, input.type.kind, subject);
  // Busy literals begin with their own keys: Node 20 makes a hidden class for each key added after a leading spread.
  const comparison = compare(status, sources.observations, {
    now,
    trigger: record?.trigger,
    newToken: input.newToken,
    ...timing,
  });
  // New content voids the live reads made before it.
  const current = comparison.moved ? { ...input, live: new Set<string>() } : input;
  const planned = planOrFail(
    current,
    { position: self, ...basis },
    {
      self,
      timing,
      tracking: subject.tracking,
      ...sources,
      ...comparison,
      status: withNewTurns(comparison, status, self, { now, debounce: timing.debounce }),
    },
  );
  const action = sources.unreadable ? noLaterThan(planned.action, now + UNREADABLE_RETRY) : planned.action;
  const rekeyed = sources.observations.some(({ reading }) => reading?.rekeyed);
  const reports: Report[] = rekeyed ? [{ type: 'rekeyed', changed: comparison.moved }] : [];
  return {
    sawNewContent: comparison.moved,
    ...planned,
    action,
    reports: [...reports, ...(planned.reports ?? [])],
  };
}

/** Deletes the record, but only on the server's word: a cache can lag, and the record holds the baseline. */
function release({ id, record, memory, live, isWatched }: PlanInput): Plan {
  if (!record || !isWatched(id.type)) return { memory, action: { type: 'forget' } };
  if (live.has(resourceKey(id))) return { memory, action: { type: 'delete-record', record } };
  return { memory, action: { type: 'read', kind: id.type, namespace: id.namespace, name: id.name } };
}

type Changes = Comparison & Observed & { timing: Timing; tracking: Tracking; self: Participant | undefined };

function othersOf({ type: { kind }, view, awaitedStatusOf, rollouts, now }: PlanInput): Others {
  return { kind, view, statusOf: awaitedStatusOf, rollouts, now };
}

function planOrFail(input: PlanInput, basis: Basis, changes: Changes): Plan {
  try {
    return planChanges(input, basis, changes);
  } catch (error) {
    const failure = explainFailure(input.type.adapter.name, basis.owner, error);
    const { request } = changes.status;
    const failed = save(basis, changes.status, failure);
    if (!request || !failure.stack || basis.memory.renoted === request.token) return failed;
    // Anyone who can edit the record can give it a memo that the adapter trips over. It gets one fresh start.
    const status = withRequest(changes.status, { memo: undefined, unnoted: true, forced: true });
    const memory = { ...basis.memory, renoted: request.token };
    const again = planOrFail(input, { ...basis, memory }, { ...changes, status });
    return again.action.type === 'save' && again.action.status.stage === 'unobserved' ? failed : again;
  }
}

function planChanges(input: PlanInput, calm: Basis, changes: Changes): Plan {
  const { owner } = calm;
  const { kind } = input.type;
  const ownerIsLive = input.live.has(resourceKey(owner));
  let { status } = changes;

  const needsLiveNote = status.request && callAdapter(() => kind.needsLiveNote?.(owner));
  if (status.request?.unnoted) {
    if (needsLiveNote && !ownerIsLive) return read(calm, status, owner);
    status = withRequest(status, note(kind, owner, status.request, input.view));
  }
  const baselining = !input.record || changes.observations.some(({ stored, reading }) => reading && !stored);
  // What was verified did not include a source that is new to the record.
  if (baselining) status = { ...status, verification: undefined };
  const basis = { urgent: Boolean(needsLiveNote || status.request?.forced || baselining), ...calm };

  const { now, policy, record } = input;
  const { self, timing } = changes;
  const turns = followTurns(status, self, {
    now,
    debounce: timing.debounce,
    patience: policy.confirmTimeout,
  });
  const approval = takeApproval(record?.approval, turns.status, self, othersOf(input));
  const planned = coalesce(basis, planRequest(input, basis, { ...changes, status: approval.status }));
  return {
    ...planned,
    action: noLaterThan(planned.action, turns.wakeAt),
    reports: [...turns.reports, ...approval.reports, ...(planned.reports ?? [])],
  };
}

function planRequest(input: PlanInput, basis: Basis, changes: Changes): Plan {
  const { owner } = basis;
  const { status } = changes;
  const ownerIsLive = input.live.has(resourceKey(owner));
  const { unreadable, observations } = changes;
  if (unreadable && status.request && !status.request.startedAt && observations.some(mayStillBeGone))
    return save(basis, status, blockedBy(unreadable));
  const decision = decide(changes, changes.timing, input.now);
  if (decision.type === 'rest') return rest(input, basis, changes);
  if (decision.type === 'deliver') {
    return decision.gate
      ? askAdapter(input, basis, { ...decision, status }, changes.tracking.settings)
      : planInOrder(input, basis, changes, decision.request);
  }
  if (decision.gate.holds) return hold(input, basis, changes, decision.gate);
  // The owner may have dropped the reference just before the source went, and its watch may lag.
  const doubtful =
    decision.gate.stage === 'source-missing' && status.stage !== 'source-missing' && !ownerIsLive;
  return doubtful ? read(basis, status, owner) : wait(basis, status, decision.gate);
}

function planInOrder(input: PlanInput, calm: Basis, changes: Changes, request: StoredRequest): Plan {
  const { status, gate, waiting, warnings } = orderOf(
    calm.owner,
    { request, ...changes },
    changes.self,
    othersOf(input),
  );
  const isNews = warnings.length > 0 && calm.memory.dependenciesWarned !== request.token;
  const basis = isNews ? { ...calm, memory: { ...calm.memory, dependenciesWarned: request.token } } : calm;
  const planned =
    gate && !request.startedAt
      ? holdAtGate(input, basis, { ...changes, status }, request, gate)
      : askAdapter(input, basis, { status, request, gate }, changes.tracking.settings);
  const reports: Report[] = isNews
    ? [{ type: 'warning', reason: REASONS.dependencyIgnored, messages: warnings }]
    : [];
  return { waiting, ...planned, reports };
}

/** The record says that a gate stops only our own trigger, and says it again once that may have mattered. */
function holdAtGate(
  input: PlanInput,
  basis: Basis,
  changes: Changes,
  request: StoredRequest,
  gate: Gate,
): Plan {
  const mayBeRead =
    request.mayBeRead ?? callAdapter(() => input.type.kind.mayHaveRead?.(basis.owner, request.memo));
  const status = withRequest(changes.status, { mayBeRead: mayBeRead || undefined });
  const { caveat } = changes.tracking.description;
  const message = [
    gate.message,
    caveat,
    mayBeRead && 'It has been at work since the change, and may have read it already.',
  ];
  const shown = { ...gate, message: message.filter(Boolean).join(' ') };
  // Every owner of a large rollout waits for its wave, and looking at all their releases would cost as much again.
  const isRoutine = gate.reason === REASONS.awaitingWave || gate.reason === REASONS.awaitingDependency;
  return isRoutine && !mayBeRead
    ? wait(basis, status, shown)
    : hold(input, basis, { ...changes, status }, shown);
}

/** Shows the adapter the owner as it is just after new content was seen. */
function note(
  kind: OwnerKind,
  owner: Resource,
  { memo, forced }: StoredRequest,
  view: View,
): Partial<StoredRequest> {
  const wasRead = memo !== undefined && callAdapter(() => kind.mayHaveRead?.(owner, memo));
  return {
    memo: callAdapter(() => kind.note(owner, memo, view)),
    forced: forced || wasRead || undefined,
    unnoted: undefined,
  };
}

function blockedBy(unreadable: Explanation): Standing {
  return { ...unreadable, phase: 'Blocked', stage: 'source-unreadable' };
}

function verifying({ policy, checked, now }: PlanInput, { tracking }: Changes): Verifying {
  return { verify: policy.verify, tracking, checked, now };
}

/** We hold back only our own trigger, so the tool may deliver the change all the same. */
function hold(input: PlanInput, basis: Basis, changes: Changes, gate: Gate): Plan {
  const { status, due, done } = verifyHeld(changes.status, verifying(input, changes));
  const { request } = status;
  return done && request
    ? finish(basis, { status, request }, done)
    : { ...wait(basis, status, gate), verify: due };
}

function rest(input: PlanInput, basis: Basis, changes: Changes): Plan {
  const history = withOutcome(changes.status.history, REASONS.undone, input.now);
  const calm = { ...changes.status, request: undefined, history };
  if (changes.unreadable) return save(basis, calm, blockedBy(changes.unreadable));
  const { status, due } = verifyAtRest(calm, verifying(input, changes));
  const repairing = withRepair(status, verifying(input, changes), input.newToken);
  if (repairing) return { memory: withDraft(basis, repairing), action: { type: 'defer', next: 'replan' } };
  const stale = standingIfStale(status);
  return { ...(stale ? save(basis, status, stale) : saveCurrent(basis, status, changes)), verify: due };
}

function saveCurrent(basis: Basis, status: ResyncStatus, { tracking }: Changes): Plan {
  const { reason, message } =
    status.lastResync ?? (status.verification?.verdict === 'Current' ? VERIFIED : BASELINED);
  // Its last reference was a discovered one, and has just been dropped.
  const next = tracking.untracked && status.references.length === 0 && !status.remembered ? 'replan' : {};
  const untroubled = { ...basis, memory: { ...basis.memory, trouble: undefined } };
  return save(untroubled, status, { phase: 'Current', reason, message }, next);
}

function askAdapter(
  input: PlanInput,
  basis: Basis,
  due: Pick<Delivery, 'status' | 'request' | 'gate'>,
  settings: Settings,
): Plan {
  const { policy, ordered, aheadOfWatch, live, now } = input;
  const { status, request } = due;
  if (ordered === undefined) return { memory: withDraft(basis, status), action: { type: 'probe-order' } };
  const shown: Request = {
    now,
    dueBy: dueBy(request, timingOf(policy, settings), now),
    peer: (other, annotations, deploysTo) => {
      const theirs = input.statusOf(other);
      return peerOf(theirs, annotations, input.type.adapter.annotations, policy, now, {
        ...orderOfPeer(other, theirs, othersOf(input)),
        held: inheritedBy(other, deploysTo, input.view)?.hold,
        opensAt: (interval) => input.opensAt(other, interval),
      });
    },
    isMissing: input.isMissing,
    token: request.token,
    memo: request.memo,
    started: request.startedAt !== undefined,
    written: basis.memory.written === request.token,
    overdue: now >= deadlineOf(request, policy.confirmTimeout),
    manual: request.manual ?? false,
    causes: request.causes,
    created: request.created ?? false,
    settings: settings.adapter,
    isLive: (resource) => live.has(resourceKey(resource)),
    followsChange: (version) =>
      Boolean(ordered && request.sourceVersion && compareVersions(version, request.sourceVersion) > 0),
  };
  const step = callAdapter(() =>
    checkStep(input.type.kind.step(basis.owner, shown, input.view), live, input.isWatched),
  );
  const interval = Math.max(policy.minInterval, settings.minInterval ?? 0);
  return deliver(basis, { policy, interval, aheadOfWatch, ...due }, step);
}

function noLaterThan(action: Action, time: number): Action {
  if (!('next' in action) || action.next === 'replan' || time === Infinity) return action;
  return { ...action, next: { requeueAt: Math.min(action.next.requeueAt ?? Infinity, time) } };
}
