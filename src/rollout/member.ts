import type { Source } from '../adapter.ts';
import { approvalOf } from '../api/approval.ts';
import { contentHashOf } from '../api/content.ts';
import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import type { ResyncStatus, StoredReference } from '../api/resync.ts';
import { type Approval, ASKED, type Failure, type RolloutEntry } from '../api/rollout-entry.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { entriesOf, hasFailed, isOpen, type Position } from './entries.ts';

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
  /** The credentials that these keys of a source are part of. Without it, those that the entries name. */
  credentialsOf?: (source: Source, keys: string[] | undefined) => string[];
  /** See `Digester.unseal`. Without it, copies are matched by time. */
  unseal?: (cluster: string, source: string, sealed: string) => string;
}

/** What one rollout needs to know of a participant. */
export interface Member extends Pick<Participant, 'key' | 'name' | 'health' | 'reserved'> {
  wave: number;
  /** Equal for members that read the very same object, whose versions therefore compare. */
  place: string;
  /** A hash of the part that it reads, which only compares within a place. */
  part: string | undefined;
  /** The source's last contents, newest first, which compare between places. */
  contents: string[];
  /** Those of them that its entry is about and that it had before, and the one that it has failed with. */
  since: string[];
  failedWith: string | undefined;
  /** It has yet to get the content. A request can also be for content that it has. */
  undelivered: boolean;
  /** The version of the source that it last saw. */
  seen: string | undefined;
  entry: RolloutEntry | undefined;
  approval: Approval | undefined;
  /** Its request has yet to start, or a change of another source has made it start again. */
  unstarted: boolean;
  /** Its sources are not being read. */
  stuck: boolean;
}

/** By the source or credential of each rollout that can make it wait, or make others wait for it. */
export function membersOf(participant: Participant): Map<string, Member> {
  const { status, cluster, credentialsOf } = participant;
  const entries = new Map(entriesOf(status).map((entry) => [entry.source, entry]));
  const members = new Map<string, Member>();
  const add = (rollout: string, member: Member) => {
    const rival = members.get(rollout);
    if (!rival || urgencyOf(member) > urgencyOf(rival)) members.set(rollout, member);
  };
  const bySource = new Map<string, StoredReference[]>();
  for (const reference of status.references)
    bySource.set(sourceKey(reference), [...(bySource.get(sourceKey(reference)) ?? []), reference]);
  if (entries.has(ASKED)) bySource.set(ASKED, []);
  for (const [source, references] of bySource) {
    const entry = entries.get(source);
    const member = memberOf(participant, source, references, entry);
    add(source, member);
    const [first] = references;
    const keys = references.every(({ key }) => key) ? references.map(({ key = '' }) => key) : undefined;
    const read = first && !cluster && credentialsOf ? credentialsOf(first, keys) : [];
    for (const credential of read) add(credential, { ...member, entry: undefined });
    for (const credential of entry?.credentials ?? []) add(credential, member);
  }
  return members;
}

/** An owner that reads two sources of one credential is a member once, with the change that matters most. */
function urgencyOf({ entry }: Member): string {
  if (!entry || entry.undone) return '';
  return `${hasFailed(entry) ? 3 : isOpen(entry) ? 2 : entry.soaked ? 0 : 1} ${entry.changedAt}`;
}

function memberOf(
  { key, name, cluster, health, reserved, placement, status, unseal }: Participant,
  source: string,
  references: StoredReference[],
  entry: RolloutEntry | undefined,
): Member {
  const [first] = references;
  const sealed = (unseal && first?.contents) ?? [];
  const contents = sealed.map((each) => unseal?.(cluster, source, each) ?? '');
  const failedWith = entry?.failure?.content;
  return {
    key,
    name,
    health,
    reserved,
    entry,
    wave: placement.wave,
    // Each owner learns of a reported source's change by itself, as if it had a copy in a cluster of its own.
    place: `${first && isReported(first) ? key : cluster} ${source}`,
    part: first && contentHashOf({ references }),
    seen: first?.resourceVersion,
    contents,
    since: entry?.had ? contents.slice(0, sealed.indexOf(entry.had) + 1 || undefined) : [],
    failedWith: failedWith && unseal?.(cluster, source, failedWith),
    undelivered: references.some(isUndelivered),
    approval: approvalOf(status, source) ?? entry?.approval,
    unstarted: status.request !== undefined && !status.request.startedAt,
    stuck: status.stage === 'unobserved' || status.stage === 'source-unreadable',
  };
}

/** Later waves wait for it. One that proves nothing is still watched, but not waited for. */
export function isBusy({ entry }: Member): boolean {
  if (!entry || entry.undone || entry.soaked || hasFailed(entry)) return false;
  return !(entry.excused && entry.startedAt) && !(entry.unproven && entry.healthyAt);
}

/** It counts towards `maxUpdate`. */
export function isUnderWay({ entry, reserved, unstarted }: Member): boolean {
  if (!entry || entry.undone || entry.healthyAt || entry.soaked || hasFailed(entry)) return false;
  // It gives its slot up while it waits for another source's, or two owners could wait for each other.
  return Boolean(reserved) || (entry.startedAt !== undefined && !(unstarted && isOpen(entry)));
}

export function failureOf({ entry }: Member): Failure | undefined {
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

/** Another member's copy of the source has held what the waiter's held, so the two are matched by content. */
export function isTwin({ place, since }: Waiter, other: Member): boolean {
  return place !== other.place && since.some((content) => other.contents.includes(content));
}

/**
 * Whether another member's change is the one that the waiter has. For one object, versions tell. For copies that
 * are no twins, only the time does.
 */
export function isSameChange(
  { place, entry }: Waiter,
  other: Member,
  { version, changedAt }: Pick<RolloutEntry, 'version' | 'changedAt'>,
  skew: number,
): boolean {
  if (place === other.place && version && entry.version)
    return (
      compareVersions(version, entry.version) >= 0 ||
      compareVersions(version, entry.base || entry.version) > 0
    );
  const reach = entry.source === ASKED ? ASKED_TOGETHER : skew;
  return changedAt > (entry.after ?? '') && Date.parse(changedAt) >= Date.parse(entry.changedAt) - reach;
}
