import type { Change, Explanation, Forecast, Health, KnownAs, Source } from '../adapter.ts';
import { type OwnerId, referenceId } from '../api/keys.ts';
import type { Phase, ResyncStatus, StoredRecord } from '../api/resync.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';
import type { TrackedReference, Tracking } from '../plan/tracking.ts';
import type { Participant } from '../rollout/member.ts';

/** One owner: what its record says, and what the controller's own rules make of it. */
export interface Owner {
  id: OwnerId;
  ownerCluster: OwnerCluster;
  /** Unknown for a record whose kind no adapter of this command has. */
  adapter?: string;
  /** Those of its labels that a policy or the command selects by. */
  labels?: Readonly<Record<string, string>>;
  /** Those of its labels and annotations that tell which owner has rendered it. */
  stamps?: Readonly<Record<string, string>>;
  /** As its tool reports it. */
  health?: Health;
  /** Absent when the owner cannot be read. */
  tracking?: Tracking;
  record?: StoredRecord & { status: ResyncStatus };
  /** Of an owner that is under a policy and has a record. */
  participant?: Participant;
  /** The server refuses to write its record. */
  refusal?: Explanation;
  /** Records cannot be listed where its own would be. */
  recordHidden?: boolean;
  /** Why it is not tracked. Never set when there is or may be a record, whatever the settings say. */
  untracked?: Explanation;
  /** Why the settings would not track it, although it has or may have a record. */
  disputed?: Explanation;
  /** Its sources are not in the cluster that the command reads. */
  elsewhere?: string;
  /** The keys of the other objects that its description was made from. */
  related: Set<string>;
  /** The namespaces in which it looks for sources by a pattern of their names. */
  searches?: Set<string>;
  /** The sources that it would follow if it asked for all that it reads. */
  readable(): Source[];
  /** Absent if its adapter makes none. */
  forecast?: (change: Change) => Forecast | undefined;
}

export interface Followed extends TrackedReference {
  /** The version of the source that the controller has seen: empty if missing, absent if not in the record. */
  seenVersion?: string;
  ignored?: boolean;
  undelivered?: boolean;
}

/** The references of a tracked owner. The record has the last word, since it is the controller's. */
export function referencesOf({ record, tracking, untracked }: Owner): Followed[] {
  if (untracked) return [];
  const all = new Map<string, Followed>(tracking?.references.map((entry) => [referenceId(entry), entry]));
  for (const stored of record?.status.references ?? []) {
    const { kind, namespace, name, key, except, ignored } = stored;
    all.set(referenceId(stored), {
      ...all.get(referenceId(stored)),
      ...{ kind, namespace, name, key, except, ignored },
      seenVersion: stored.resourceVersion,
      undelivered: stored.requested !== undefined || undefined,
    });
  }
  return [...all.values()];
}

/** Every source that it is known to read, tracked or not. */
export function sourcesOf(owner: Owner): (Source & { key?: string })[] {
  const { description, settings } = owner.tracking ?? {};
  return [...referencesOf(owner), ...(description?.references ?? []), ...(settings?.sources ?? [])];
}

/** Those that it follows in the cluster that the command reads. */
export function localSourcesOf(owner: Owner): Followed[] {
  return owner.elsewhere ? [] : referencesOf(owner);
}

/** An owner's phase, reason and message. `phase` is absent when there is no record to take it from. */
export function summaryOf({
  record,
  recordHidden,
  refusal,
  untracked,
}: Owner): Explanation & { phase?: Phase } {
  if (refusal) return { phase: 'Blocked', ...refusal };
  if (record) {
    const { phase, reason, message } = record.status;
    return { phase, reason, message };
  }
  if (untracked) return untracked;
  return recordHidden
    ? {
        reason: 'RecordHidden',
        message: 'You may not list Resyncs here, so it is not known whether it is tracked.',
      }
    : {
        reason: 'NoRecord',
        message: 'It has no record yet. A controller with these settings would track it.',
      };
}

/** `Kind namespace/name`, for messages. */
export function labelOf({ kind, namespace, name }: Omit<OwnerId, 'group'>): string {
  return `${kind} ${namespace && `${namespace}/`}${name}`;
}

export function runsPods({ id, ownerCluster }: Owner): boolean {
  return 'isRolledOut' in (ownerCluster.objects.ownerType(id)?.kind ?? {});
}

export function knownAs({ tracking }: Owner): KnownAs | undefined {
  return tracking?.description.knownAs;
}

/** As people know it, for text. JSON keeps `labelOf`. */
export function titleOf(owner: Omit<OwnerId, 'group'>, known: KnownAs | undefined): string {
  return known ? `${labelOf(known)} on cluster ${known.cluster}` : labelOf(owner);
}

export function titlesOf(owners: Owner[]): string[] {
  return owners.map((owner) => titleOf(owner.id, knownAs(owner)));
}

/** The consumed keys, for a table. */
export function partOf({ key, except }: { key?: string; except?: string[] }): string {
  return key ?? (except ? `(all but ${except.join(', ')})` : '(all)');
}
