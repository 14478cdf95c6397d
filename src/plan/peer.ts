import type { Adapter, Peer, Resource } from '../adapter.ts';
import { type OwnerSettings, readSettings } from '../api/annotations.ts';
import { approvalOf } from '../api/approval.ts';
import { ABSENT } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import type { ResyncStatus, StoredRecord } from '../api/resync.ts';
import type { OwnerMemory } from './action.ts';
import { badValuesIn } from './gates/bad-values.ts';
import { debounceEnd, timingOf } from './gates/timing.ts';
import { latestStatus } from './identify.ts';
import type { Settings } from './settings.ts';
import { withRequest } from './status.ts';

export type Pace = Pick<Settings, 'hold' | 'debounce' | 'maxDelay' | 'minInterval' | 'deleteGrace'>;

/** What is known of another owner besides its status. */
export interface Circumstances extends Pick<Peer, 'gatedBy'> {
  /** By its Namespace. */
  held?: boolean;
  /** The scheduler's word on when it may be triggered. */
  opensAt?: (interval: number) => number;
}

/** What an adapter is told of another owner, which has this status unless it is not tracked. */
export function peerOf(
  status: ResyncStatus | undefined,
  annotations: Resource['annotations'],
  adapterChoices: Adapter['annotations'],
  pace: Pace,
  now: number,
  { held = false, opensAt = () => 0, gatedBy: order }: Circumstances = {},
): Peer {
  const settings = readSettings(annotations, '', adapterChoices);
  const missing = status?.references.filter(({ digest }) => digest === ABSENT) ?? [];
  const gatedBy = order ?? (status && awaitsApproval(status, settings) ? 'approval' : undefined);
  const peer = { gatedBy, held: held || settings.hold === true, settings: settings.adapter, missing };
  if (!status?.request) return peer;
  const { request, lastTriggerAt, stage } = status;
  const stopped = peer.held || gatedBy !== undefined || stage === 'source-missing' || stage === 'unobserved';
  if (stopped || request.startedAt || request.unnoted) return { ...peer, request: { memo: request.memo } };
  const interval = Math.max(pace.minInterval, settings.minInterval ?? 0);
  const restedAt = lastTriggerAt ? Math.min(Date.parse(lastTriggerAt), now) + interval : now;
  const dueAt = Math.max(debounceEnd(request, timingOf(pace, settings), now), restedAt, opensAt(interval));
  return { ...peer, request: { memo: request.memo, dueAt } };
}

/** For bad values. A source that is missing comes before that gate. */
function awaitsApproval(status: ResyncStatus, { checkValues = true }: OwnerSettings): boolean {
  const { request, references, rollout, stage } = status;
  const mayBeMissing = stage !== 'gated' && references.some(({ digest }) => digest === ABSENT);
  if (!request || !checkValues || mayBeMissing) return false;
  const unapproved = references.filter((reference) => !approvalOf(status, sourceKey(reference)));
  return badValuesIn(unapproved, rollout !== undefined) !== undefined;
}

/**
 * Its latest status, in which a request counts as noted only once the record has it. An owner that is noted
 * after a trigger has reached it, be it by the next leader, cannot tell that it was served.
 */
export function peerStatus(
  owner: Resource,
  record: StoredRecord | undefined,
  memory?: OwnerMemory,
): ResyncStatus | undefined {
  const status = latestStatus(owner, record, memory);
  const recorded = record?.status?.request;
  const inRecord = recorded?.token === status?.request?.token && !recorded?.unnoted;
  return status && !inRecord ? withRequest(status, { unnoted: true }) : status;
}
