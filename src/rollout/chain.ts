// What follows from a member's deploy: the sources that it renders, their readers, and so on down to the pods.
import type { Resource, Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { isReported } from '../api/references.ts';
import { isVerdict, type ResyncStatus, type StoredReference } from '../api/resync.ts';
import type { Failure, RolloutEntry } from '../api/rollout-entry.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { entriesOf, hasFailed, isOpen } from './entries.ts';
import type { ChainOwner, Estate } from './estate.ts';
import { lags } from './member.ts';
import { isAfter, type Link, type Proof, proofOf, whyOutOfSight, type Written } from './proof.ts';

const MOST_NAMED = 20;
/** Ancestors of one source. Real estates have two or three. */
const MOST_ANCESTORS = 100;

export interface Chain extends Proof {
  /** From the top down, so that reading them in this order misses no effect of one on the next. */
  objects: (Source | Resource)[];
  /** The owners that the controller delivers to. */
  tracked?: string[];
  /** One of them has yet to get what was rendered for it. */
  waiting: boolean;
  /** A resync has failed, or pods are unhealthy. */
  failure?: Pick<Failure, 'reason' | 'of'>;
  /** The first that runs no pods itself and is unhealthy, and the first that is on its way. */
  unhealthyOwner?: string;
  progressing?: string;
}

/** Undefined if the member renders nothing. */
export function chainOf(estate: Estate, member: string, entry: RolloutEntry): Chain | undefined {
  const outOfSight = whyOutOfSight(estate, member);
  if (outOfSight) return { objects: [], waiting: false, unproven: outOfSight };
  const { objects, below, written } = descend(estate, member, entry);
  if (objects.length === 0) return undefined;
  const chain: Chain = { objects, waiting: false };
  const links = below.map((owner) => linkOf(owner, written, entry));
  let mayRenderMore = false;
  for (const link of links) {
    const isDelivering = noteDelivery(chain, link);
    if (!isDelivering && link.isConcerned) noteHealth(chain, link);
    mayRenderMore ||= isAboutToRender(link, isDelivering);
  }
  // What has failed with an earlier change may be about to get the correction.
  if (entry.unprovenSince && mayRenderMore) chain.failure = undefined;
  const tracked = links.filter(({ references }) => references.length > 0).map(({ key }) => key);
  return {
    ...chain,
    ...proofOf(estate, links, written, entry),
    tracked: tracked.length > 0 ? tracked.sort().slice(0, MOST_NAMED) : undefined,
  };
}

function linkOf(owner: ChainOwner, rendered: Written, entry: RolloutEntry): Link {
  // A workload also stays in its member's wave with the source that both read.
  const written =
    owner.pods && entry.version ? new Map([...rendered, [entry.source, entry.version]]) : rendered;
  const references = (owner.status?.references ?? []).filter(
    (reference) => written.has(sourceKey(reference)) && !reference.ignored,
  );
  return { ...owner, written, references, isConcerned: references.length > 0 || hasMoved(owner, entry) };
}

function descend(
  estate: Estate,
  member: string,
  { version, unprovenSince = version }: Pick<RolloutEntry, 'version' | 'unprovenSince'>,
) {
  const objects: Chain['objects'] = [];
  const written: Written = new Map();
  const found = new Map<string, ChainOwner | undefined>([[member, undefined]]);
  for (const key of found.keys()) {
    const { owners, sources } = estate.renderedBy(key);
    objects.push(...sources);
    const changed = sources.filter(({ resourceVersion }) => isAfter(resourceVersion, unprovenSince));
    for (const source of changed) written.set(sourceKey(source), source.resourceVersion);
    const readers = new Set(changed.flatMap((source) => estate.readersOf(source)));
    for (const next of [...owners, ...readers]) {
      const owner = found.has(next) ? undefined : estate.owner(next);
      if (!owner || (!readers.has(next) && waitsInItsOwnWave(owner))) continue;
      found.set(next, owner);
      if (owners.includes(next)) objects.push(owner.resource);
    }
  }
  return { objects, written, below: [...found.values()].filter((owner) => owner !== undefined) };
}

/** A nested owner that reads a changed source for itself may be in a later wave, which waits for this member. */
function waitsInItsOwnWave({ status, pods }: ChainOwner): boolean {
  return (
    !pods &&
    status !== undefined &&
    entriesOf(status).some((entry) => isActive(entry) && !isLetThrough(entry))
  );
}

/** True if the owner's resync has yet to end, so that its health says nothing. */
function noteDelivery(chain: Chain, owner: Link): boolean {
  const { name, status, references, written } = owner;
  if (!status || references.length === 0) return false;
  const { request, reason } = status;
  const causes = new Set([...(request?.causes ?? []), ...references.filter(isUndelivered)].map(sourceKey));
  const lagging = isLagging(references, written);
  if (!lagging && !(request && references.some((reference) => causes.has(sourceKey(reference)))))
    return false;
  if (!lagging && hasFailedResync(owner)) chain.failure ??= { reason, of: name };
  chain.waiting = true;
  return true;
}

function isLagging(references: StoredReference[], written: Written): boolean {
  return references.some((reference) => {
    const version = written.get(sourceKey(reference));
    return lags(reference.resourceVersion, version, version);
  });
}

function isAboutToRender(owner: ChainOwner, isDelivering: boolean): boolean {
  return !owner.pods && (isDelivering ? !hasFailedResync(owner) : owner.health === 'progressing');
}

function hasFailedResync({ status }: Pick<ChainOwner, 'status'>): boolean {
  return status?.request?.startedAt !== undefined && isVerdict(status);
}

/** Its last resync has failed, and no other has started. */
export function awaitsCorrection(status: ResyncStatus): boolean {
  const { request, correction } = status;
  if (request?.startedAt) return hasFailedResync({ status });
  return correction !== undefined && correction === request?.sourceVersion;
}

/** How the owners below a member fare that were failing when its request's change reached them. */
export function recoveryBelow(
  estate: Estate,
  member: string,
  { request, references: own }: ResyncStatus,
): Pick<Chain, 'objects'> & { awaited?: string; recovered?: boolean } {
  const version = request?.sourceVersion;
  const { objects, below, written } = descend(estate, member, { version });
  // A workload may read the member's source itself.
  const causes = new Set(request?.causes.map(sourceKey));
  for (const each of own) if (causes.has(sourceKey(each))) written.set(sourceKey(each), each.resourceVersion);
  let awaited: string | undefined;
  let recovered = false;
  for (const { name, status } of below) {
    const references = (status?.references ?? []).filter(
      (each) => written.has(sourceKey(each)) && !each.ignored,
    );
    if (!status || !version || references.length === 0) continue;
    const isCorrected = status.correction !== undefined && compareVersions(status.correction, version) >= 0;
    if (isLagging(references, written) && awaitsCorrection(status)) awaited ??= name;
    else if (hasFailedResync({ status })) return { objects };
    else if (isCorrected && status.request) awaited ??= name;
    else recovered ||= isCorrected;
  }
  return { objects, awaited, recovered };
}

/** What was unhealthy before the change, and has not moved since, says nothing about it. */
function hasMoved(
  { ordered, pods, resource }: ChainOwner,
  { version, unprovenSince = version }: RolloutEntry,
): boolean {
  return !ordered || isAfter(pods?.unchangedSince ?? resource.resourceVersion, unprovenSince);
}

function noteHealth(chain: Chain, { name, health, pods, status }: ChainOwner): void {
  // Our own trigger for another source makes it unready for a while.
  if (health === 'progressing' || (status?.request?.startedAt && status.phase === 'Resyncing'))
    chain.progressing ??= name;
  else if (health === 'unhealthy' && pods) chain.failure ??= { reason: REASONS.unhealthy, of: name };
  else if (health === 'unhealthy') chain.unhealthyOwner ??= name;
}

/** A deploy of its owner may be for this change. After a failure that is so while the tool tries again. */
export function isActive(entry: RolloutEntry): boolean {
  return !entry.undone && !entry.soaked && (!hasFailed(entry) || isOpen(entry));
}

/** What its owner renders can still change what the entry shows. */
export function isFollowed(entry: RolloutEntry): boolean {
  return isActive(entry) || (entry.unproven !== undefined && !hasFailed(entry));
}

export function isLetThrough({ startedAt, early }: RolloutEntry): boolean {
  return startedAt !== undefined && !early;
}

/** The owners whose deploys can change an object, nearest first. */
export function ancestorsOf(estate: Estate, object: Source | string): string[] {
  const found = new Set(estate.renderersOf(object));
  for (const key of found) {
    if (found.size > MOST_ANCESTORS) break;
    const read = (estate.owner(key)?.status?.references ?? []).filter((reference) => !isReported(reference));
    for (const parent of [key, ...read].flatMap((each) => estate.renderersOf(each))) found.add(parent);
  }
  return [...found];
}
