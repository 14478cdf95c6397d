import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import type { Approval, ResyncStatus, Turn } from '../api/resync.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { ASKED, hasFailed, isOpen, type Position, turnsOf } from './turns.ts';

/** Resyncs that are asked for within this time of each other are one rollout. */
const ASKED_TOGETHER = 60_000;

/** An owner under a policy. */
export interface Participant extends Position {
  key: string;
  /** For messages. */
  name: string;
  /** Where its sources are. Empty for the local cluster. */
  cluster: string;
  status: ResyncStatus;
  /** Its trigger is about to be written, or waits only for its pace. */
  reserved?: boolean;
}

/** What one rollout needs to know of a participant. */
export interface Member extends Pick<Participant, 'key' | 'name' | 'cluster' | 'health' | 'reserved'> {
  wave: number;
  /** The version of the source that it last saw. */
  seen: string | undefined;
  turn: Turn | undefined;
  approval: Approval | undefined;
  /** Its request has yet to start, or a change of another source has made it start again. */
  unstarted: boolean;
  /** Its sources are not being read. */
  stuck: boolean;
}

/** For each source that can make it wait, or make others wait for it. */
export function membersOf(participant: Participant): Map<string, Member> {
  const { key, name, cluster, health, reserved, placement, status } = participant;
  const turns = new Map(turnsOf(status).map((turn) => [turn.source, turn]));
  const members = new Map<string, Member>();
  const add = (source: string, seen?: string, place = cluster) =>
    members.set(source, {
      key,
      name,
      cluster: place,
      health,
      reserved,
      seen,
      wave: placement.wave,
      turn: turns.get(source),
      approval: status.request?.approval,
      unstarted: status.request !== undefined && !status.request.startedAt,
      stuck: status.stage === 'unobserved' || status.stage === 'source-unreadable',
    });
  // Each owner learns of a reported source's change by itself, as if it had a copy in a cluster of its own.
  for (const reference of status.references)
    add(sourceKey(reference), reference.resourceVersion, isReported(reference) ? key : cluster);
  if (turns.has(ASKED)) add(ASKED);
  return members;
}

/** Later waves wait for it. */
export function isBusy({ turn }: Member): boolean {
  return Boolean(
    turn && !turn.undone && !turn.soaked && !hasFailed(turn) && !(turn.excused && turn.startedAt),
  );
}

/** It counts towards `maxUpdate`. */
export function isUnderWay({ turn, reserved, unstarted }: Member): boolean {
  if (!turn || turn.undone || turn.healthyAt || turn.soaked || hasFailed(turn)) return false;
  // It gives its slot up while it waits for another source's, or two owners could wait for each other.
  return Boolean(reserved) || (turn.startedAt !== undefined && !(unstarted && isOpen(turn)));
}

export function failureOf({ turn }: Member): Turn['failure'] {
  return turn?.excused && hasFailed(turn) ? undefined : turn?.failure;
}

/** A member with a change that it has yet to finish. */
export type Waiter = Member & { turn: Turn };

export function isWaiter(member: Member): member is Waiter {
  return member.turn !== undefined && isOpen(member.turn);
}

/** Whether an owner that last saw `version` of a source has yet to see the change that another saw in `changed`. */
export function lags(version: string, changed: string | undefined, seen: string | undefined): boolean {
  return version !== seen && (!version || !changed || compareVersions(version, changed) < 0);
}

/**
 * Whether another member's change is the one that the waiter has. In one cluster, versions tell. Copies need not
 * have the same content, so between clusters only the time does.
 */
export function isSameChange(
  { cluster, turn }: Waiter,
  other: Member,
  { version, changedAt }: Pick<Turn, 'version' | 'changedAt'>,
  skew: number,
): boolean {
  if (cluster === other.cluster && version && turn.version)
    return (
      compareVersions(version, turn.version) >= 0 || compareVersions(version, turn.base || turn.version) > 0
    );
  const reach = turn.source === ASKED ? ASKED_TOGETHER : skew;
  return changedAt > (turn.after ?? '') && Date.parse(changedAt) >= Date.parse(turn.changedAt) - reach;
}
