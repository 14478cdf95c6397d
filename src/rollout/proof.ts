// Whether a member's deploy shows that pods have run the change.
import { sourceKey } from '../api/keys.ts';
import type { StoredReference } from '../api/resync.ts';
import type { RolloutEntry } from '../api/rollout-entry.ts';
import { compareVersions } from '../kube/resource-version.ts';
import type { ChainOwner, Estate } from './estate.ts';

const TRUST = "To rely on its tool's health there, set trustRemoteHealth in the policy.";

/** The version of each source that has been written since the change, by `sourceKey`. */
export type Written = Map<string, string>;

/** An owner below the member. */
export interface Link extends ChainOwner {
  /** The written sources that would concern it, and its references to those that it follows. */
  written: Written;
  references: StoredReference[];
  /** It follows one of them, or has moved since the change. */
  isConcerned: boolean;
}

export interface Proof {
  /** See `RolloutEntry.unproven`. */
  unproven?: string;
  /** There are pods that read a written source, and all have been replaced. */
  restarted?: boolean;
}

/** An entry without a version is a resync that was asked for, which may have renewed anything. */
export function isAfter(version: string, change: string | undefined): boolean {
  return !change || compareVersions(version, change) > 0;
}

export function whyOutOfSight(estate: Estate, member: string): string | undefined {
  if (estate.deploysElsewhere(member))
    return `It deploys to a cluster whose pods the controller does not see. ${TRUST}`;
  return (
    estate.unwatchedKind &&
    `The ${estate.unwatchedKind}s of its cluster cannot be watched: see the controller's log.`
  );
}

export function proofOf(estate: Estate, links: Link[], rendered: Written, entry: RolloutEntry): Proof {
  for (const link of links) {
    const unproven = whyUnproven(estate, link, entry);
    if (unproven) return { unproven };
  }
  const followed = new Set(links.flatMap(({ references }) => references.map(sourceKey)));
  const source = entry.version && [...rendered.keys()].find((each) => !followed.has(each));
  const kinds = source ? estate.unlistedKinds().join(' or ') : undefined;
  if (kinds)
    return {
      unproven: `It renders ${source}, and the controller may not list ${kinds} to see whether pods have run it.`,
    };
  return {
    restarted: links.some(({ pods, reads, written }) => pods && reads.some((each) => written.has(each))),
  };
}

/** Says so if the owner reads a written source that it does not follow, and nothing shows that it has got it. */
function whyUnproven(estate: Estate, owner: Link, entry: RolloutEntry): string | undefined {
  const { name, pods, reads, written } = owner;
  const followed = owner.references.map(sourceKey);
  const { version, unprovenSince = version } = entry;
  if (owner.isConcerned && estate.deploysElsewhere(owner.key))
    return `${name}, which follows from it, deploys to a cluster whose pods the controller does not see. ${TRUST}`;
  if (!version) return undefined;
  // A workload that has opted in since it was missed has been baselined, and not restarted.
  const isLate = entry.unproven !== undefined;
  const missed = reads.find((source) => {
    const writtenAt = written.get(source);
    if (!writtenAt || (followed.includes(source) && !(isLate && pods))) return false;
    if (!pods) return !hasRedeployed(estate, owner, writtenAt);
    const change = compareVersions(writtenAt, version) >= 0 ? version : unprovenSince;
    return !hasRestarted(owner, { writtenAt, change, isLate });
  });
  return (
    missed && `Nothing has ${pods ? 'restarted the pods of' : 'redeployed'} ${name}, which reads ${missed}.`
  );
}

function hasRestarted(
  { pods, ordered }: ChainOwner,
  { writtenAt, change, isLate }: { writtenAt: string; change: string | undefined; isLate: boolean },
): boolean {
  const { arrivedAt, unchangedSince = '', hasChecksum = false } = pods ?? {};
  // One deploy writes a source and its checksum in any order.
  if (ordered && arrivedAt) return isAfter(arrivedAt, hasChecksum ? change : writtenAt);
  // This process may have started after the template arrived, and then only a checksum shows that it did.
  return hasChecksum && !isLate && (!ordered || isAfter(unchangedSince, change));
}

/** What it has written is judged in its turn. */
function hasRedeployed(estate: Estate, { key }: ChainOwner, since: string): boolean {
  const { sources, owners } = estate.renderedBy(key);
  const templates = owners.flatMap((each) => {
    const { ordered, pods } = estate.owner(each) ?? {};
    return (ordered && pods?.arrivedAt) || [];
  });
  return [...sources.map(({ resourceVersion }) => resourceVersion), ...templates].some((version) =>
    isAfter(version, since),
  );
}
