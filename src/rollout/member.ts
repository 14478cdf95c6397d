import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import type { Approval, ResyncStatus, RolloutEntry } from '../api/resync.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { ASKED, entriesOf, hasFailed, isOpen, type Position } from './entries.ts';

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
  entry: RolloutEntry | undefined;
  approval: Approval | undefined;
  /** Its request has yet to start, or a change of another source has made it start again. */
  unstarted: boolean;
  /** Its sources are not being read. */
  stuck: boolean;
}

/** For each source that can make it wait, or make others wait for it. */
export function membersOf(participant: Participant): Map<string, Member> {
  const { key, name, cluster, health, reserved, placement, status } = participant;
  const entries = new Map(entriesOf(status).map((entry) => [entry.source, entry]));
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
      entry: entries.get(source),
      approval: status.request?.approval,
      unstarted: status.request !== undefined && !status.request.startedAt,
      stuck: status.stage === 'unobserved' || status.stage === 'source-unreadable',
    });
  // Each owner learns of a reported source's change by itself, as if it had a copy in a cluster of its own.
  for (const reference of status.references)
    add(sourceKey(reference), reference.resourceVersion, isReported(reference) ? key : cluster);
  if (entries.has(ASKED)) add(ASKED);
  return members;
}

/** Later waves wait for it. */
export function isBusy({ entry }: Member): boolean {
  return Boolean(
    entry && !entry.undone && !entry.soaked && !hasFailed(entry) && !(entry.excused && entry.startedAt),
  );
}

/** It counts towards `maxUpdate`. */
export function isUnderWay({ entry, reserved, unstarted }: Member): boolean {
  if (!entry || entry.undone || entry.healthyAt || entry.soaked || hasFailed(entry)) return false;
  // It gives its slot up while it waits for another source's, or two owners could wait for each other.
  return Boolean(reserved) || (entry.startedAt !== undefined && !(unstarted && isOpen(entry)));
}

export function failureOf({ entry }: Member): RolloutEntry['failure'] {
  return entry?.excused && hasFailed(entry) ? undefined : entry?.failure;
}

/** A member with a change that it has yet to finish. */
export type Waiter = Member & { entry: RolloutEntry };

export function isWaiter(member: Member): member is Waiter {
  return member.entry !== undefined && isOpen(member.entry);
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
  { cluster, entry }: Waiter,
  other: Member,
  { version, changedAt }: Pick<RolloutEntry, 'version' | 'changedAt'>,
  skew: number,
): boolean {
  if (cluster === other.cluster && version && entry.version)
    return (
      compareVersions(version, entry.version) >= 0 ||
      compareVersions(version, entry.base || entry.version) > 0
    );
  const reach = entry.source === ASKED ? ASKED_TOGETHER : skew;
  return changedAt > (entry.after ?? '') && Date.parse(changedAt) >= Date.parse(entry.changedAt) - reach;
}
