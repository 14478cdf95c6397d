import type { Change, Description, Explanation, Source } from '../adapter.ts';
import { type OwnerId, ownerKey, parseOwnerKey, resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { asOptedIn, intact } from '../api/resource.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { Cache } from '../cache/cache.ts';
import type { CachedObject, OwnerType } from '../cache/objects.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';
import type { ViewOptions } from '../cache/view.ts';
import { participantOf } from '../plan/participant.ts';
import type { Pace } from '../plan/peer.ts';
import { judgeOwner, type TrackingPolicy } from '../plan/tracking.ts';
import { messageOf } from '../runtime/errors.ts';
import type { KnownSources } from './known-sources.ts';
import { LenientView } from './lenient-view.ts';
import type { Owner } from './owner.ts';
import type { Refusals } from './refusals.ts';

const DOWNSTREAM = 'a downstream cluster';

/** The controller's settings, as far as the command knows them. */
export interface Rules extends Pace, TrackingPolicy {
  /** Empty for all. The caches may hold more. */
  namespaces: string[];
  excludeNamespaces: string[];
  namespaceSelector?: string;
  controllerNamespace: string;
  /** Adapters that are loaded only to tell what they would track. */
  switchedOff: string[];
  /** They come from the controller or its config file, and not from defaults. */
  certain: boolean;
}

/** What has been read of a cluster. */
interface Estate {
  cache: Cache;
  sources: KnownSources;
}

/** Every owner and every record in the caches, judged with the controller's own code. */
export function listOwners(estate: Estate, rules: Rules, refusals: Refusals): Owner[] {
  return estate.cache.ownerClusters
    .flatMap((ownerCluster) => ownersIn(estate, ownerCluster, rules, refusals))
    .sort(
      ({ id: a }, { id: b }) =>
        order(a.namespace, b.namespace) || order(a.kind, b.kind) || order(a.name, b.name),
    );
}

function order(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function ownersIn(estate: Estate, ownerCluster: OwnerCluster, rules: Rules, refusals: Refusals): Owner[] {
  const { cache } = estate;
  const records = new Map<string, NonNullable<Owner['record']>>();
  const inUse = new Set<string | undefined>();
  for (const record of ownerCluster.records.all()) {
    if (!record.status) continue;
    records.set(ownerKey(cache.ownerOf(record) ?? record.owner), { ...record, status: record.status });
    inUse.add(ownerCluster.objects.ownerType(record.owner)?.adapter.name);
  }
  // Without the controller's settings, its records are the better evidence of what is switched on.
  const switchedOff = rules.switchedOff.filter((name) => rules.certain || !inUse.has(name));

  const owners: Owner[] = [];
  for (const type of ownerCluster.objects.ownerTypes) {
    for (const [, entry] of type.informer.entries()) {
      const record = records.get(resourceKey(entry));
      records.delete(resourceKey(entry));
      const own = record?.status.ownerUID === entry.uid ? record : undefined;
      const owner = judge({ estate, ownerCluster, type, entry }, own, { ...rules, switchedOff });
      owners.push({ ...owner, refusal: refusals.of(entry.uid, record) });
    }
  }
  for (const [key, record] of records) {
    const id = parseOwnerKey(key);
    const type = ownerCluster.objects.ownerType(id);
    if (isGone(type, id)) continue;
    const elsewhere = placeOfSources(estate, ownerCluster, undefined, record.status);
    owners.push({
      id,
      ownerCluster,
      adapter: type?.adapter.name,
      record,
      elsewhere,
      related: new Set(),
      readable: () => [],
    });
  }
  return owners;
}

function isGone(type: OwnerType | undefined, { namespace }: OwnerId): boolean {
  const { informer } = type ?? {};
  if (!informer?.api) return false;
  return informer.isSynced(namespace) && (!informer.api.namespaced || informer.covers(namespace));
}

interface Candidate {
  estate: Estate;
  ownerCluster: OwnerCluster;
  type: OwnerType;
  entry: CachedObject;
}

function judge(
  { estate, ownerCluster, type, entry }: Candidate,
  record: Owner['record'],
  rules: Rules,
): Owner {
  const { adapter, kind } = type;
  const related = new Set<string>();
  const searches = new Set<string>();
  const view = viewOf(estate, ownerCluster, (dependency, query) => {
    related.add(dependency);
    if (query) searches.add(query.namespace);
  });
  const judged = judgeOwner(entry, type, view, record?.status, rules);
  const { tracking } = judged;
  // The controller keeps a record of an owner that it is stuck on, which is no sign of other settings.
  const agrees =
    judged.type === 'tracked' ||
    (judged.type === 'stuck' && (tracking ?? record?.status.stage === 'unobserved'));
  const objection = agrees ? undefined : { reason: judged.why.reason, message: judged.why.message };
  const obstacles = [
    whyOff(adapter.name, rules),
    whyOutOfScope(ownerCluster, entry.namespace, rules),
    objection,
  ];
  const [first, ...others] = obstacles.filter((obstacle) => obstacle !== undefined);
  const verdict = first && { ...first, message: [first, ...others].map(({ message }) => message).join(' ') };

  const recordHidden =
    !record && !ownerCluster.records.informer.isSynced(entry.namespace || rules.controllerNamespace);
  let read: Source[] | undefined;
  const readable = (): Source[] => {
    return (read ??= tracking ? kind.describe(asOptedIn(entry), view).references : []);
  };
  const forecast = (change: Change) => {
    try {
      return kind.forecast?.(intact(entry), change, viewOf(estate, ownerCluster));
    } catch (error) {
      return {
        reason: REASONS.adapterError,
        message: `The ${adapter.name} adapter failed: ${messageOf(error)}`,
        blocked: true,
      };
    }
  };
  return {
    id: parseOwnerKey(resourceKey(entry)),
    ownerCluster,
    adapter: adapter.name,
    labels: tracking?.description.labels ?? entry.labels,
    stamps: entry.stamps,
    health: tracking && kind.health?.(intact(entry)),
    tracking,
    record,
    participant:
      record && participantOf(entry, kind, { tracking, status: record.status }, rules.rolloutPolicies),
    ...(record || recordHidden ? { disputed: verdict } : { untracked: verdict }),
    recordHidden,
    elsewhere: placeOfSources(estate, ownerCluster, tracking?.description, record?.status),
    related,
    searches,
    readable,
    forecast: kind.forecast && forecast,
  };
}

/** Another cluster's sources are behind a kubeconfig in a Secret, which no command reads. */
function viewOf(
  { cache: { sources, namespaces }, sources: known }: Estate,
  { objects }: OwnerCluster,
  onRead?: ViewOptions['onRead'],
): LenientView {
  return new LenientView({ objects, sources, namespaces, onRead }, known);
}

/** Undefined for the cluster that the command reads. */
function placeOfSources(
  { sources }: Estate,
  ownerCluster: OwnerCluster,
  description?: Description,
  status?: ResyncStatus,
): string | undefined {
  if (description?.cluster) return `cluster ${description.cluster.name}`;
  if (status?.keptDownstream && !ownerCluster.remote) return DOWNSTREAM;
  if (description?.unwatched?.reason !== 'ClusterNotWatched') return undefined;
  // Our settings may mistake which cluster is the local one. A version that matches shows it.
  const local = status?.references.some(
    (stored) => sources.metadata(stored)?.resourceVersion === stored.resourceVersion,
  );
  return local ? undefined : DOWNSTREAM;
}

function whyOff(adapter: string, { switchedOff }: Rules): Explanation | undefined {
  if (!switchedOff.includes(adapter)) return undefined;
  return {
    reason: 'AdapterOff',
    message: `The ${adapter} adapter is off: set --${adapter} (adapters.${adapter}.enabled in the chart).`,
  };
}

function whyOutOfScope({ scope, remote }: OwnerCluster, own: string, rules: Rules): Explanation | undefined {
  if (remote) return undefined;
  return scope.exclusionOf(own, {
    ...rules,
    namespaces: rules.namespaces.length > 0 ? rules.namespaces : undefined,
    // A person may not be allowed to list namespaces.
    namespaceSelector: scope.informer?.isSynced() ? rules.namespaceSelector : undefined,
  });
}
