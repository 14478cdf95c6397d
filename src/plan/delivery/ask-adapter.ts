import type { Peer, Request, Resource } from '../../adapter.ts';
import { resourceKey } from '../../api/keys.ts';
import type { ResyncStatus, StoredRequest } from '../../api/resync.ts';
import { compareVersions } from '../../kube/resource-version.ts';
import { isWaiter } from '../../rollout/member.ts';
import { isCounted, type Placement } from '../../rollout/policy.ts';
import type { Gate, Plan, PlanContext } from '../action.ts';
import { callAdapter, checkStep } from '../adapter-calls.ts';
import { firstClosedOrderGate } from '../gates/gates.ts';
import { dependenciesOf } from '../gates/order.ts';
import { dueBy } from '../gates/timing.ts';
import type { Changes, PlanInput } from '../input.ts';
import { inheritedBy } from '../namespace.ts';
import { peerOf } from '../peer.ts';
import { withDraft } from '../status.ts';
import { deliver, timeLeft } from './deliver.ts';
import { retryOrFail } from './retry.ts';

/** Asks the adapter for the next step of a request. `gate` forbids a write. */
export function askAdapter(
  input: PlanInput,
  context: PlanContext,
  { status, tracking, timing, stopwatch }: Changes,
  request: StoredRequest,
  gate: Gate | undefined,
): Plan {
  const { type, cluster, settings, now } = input;
  const { ordered, live, aheadOfWatch } = cluster;
  if (ordered === undefined) return { memory: withDraft(context, status), action: { type: 'probe-order' } };
  const shown: Request = {
    now,
    dueBy: dueBy(request, timing, now),
    peer: (...peer) => describePeer(input, ...peer),
    isMissing: cluster.isMissing,
    token: request.token,
    memo: request.memo,
    started: request.startedAt !== undefined,
    written: context.memory.written === request.token,
    overdue: timeLeft(request, { settings, stopwatch }) <= 0,
    manual: request.manual ?? false,
    causes: request.causes,
    created: request.created ?? false,
    immutable: request.immutable ?? [],
    settings: tracking.settings.adapter,
    isLive: (resource) => live.has(resourceKey(resource)),
    followsChange: (version) =>
      Boolean(ordered && request.sourceVersion && compareVersions(version, request.sourceVersion) > 0),
  };
  const answer = callAdapter(() =>
    checkStep(type.kind.step(context.owner, shown, cluster.view), live, cluster.isWatched),
  );
  const step = answer.action === 'failed' ? retryOrFail(input, context.owner, status, answer) : answer;
  if (!('action' in step)) return { memory: withDraft(context, status), action: step };
  const interval = Math.max(settings.minInterval, tracking.settings.minInterval ?? 0);
  return deliver(context, { status, request, gate, settings, stopwatch, interval, aheadOfWatch }, step);
}

function describePeer(
  input: PlanInput,
  ...[peer, annotations, deploysTo]: Parameters<Request['peer']>
): Peer {
  const { type, cluster, others, settings, now } = input;
  const status = others.statusOf(peer);
  return peerOf(status, annotations, type.adapter.annotations, settings, now, {
    gatedBy: gateOfPeer(input, peer, status),
    held: inheritedBy(peer, deploysTo, cluster.view)?.hold,
    opensAt: (interval) => others.opensAt(peer, interval),
  });
}

/** Whether a trigger that reaches another owner would carry its change past a gate. */
function gateOfPeer(input: PlanInput, peer: Resource, status: ResyncStatus | undefined): Peer['gatedBy'] {
  const { others, now } = input;
  const key = resourceKey(peer);
  const rollouts = others.rollouts.of(key);
  const request = status?.request;
  if (!status || !request) return undefined;
  if (!others.rollouts.isComplete) return 'policy';
  const waits = (rollouts ?? []).flatMap((rollout) => {
    const waiter = rollout.members.get(key);
    return waiter && isWaiter(waiter)
      ? [{ rollout, waiter, waited: now - Date.parse(waiter.entry.changedAt) }]
      : [];
  });
  // One write for many cannot keep count.
  if (
    waits.some(({ rollout: { policy, waves }, waiter: { wave } }) =>
      isCounted({ policy, wave }, waves[wave]?.size ?? 0),
    )
  )
    return 'policy';
  const populationOf = (placement: Placement) => others.rollouts.populationOf(placement);
  const place = {
    waits,
    approvedAbove: [],
    underPolicy: rollouts !== undefined,
    isPlaced: true,
    populationOf,
  };
  if (firstClosedOrderGate({ ...place, dependencies: {}, status, request, now })) return 'policy';
  return dependenciesOf(input, peer, status).awaited && 'dependency';
}
