import type { Explanation, Kind, Resource, Write } from '../adapter.ts';
import type { Phase, ResyncStatus, Stage, StoredRecord, StoredRequest } from '../api/resync.ts';
import type { Pass } from '../rollout/rollout.ts';
import type { Soaked } from '../rollout/soak.ts';
import type { Timers } from '../rollout/stopwatch.ts';
import type { Waiting } from '../rollout/wait-queues.ts';

/** What is kept of an owner between reconciles. Losing it loses no change. */
export interface OwnerMemory {
  /** A status that is ahead of the record, which is then at version `basedOn`. */
  readonly draft?: { status: ResyncStatus; basedOn: string | undefined };
  /** What its record says, for the gauges. */
  readonly recorded?: Pick<ResyncStatus, 'phase' | 'reason' | 'request'>;
  /** The name of its adapter. */
  readonly adapter?: string;
  /** The token of the request whose last write was accepted. */
  readonly written?: string;
  /** The token of the request of which a write got no answer, and none has been accepted since. */
  readonly unanswered?: string;
  /** What was last reported, so that it is not reported again. */
  readonly trouble?: string;
  readonly warned?: string;
  /** The token of the request whose dependencies were reported. */
  readonly dependenciesWarned?: string;
  /** The version of its record whose damage was reported. */
  readonly damaged?: string;
  /** The token of the request whose memo was thrown away. */
  readonly memoDiscarded?: string;
  /** Until then, a status that only follows the sources is not written. */
  readonly coalesceUntil?: number;
  /** The server refuses to write its record, which is at this version. */
  readonly refusal?: { recordVersion: string; reportedAt: number };
  readonly timers?: Timers;
  /** The object that its trigger shares with others. */
  readonly target?: string;
  /** Its sources are in a cluster that nobody watches. */
  readonly unwatched?: boolean;
}

/** Something to tell the log, the owner's Events, the metrics or the notifier. */
export type Report =
  | { type: 'baselined'; status: ResyncStatus }
  | { type: 'would-trigger'; request: StoredRequest; write: Write }
  | { type: 'triggered'; request: StoredRequest; write: Write; shared: boolean }
  | { type: 'refused' }
  | { type: 'rekeyed'; changed: boolean }
  | { type: 'record-refused'; message: string; recordVersion: string; again: boolean }
  | { type: 'approved'; request: StoredRequest }
  | { type: 'covered'; request: StoredRequest }
  | { type: 'finished'; request: StoredRequest; status: ResyncStatus; recovered: boolean }
  | {
      type: 'troubled';
      phase: 'Failed' | 'Blocked';
      status: ResyncStatus;
      stack?: string[];
      announced?: boolean;
    }
  | { type: 'warning'; reason: string; messages: string[] };

/** Without a time, the owner is looked at again when something that it depends on changes. */
export interface Result {
  requeueAt?: number;
}

export type Next = Result | 'replan';

/** Writes the status, if it differs from that of `record`. The rest takes effect only once it is stored. */
export interface Save {
  type: 'save';
  owner: Resource;
  record: StoredRecord | undefined;
  status: ResyncStatus;
  memory: OwnerMemory;
  reports: Report[];
  next: Next;
}

export interface Trigger {
  type: 'trigger';
  status: ResyncStatus;
  request: StoredRequest;
  write: Write;
  /** The shortest time since the last trigger on the same object. */
  interval: number;
  /** What a wait for its turn is saved from. */
  context: PlanContext;
}

export type Action =
  /** From the server, and then plan again. */
  | { type: 'read'; kind: Kind; namespace: string; name: string }
  /** What the owner renders, from the server and in this order, and then plan again. */
  | ({ type: 'read-rendered' } & NonNullable<Soaked['toRead']>)
  /** Find out whether the owner's resourceVersions compare with those of sources, and then plan again. */
  | { type: 'probe-order' }
  | Save
  /** Nothing that is worth a write. */
  | { type: 'defer'; next: Next }
  | Trigger
  | { type: 'delete-record'; record: StoredRecord }
  | { type: 'forget' };

export interface Plan {
  /** It takes effect before the action does. */
  memory: OwnerMemory;
  action: Action;
  /** Live reads that were made before are void. */
  sawNewContent?: boolean;
  /** What is deployed is to be looked at, in the background. */
  verify?: boolean;
  /** What it is to be woken for. */
  waiting?: Waiting;
  reports?: Report[];
}

/** What a new status is compared with, and written over. */
export interface PlanContext {
  owner: Resource;
  record: StoredRecord | undefined;
  memory: OwnerMemory;
  now: number;
  /** Even a short wait must be written, because a restart could not work this status out again. */
  urgent?: boolean;
  /** Of an owner under a policy: begins the soak of the entries that have just ended, in the same write. */
  beginSoak?: (status: ResyncStatus) => ResyncStatus;
}

/** Something that forbids writing for now. */
export interface Gate extends StatusSummary {
  phase: 'Pending' | 'Blocked';
  /** When it opens by itself. */
  until?: number;
  /** It may stay shut for so long that the tool deploys the change by itself. */
  holds?: boolean;
  /** Every owner of a large rollout waits here, so their releases are not read: that would cost as much again. */
  routine?: boolean;
  /** What the owner is to be woken for. */
  behind?: Waiting['behind'];
  /** What an approval at this moment lets the owner past, besides what every approval does. */
  pass?: Pass;
}

/** Where an owner stands, as its record is to show it. */
export interface StatusSummary extends Explanation {
  phase: Phase;
  stage?: Stage;
  /** For the log, if a bug is the cause. */
  stack?: string[];
}
