import { LRUCache } from 'lru-cache';
import type { Condition, KubeObject, Resource } from '../adapter.ts';
import type { OwnerId } from '../api/keys.ts';
import {
  recordName,
  RESYNC_KIND,
  RESYNCS,
  type ResyncStatus,
  statusSchema,
  timestamp,
  TRIGGER_ANNOTATION,
} from '../api/resync.ts';
import { FIELD_MANAGER } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { isStale } from '../kube/errors.ts';
import { type ClusterAccess, Informer } from '../kube/informer/informer.ts';
import { groupOf, pathOf } from '../kube/resources.ts';

interface RawRecord extends KubeObject {
  metadata: KubeObject['metadata'] & { managedFields?: { manager?: string }[] };
  spec?: { owner?: { apiVersion: string; kind: string; name: string } };
  status?: { conditions?: (Condition & { lastTransitionTime?: string })[] };
}

export interface StoredRecord {
  /** With the record's namespace, also when the owner is cluster-scoped. */
  owner: OwnerId;
  resourceVersion: string;
  /** Undefined if someone has damaged it. */
  status?: ResyncStatus;
  readyChangedAt?: string;
  trigger?: string;
  /** It has `managedFields`, and they name nobody else. */
  managedByUsAlone?: boolean;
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

/** Most deleted records went with their owners, and on a standby nothing else would forget them. */
const DELETED = { maxSize: 50_000, sizeCalculation: () => 1, ttl: 3_600_000, ttlAutopurge: true };

/** The server then stops tracking who wrote which field, which is half of its work on a record. */
const CLEAR_MANAGED_FIELDS = { op: 'add', path: '/metadata/managedFields', value: [{}] };

/** Reads and writes the records of one cluster. In a dry run, writes stay in memory. */
export class RecordCache {
  readonly informer: Informer<StoredRecord>;
  readonly #options: RecordCacheOptions;
  readonly #unwritten = new Map<string, StoredRecord | undefined>();
  readonly #deleted = new LRUCache<string, ResyncStatus>(DELETED);

  constructor(options: RecordCacheOptions) {
    this.#options = options;
    this.informer = new Informer<StoredRecord>({
      ...options,
      name: RESYNC_KIND.kind,
      locate: () => options.discovery.locate(RESYNC_KIND),
      reduce: (object) => this.#reduce(object),
      onChange: (key, before, after) => {
        if (after) this.#deleted.delete(key);
        else if (before?.status) this.#deleted.set(key, before.status);
        options.onChange(before, after);
      },
    });
  }

  get(owner: OwnerId): StoredRecord | undefined {
    const [namespace, name] = this.#place(owner);
    const key = `${namespace}/${name}`;
    return this.#unwritten.has(key) ? this.#unwritten.get(key) : this.informer.get(namespace, name);
  }

  /** What a record held when it was deleted. It outlasts a term, and a standby has it too. */
  lastKnown(owner: OwnerId): ResyncStatus | undefined {
    return this.#deleted.get(this.#place(owner).join('/'));
  }

  /** The owner is not tracked, so a deleted record of it must not come back. */
  forget(owner: OwnerId): void {
    this.#deleted.delete(this.#place(owner).join('/'));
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

  /** Returns what was written, or undefined if the record is no longer `known`; it has then been read again. */
  async save(
    owner: Resource,
    status: ResyncStatus,
    known: StoredRecord | undefined,
  ): Promise<StoredRecord | undefined> {
    const id = {
      group: owner.type.group,
      kind: owner.type.kind,
      namespace: owner.namespace,
      name: owner.name,
    };
    const [namespace, name] = this.#place(id);
    if (this.#options.dryRun) {
      const record = { owner: { ...id, namespace }, resourceVersion: '', status, trigger: known?.trigger };
      this.#unwritten.set(`${namespace}/${name}`, record);
      return record;
    }
    const spec = { owner: { apiVersion: owner.apiVersion, kind: id.kind, name: owner.name } };
    const ownerReferences = [{ ...spec.owner, uid: owner.uid }];
    const full = { ...status, conditions: [readyCondition(status, known, this.#options.clock.now())] };
    const { client } = this.#options;
    return this.#unlessStale(namespace, name, async () => {
      // A patch, so that labels and annotations from others stay.
      const written = known
        ? client.patch<RawRecord>(pathOf(RESYNCS, namespace, name), 'json', [
            { op: 'replace', path: '/metadata/resourceVersion', value: known.resourceVersion },
            { op: 'add', path: '/metadata/ownerReferences', value: ownerReferences },
            { op: 'add', path: '/spec', value: spec },
            { op: 'add', path: '/status', value: full },
            ...(known.managedByUsAlone ? [CLEAR_MANAGED_FIELDS] : []),
          ])
        : client.create<RawRecord>(pathOf(RESYNCS, namespace), {
            apiVersion: RESYNCS.apiVersion,
            kind: RESYNC_KIND.kind,
            metadata: { name, namespace, ownerReferences },
            spec,
            status: full,
          });
      const record = await written;
      this.informer.learn(record);
      return this.#reduce(record);
    });
  }

  async delete(owner: OwnerId, known: StoredRecord): Promise<boolean> {
    const [namespace, name] = this.#place(owner);
    if (this.#options.dryRun) {
      this.#unwritten.set(`${namespace}/${name}`, undefined);
      return true;
    }
    const deleted = await this.#unlessStale(namespace, name, async () => {
      await this.#options.client.delete(pathOf(RESYNCS, namespace, name), known.resourceVersion);
      this.informer.learnMissing(namespace, name, known);
      return true;
    });
    return deleted ?? false;
  }

  /** Each version that we write arrives twice: as the answer, and on the watch. */
  #reduce(record: RawRecord): StoredRecord {
    const { namespace = '', name, resourceVersion } = record.metadata;
    const known = this.informer.get(namespace, name);
    return known?.resourceVersion === resourceVersion ? known : reduce(record);
  }

  #place(owner: OwnerId): [namespace: string, name: string] {
    return [owner.namespace || this.#options.controllerNamespace, recordName(owner)];
  }

  async #unlessStale<T>(namespace: string, name: string, write: () => Promise<T>): Promise<T | undefined> {
    try {
      return await write();
    } catch (error) {
      if (!isStale(error)) throw error;
      await this.informer.read(namespace, name);
      return undefined;
    }
  }
}

function reduce({ metadata, spec, status }: RawRecord): StoredRecord {
  const { apiVersion = '', kind = '', name = '' } = spec?.owner ?? {};
  return {
    owner: { group: groupOf(apiVersion), kind, namespace: metadata.namespace ?? '', name },
    resourceVersion: metadata.resourceVersion,
    status: statusSchema.safeParse(status).data,
    readyChangedAt: status?.conditions?.[0]?.lastTransitionTime,
    trigger: metadata.annotations?.[TRIGGER_ANNOTATION],
    managedByUsAlone: metadata.managedFields?.every(({ manager }) => manager === FIELD_MANAGER),
  };
}

function readyCondition(
  { phase, reason, message }: ResyncStatus,
  known: StoredRecord | undefined,
  now: number,
) {
  const ready = phase === 'Current';
  const kept = ready === (known?.status?.phase === 'Current') ? known?.readyChangedAt : undefined;
  const lastTransitionTime = kept ?? timestamp(now).replace(/\.\d+/, '');
  return { type: 'Ready', status: ready ? 'True' : 'False', reason, message, lastTransitionTime };
}
