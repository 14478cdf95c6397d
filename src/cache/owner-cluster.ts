import type { OwnerId } from '../api/keys.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import type { OwnerSnapshot } from '../plan/identify.ts';
import { NotSynced } from '../runtime/errors.ts';
import type { CachedObject, ObjectCache, OwnerType } from './objects.ts';
import type { RecordCache } from './records.ts';
import type { Scope } from './scope.ts';

/** A cluster that holds owners and their records. */
export interface OwnerCluster {
  client: KubeClient;
  discovery: Discovery;
  objects: ObjectCache;
  records: RecordCache;
  scope: Scope;
  /** It is not the cluster that we run in, which holds the sources. */
  remote: boolean;
}

/** Throws `NotSynced` while the caches cannot be believed about this owner. */
export function takeSnapshot(
  { scope, records, remote }: OwnerCluster,
  { informer }: OwnerType,
  id: OwnerId,
): OwnerSnapshot & { owner: CachedObject | undefined } {
  const inScope = scope.includes(id.namespace);
  if (inScope && (!informer.isSynced(id.namespace) || !records.knows(id))) throw new NotSynced();
  const owner = informer.get(id.namespace, id.name);
  const record = records.get(id);
  return {
    inScope,
    remote,
    owner,
    record,
    lastKnown: record && !record.damaged ? undefined : records.lastKnown(id),
  };
}
