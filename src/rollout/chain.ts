// What follows from a member's deploy: the sources that it renders, their readers, and so on down to the pods.
import type { Description, Health, Resource, Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { isReported } from '../api/references.ts';
import { isVerdict, type ResyncStatus, type StoredReference } from '../api/resync.ts';
import type { Failure, RolloutEntry } from '../api/rollout-entry.ts';
import { isUndelivered } from '../api/stored-reference.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { entriesOf, hasFailed, isOpen } from './entries.ts';
import { lags } from './member.ts';

const MOST_NAMED = 20;
/** Ancestors of one source. Real estates have two or three. */
const MOST_ANCESTORS = 100;

/** An owner of any kind, tracked or not. */
export interface ChainOwner {
  key: string;
  name: string;
  resource: Resource;
  health: Health;
  /** Undefined unless it is tracked. */
  status?: ResyncStatus;
  /** Its resourceVersions compare with those of sources. */
  ordered: boolean;
  /** Of a workload. It `reads` these sources, by `sourceKey`, whether or not they are followed. */
  pods?: { reads: string[]; hasChecksum: boolean } & NonNullable<Description['template']>;
}

/** Who renders and who reads what, in the cluster that the controller runs in. Owners go by their keys. */
export interface Estate {
  renderedBy(owner: string): { owners: string[]; sources: (Source & { resourceVersion: string })[] };
  renderersOf(object: Source | string): string[];
  readersOf(source: Source): string[];
  owner(key: string): ChainOwner | undefined;
  seesWorkloads(): boolean;
}

export interface Chain {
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
  /** See `RolloutEntry.unproven`. */
  unproven?: string;
}

/** The version of each source that has been written since the change, by `sourceKey`. */
type Written = Map<string, string>;

/** An entry without a version is a resync that was asked for, which may have renewed anything. */
function isAfter(version: string, change: string | undefined): boolean {
  return !change || compareVersions(version, change) > 0;
}

/** Undefined if the member renders nothing that is in view. */
export function chainOf(estate: Estate, member: string, entry: RolloutEntry): Chain | undefined {
  const { objects, below, written } = descend(estate, member, entry);
  if (objects.length === 0) return undefined;
  const chain: Chain = { objects, waiting: false };
  const tracked: string[] = [];
  const followed = new Set<string>();
  let mayRenderMore = false;
  for (const owner of below) {
    // A workload also stays in its member's wave with the source that both read.
    const concerning =
      owner.pods && entry.version ? new Map([...written, [entry.source, entry.version]]) : written;
    const references = (owner.status?.references ?? []).filter(
      (reference) => concerning.has(sourceKey(reference)) && !reference.ignored,
    );
    for (const reference of references) followed.add(sourceKey(reference));
    if (references.length > 0) tracked.push(owner.key);
    const isDelivering = noteDelivery(chain, owner, references, concerning);
    if (!isDelivering && (references.length > 0 || hasMoved(owner, entry))) noteHealth(chain, owner);
    mayRenderMore ||= isAboutToRender(owner, isDelivering);
    chain.unproven ??= unrestarted(owner, references, concerning, entry);
  }
  // What has failed with an earlier change may be about to get the correction.
  if (entry.unprovenSince && mayRenderMore) chain.failure = undefined;
  if (entry.version && !estate.seesWorkloads()) chain.unproven ??= unseenReaders(written, followed);
  return { ...chain, tracked: tracked.length > 0 ? tracked.sort().slice(0, MOST_NAMED) : undefined };
}

function unseenReaders(written: Written, followed: Set<string>): string | undefined {
  const source = [...written.keys()].find((each) => !followed.has(each));
  return (
    source &&
    `It renders ${source}, and the controller may not list workloads to see whether their pods have run it.`
  );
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
function noteDelivery(
  chain: Chain,
  owner: ChainOwner,
  references: StoredReference[],
  written: Written,
): boolean {
  const { name, status } = owner;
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

/** Says so if a workload reads a written source that it does not follow, and its pods have not been replaced. */
function unrestarted(
  { name, pods, ordered }: ChainOwner,
  followed: StoredReference[],
  written: Written,
  { version, unprovenSince = version }: RolloutEntry,
): string | undefined {
  if (!pods || !version) return undefined;
  const missed = pods.reads.find((source) => {
    const writtenAt = written.get(source);
    if (!writtenAt || followed.some((reference) => sourceKey(reference) === source)) return false;
    const change = compareVersions(writtenAt, version) >= 0 ? version : unprovenSince;
    if (ordered && pods.arrivedAt) return !isAfter(pods.arrivedAt, change);
    // This process may have started after the template arrived, and then only a checksum shows that it did.
    return !pods.hasChecksum || (ordered && !isAfter(pods.unchangedSince, change));
  });
  return missed && `Nothing has restarted the pods of ${name}, which reads ${missed}.`;
}

/** A deploy of its owner may be for this change. After a failure that is so while the tool tries again. */
export function isActive(entry: RolloutEntry): boolean {
  return !entry.undone && !entry.soaked && (!hasFailed(entry) || isOpen(entry));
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
