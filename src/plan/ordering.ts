// Puts an owner in order with others: those of its policy, and those that it depends on.
import { nameOf, type Peer, type Resource } from '../adapter.ts';
import { readApproval } from '../api/approval.ts';
import { resourceKey, sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { type ResyncStatus, type StoredRequest, timestamp } from '../api/resync.ts';
import { isWaiter, membersOf, type Participant } from '../rollout/member.ts';
import { Rollout } from '../rollout/rollout.ts';
import type { Rollouts } from '../rollout/rollouts.ts';
import { alignTurns, hasFailed, mapTurns, openTurns, soakTurns, turnsOf } from '../rollout/turns.ts';
import type { Waiting } from '../rollout/wait-queues.ts';
import type { Report } from './action.ts';
import { callAdapter } from './adapter-calls.ts';
import type { Comparison } from './changes.ts';
import { awaitedDependency, type Dependencies } from './dependencies.ts';
import { causeOf, type Gate } from './gates.ts';
import { withApproval } from './history.ts';
import { policyGate, unplacedGate, type Wait } from './policy-gates.ts';
import { isUndelivered } from './reference.ts';
import { withRequest } from './status.ts';

/** What is known of the other owners. */
export interface Others extends Omit<Dependencies, 'goesLater'> {
  rollouts: Pick<Rollouts, 'get' | 'of' | 'isComplete'>;
  now: number;
}

/** Opens a turn for each source that has just changed. `before` is the status that was compared. */
export function withNewTurns(
  { status, changed }: Comparison,
  before: ResyncStatus,
  self: Participant | undefined,
  time: { now: number; debounce: number },
): ResyncStatus {
  if (self) return openTurns(status, changed, before.references, { ...self, ...time });
  return status.rollout ? { ...status, rollout: undefined } : status;
}

/** Brings the turns up to date with the request and with the owner's health. */
export function followTurns(
  status: ResyncStatus,
  self: Participant | undefined,
  time: { now: number; debounce: number; patience: number },
): { status: ResyncStatus; wakeAt: number; reports: Report[] } {
  if (!self) return { status, wakeAt: Infinity, reports: [] };
  const aligned = alignTurns(status, status.references.filter(isUndelivered).map(sourceKey), {
    ...self,
    ...time,
  });
  // Our own trigger for another source makes it unready for a while.
  const health = status.request?.startedAt ? 'progressing' : self.health;
  const soaked = soakTurns(aligned, { ...self, health }, time.now, time.patience);
  const failures = (each: ResyncStatus) => turnsOf(each).filter(hasFailed).length;
  const messages = [
    `It has not stayed healthy after its resync, so the rollout of policy ${self.placement.policy.name} goes no further.`,
  ];
  const reports: Report[] =
    failures(soaked.status) > failures(aligned)
      ? [{ type: 'warning', reason: REASONS.unhealthy, messages }]
      : [];
  return { ...soaked, reports };
}

function waitsOf(self: Participant | undefined, status: ResyncStatus, { rollouts }: Others): Wait[] {
  if (!self) return [];
  const { policy } = self.placement;
  return [...membersOf({ ...self, status })].flatMap(([source, waiter]) =>
    isWaiter(waiter)
      ? [{ rollout: rollouts.get(policy, source) ?? new Rollout(policy, source), waiter }]
      : [],
  );
}

/** Acts on a value of the approve annotation, once. */
export function takeApproval(
  value: string | undefined,
  status: ResyncStatus,
  self: Participant | undefined,
  others: Others,
): { status: ResyncStatus; reports: Report[] } {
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
  const rollout = self && { policy: self.placement.policy, waits: waitsOf(self, status, others) };
  const met = rollout && policyGate(status, request, rollout, others.now)?.pass;
  const passes = [
    ...(request.approval?.passes ?? []),
    ...(given.now ? ['window', 'skew', 'canary'] : []),
    ...(met ? [met] : []),
  ];
  const approval = { at: timestamp(others.now), passes: [...new Set(passes)] };
  return {
    status: { ...withRequest(handled, { approval }), history: withApproval(status.history, others.now) },
    reports: [{ type: 'approved', request }],
  };
}

function dependencyOf(owner: Resource, status: ResyncStatus, others: Others) {
  if (!others.kind.dependsOn || status.request?.startedAt) return { warnings: [] };
  const goesLater = (dependency: Resource) =>
    (others.rollouts.of(resourceKey(owner)) ?? []).some(({ members }) => {
      const [own, other] = [members.get(resourceKey(owner)), members.get(resourceKey(dependency))];
      return own && other && other.wave > own.wave;
    });
  return callAdapter(() => awaitedDependency(owner, status, { ...others, goesLater }));
}

export interface Order {
  status: ResyncStatus;
  gate?: Gate;
  waiting?: Waiting;
  /** Dependencies that are not waited for. */
  warnings: string[];
}

/** What holds a request back that its owner's own pace lets go. */
export function orderOf(
  owner: Resource,
  { status, request }: { status: ResyncStatus; request: StoredRequest },
  self: Participant | undefined,
  others: Others,
): Order {
  if (self && !others.rollouts.isComplete) return { status, gate: unplacedGate(request), warnings: [] };
  const waits = waitsOf(self, status, others);
  const gated = self && policyGate(status, request, { policy: self.placement.policy, waits }, others.now);
  const rollouts = waits.map(({ rollout }) => rollout);
  const { awaited, warnings } = dependencyOf(owner, status, others);
  if (awaited && (!gated || gated.behind?.obstacle.type === 'slot')) {
    const message = `${causeOf(request)}. It depends on ${nameOf(awaited)}, which has yet to confirm the same change.`;
    const gate = {
      phase: 'Pending',
      reason: REASONS.awaitingDependency,
      message,
      stage: 'gated',
      holds: true,
    } as const;
    return { status, gate, waiting: { rollouts }, warnings };
  }
  if (!gated) return { status, warnings };
  const { gate, behind, halt } = gated;
  const marked =
    halt && mapTurns(status, (turn) => (turn.source === halt.source ? { ...turn, haltedBy: halt.by } : turn));
  return { status: marked ?? status, gate, waiting: { rollouts, behind }, warnings };
}

/** Whether a trigger that reaches another owner would carry its change past a gate. */
export function orderOfPeer(
  peer: Resource,
  status: ResyncStatus | undefined,
  others: Others,
): Pick<Peer, 'governed' | 'gatedBy'> {
  const key = resourceKey(peer);
  const rollouts = others.rollouts.of(key);
  const governed = rollouts && true;
  const request = status?.request;
  if (!status || !request) return { governed };
  if (!others.rollouts.isComplete) return { governed, gatedBy: 'policy' };
  const waits = (rollouts ?? []).flatMap((rollout) => {
    const waiter = rollout.members.get(key);
    return waiter && isWaiter(waiter) ? [{ rollout, waiter }] : [];
  });
  // One write for many cannot keep count.
  const isCounted = waits.some(
    ({ rollout, waiter: { wave } }) => rollout.slots(wave) < (rollout.waves[wave]?.size ?? 0),
  );
  const policy = rollouts?.[0]?.policy;
  if (isCounted || (policy && policyGate(status, request, { policy, waits }, others.now)))
    return { governed, gatedBy: 'policy' };
  return { governed, gatedBy: dependencyOf(peer, status, others).awaited && 'dependency' };
}
