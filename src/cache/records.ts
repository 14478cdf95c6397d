import { LRUCache } from 'lru-cache';
import type { KubeObject } from '../adapter.ts';
import { splitConditions } from '../api/conditions.ts';
import type { OwnerId } from '../api/keys.ts';
import {
  APPROVE_ANNOTATION,
  recordName,
  RESYNC_KIND,
  type StoredRecord,
  TRIGGER_ANNOTATION,
} from '../api/resync.ts';
import { readStatus } from '../api/stored-status.ts';
import { FIELD_MANAGER } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { type ClusterAccess, Informer } from '../kube/informer/informer.ts';
import { groupOf } from '../kube/resources.ts';
import { jsonEqual } from '../runtime/equal.ts';

interface RawRecord extends KubeObject {
  metadata: KubeObject['metadata'] & {
    managedFields?: { manager?: string }[];
    ownerReferences?: { uid?: string }[];
  };
  spec?: { owner?: { apiVersion: string; kind: string; name: string } };
  status?: { conditions?: unknown };
}

export interface RecordCacheOptions extends ClusterAccess {
  discovery: Discovery;
  namespaces?: string[];
  /** Holds the records of cluster-scoped owners. */
  controllerNamespace: string;
  dryRun: boolean;
  onChange(before: StoredRecord | undefined, after: StoredRecord | undefined): void;
  onHealth(): void;
}

const MOST_LOST = 50_000;
/** Most deleted records went with their owners, and on a standby nothing else would forget them. */
const LOST_FOR = 3_600_000;

/** The records of one cluster. */
export class RecordCache {
  readonly informer: Informer<StoredRecord>;
  readonly #options: RecordCacheOptions;
  readonly #unwritten = new Map<string, StoredRecord | undefined>();
  readonly #lost = new LRUCache<string, { record: StoredRecord; cancel: () => void }>({
    dispose: ({ cancel }) => cancel(),
    maxSize: MOST_LOST,
    sizeCalculation: () => 1,
  });

  constructor(options: RecordCacheOptions) {
    this.#options = options;
    this.informer = new Informer<StoredRecord>({
      ...options,
      name: RESYNC_KIND.kind,
      locate: () => options.discovery.locate(RESYNC_KIND),
      reduce: (object) => this.#reduce(object),
      onChange: (key, before, after) => {
        if (after && !after.damaged) this.#lost.delete(key);
        else if (before && !before.damaged) this.#keepLost(key, before);
        options.onChange(before, after);
      },
    });
  }

  get(owner: OwnerId): StoredRecord | undefined {
    const [namespace, name] = this.placeOf(owner);
    const key = `${namespace}/${name}`;
    return this.#unwritten.has(key) ? this.#unwritten.get(key) : this.informer.get(namespace, name);
  }

  /** The record before it was deleted or damaged. It outlasts a term, and a standby has it too. */
  lastKnown(owner: OwnerId): StoredRecord | undefined {
    return this.#lost.get(this.placeOf(owner).join('/'))?.record;
  }

  /** The owner is not tracked, so a deleted record of it must not come back. */
  forget(owner: OwnerId): void {
    this.#lost.delete(this.placeOf(owner).join('/'));
  }

  /** Whether `get` can be believed for this owner. */
  knows(owner: OwnerId): boolean {
    const served = this.informer.api !== undefined || this.#options.dryRun;
    return served && this.informer.isSynced(owner.namespace || this.#options.controllerNamespace);
  }

  *all(): Generator<StoredRecord> {
    for (const [key, record] of this.informer.entries()) if (!this.#unwritten.has(key)) yield record;
    for (const record of this.#unwritten.values()) if (record) yield record;
  }

  /** Takes in a write of ours: the metadata that the server answered with, and what was sent. */
  learn(answer: KubeObject, sent: Pick<RawRecord, 'spec' | 'status'>): StoredRecord {
    const { namespace = '', name, resourceVersion } = answer.metadata;
    const known = this.informer.get(namespace, name);
    if (known?.resourceVersion === resourceVersion) return known;
    // Through JSON, as the server has it: an adapter's memo can be any value.
    const written = Object.assign(answer, JSON.parse(JSON.stringify(sent)) as typeof sent);
    this.informer.learn(written);
    return this.#reduce(written);
  }

  /** In a dry run, stands in for a write. Undefined is a deletion. */
  pretend(owner: OwnerId, record: StoredRecord | undefined): void {
    this.#unwritten.set(this.placeOf(owner).join('/'), record);
  }

  #keepLost(key: string, record: StoredRecord): void {
    const cancel = this.#options.clock.setTimer(LOST_FOR, () => this.#lost.delete(key));
    this.#lost.set(key, { record, cancel });
  }

  /** Each version that we write arrives twice: as the answer, and on the watch. */
  #reduce(record: RawRecord): StoredRecord {
    const { namespace = '', name, resourceVersion } = record.metadata;
    const known = this.informer.get(namespace, name);
    return known?.resourceVersion === resourceVersion ? known : reduce(record, this.#options.clock.now());
  }

  /** Where the owner's record is, or would be. */
  placeOf(owner: OwnerId): [namespace: string, name: string] {
    return [owner.namespace || this.#options.controllerNamespace, recordName(owner)];
  }
}

function reduce({ metadata, spec, status: stored }: RawRecord, now: number): StoredRecord {
  const { apiVersion = '', kind = '', name = '' } = spec?.owner ?? {};
  const owner = { group: groupOf(apiVersion), kind, namespace: metadata.namespace ?? '', name };
  const ownerUID = metadata.ownerReferences?.[0]?.uid;
  const { annotations = {} } = metadata;
  const { conditions, ...rest } = stored ?? {};
  const { status, damaged } = readStatus(stored && rest, now);
  const misnamed =
    recordName(owner) !== metadata.name || (ownerUID !== undefined && ownerUID !== status?.ownerUID);
  return {
    owner,
    // The same string as the status holds, unless they differ: this is kept for every owner.
    ownerUID: ownerUID === status?.ownerUID ? status?.ownerUID : ownerUID,
    ownerApiVersion: ownerApiVersionOf(metadata, spec),
    resourceVersion: metadata.resourceVersion,
    status,
    damaged: damaged ?? misnamed,
    ...splitConditions(conditions),
    trigger: annotations[TRIGGER_ANNOTATION],
    approval: annotations[APPROVE_ANNOTATION],
    managedByUsAlone: metadata.managedFields?.every(({ manager }) => manager === FIELD_MANAGER),
  };
}

function ownerApiVersionOf(
  { ownerReferences }: RawRecord['metadata'],
  spec: RawRecord['spec'],
): string | undefined {
  const alone = [{ uid: ownerReferences?.[0]?.uid, ...spec?.owner }];
  return jsonEqual(ownerReferences, alone) ? spec?.owner?.apiVersion : undefined;
}
