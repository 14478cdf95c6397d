// Names the state of an owner. `plan` picks the action for it.
import type { Resource } from '../adapter.ts';
import type { ResyncStatus, StoredRequest } from '../api/resync.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import type { StatusSummary } from './action.ts';
import type { Observed } from './changes/compare.ts';
import type { IdentifiedOwner } from './identify.ts';
import type { PlanInput } from './input.ts';
import type { Tracking } from './tracking.ts';

export type OwnerState =
  /** It is gone, or is to have no record. */
  | { type: 'untracked' }
  /** Its record is another instance's, or is about sources that nobody here watches. */
  | { type: 'foreign' }
  /** Its sources cannot be read, and its record is to say why. */
  | { type: 'unobservable'; owner: Resource; status: ResyncStatus; why: StatusSummary }
  | { type: 'observed'; owner: Resource; status: ResyncStatus; tracking: Tracking; sources: Observed };

/** Of an owner whose sources were observed. */
export type ChangeState =
  /** Nothing is undelivered. */
  | { type: 'at-rest' }
  /** It has a change that no trigger has been written for. */
  | { type: 'waiting'; request: StoredRequest }
  /** The tool has the request, or is about to get it. */
  | { type: 'under-way'; request: StoredRequest };

export function classifyOwner(subject: IdentifiedOwner, sources: PlanInput['sources']): OwnerState {
  if (subject.type === 'foreign' || subject.type === 'unwatched') return { type: 'foreign' };
  if (subject.type === 'gone' || subject.type === 'untracked') return { type: 'untracked' };
  const { owner, status } = subject;
  if (subject.type === 'stuck') return { type: 'unobservable', owner, status, why: subject.why };
  if (!sources) throw new TypeError('a tracked owner was planned without its sources');
  return 'outage' in sources
    ? { type: 'unobservable', owner, status, why: sources.outage }
    : { type: 'observed', owner, status, tracking: subject.tracking, sources };
}

export function classifyChanges({ request, references }: ResyncStatus): ChangeState {
  if (request?.startedAt) return { type: 'under-way', request };
  return request && (request.forced || references.some(isUndelivered))
    ? { type: 'waiting', request }
    : { type: 'at-rest' };
}
