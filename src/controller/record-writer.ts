import type { KubeObject, Resource } from '../adapter.ts';
import { conditionsOf } from '../api/conditions.ts';
import { type OwnerId, parseOwnerKey, resourceKey } from '../api/keys.ts';
import { RESYNC_KIND, RESYNCS, type ResyncStatus, type StoredRecord } from '../api/resync.ts';
import type { RecordCache } from '../cache/records.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError, isStale } from '../kube/errors.ts';
import { METADATA, pathOf } from '../kube/resources.ts';
import type { Clock } from '../runtime/clock.ts';

/** The server then stops tracking who wrote which field, which is half of its work on a record. */
const CLEAR_MANAGED_FIELDS = { op: 'add', path: '/metadata/managedFields', value: [{}] };

export interface RecordWriterOptions {
  client: KubeClient;
  clock: Clock;
  records: RecordCache;
}

/** Writes the records of one cluster, each only over the version that it was decided on. */
export class RecordWriter {
  protected readonly records: RecordCache;
  readonly #client: KubeClient;
  readonly #clock: Clock;
  readonly #writing = new Set<string>();

  constructor({ client, clock, records }: RecordWriterOptions) {
    this.records = records;
    this.#client = client;
    this.#clock = clock;
  }

  /** Our own write to the owner's record is on its way. */
  isWriting(owner: string): boolean {
    return this.#writing.has(owner);
  }

  /** Returns what was written, or undefined if the record is no longer `known`; it has then been read again. */
  async put(
    owner: Resource,
    status: ResyncStatus,
    known: StoredRecord | undefined,
    signal: AbortSignal,
  ): Promise<StoredRecord | undefined> {
    const key = resourceKey(owner);
    const [namespace, name] = this.records.placeOf(parseOwnerKey(key));
    const spec = { owner: { apiVersion: owner.apiVersion, kind: owner.type.kind, name: owner.name } };
    const ownerReferences = [{ uid: owner.uid, ...spec.owner }];
    const others = (known ?? this.records.lastKnown(parseOwnerKey(key)))?.otherConditions ?? [];
    const full = { conditions: [...conditionsOf(status, known, this.#clock.now()), ...others], ...status };
    // The rest of the answer would be what we sent, and encoding it is a twentieth of the server's work.
    const call = { signal, accept: METADATA };
    this.#writing.add(key);
    try {
      // A patch, so that labels and annotations from others stay.
      const written = known
        ? this.#client.patch<KubeObject>(
            pathOf(RESYNCS, namespace, name),
            'json',
            [
              { op: 'replace', path: '/metadata/resourceVersion', value: known.resourceVersion },
              ...(pointsTo(known, owner)
                ? []
                : [
                    { op: 'add', path: '/metadata/ownerReferences', value: ownerReferences },
                    { op: 'add', path: '/spec', value: spec },
                  ]),
              { op: 'add', path: '/status', value: full },
              ...(known.managedByUsAlone ? [CLEAR_MANAGED_FIELDS] : []),
            ],
            call,
          )
        : this.#client.create<KubeObject>(
            pathOf(RESYNCS, namespace),
            {
              apiVersion: RESYNCS.apiVersion,
              kind: RESYNC_KIND.kind,
              metadata: { name, namespace, ownerReferences },
              spec,
              status: full,
            },
            call,
          );
      return this.records.learn(await written, { spec, status: full });
    } catch (error) {
      if (!isStale(error)) throw error;
      await this.records.informer.read(namespace, name, signal);
      return undefined;
    } finally {
      this.#writing.delete(key);
    }
  }

  /** False if the record is no longer `known`. */
  async delete(owner: OwnerId, known: StoredRecord, signal: AbortSignal): Promise<boolean> {
    const { informer } = this.records;
    const [namespace, name] = this.records.placeOf(owner);
    try {
      await this.#client.delete(pathOf(RESYNCS, namespace, name), known.resourceVersion, { signal });
      informer.learnMissing(namespace, name, known);
      return true;
    } catch (error) {
      if (!isStale(error)) throw error;
      await informer.read(namespace, name, signal);
      return false;
    }
  }
}

/** Its `spec` and `ownerReferences` are as we would write them, so a patch can leave them out. */
function pointsTo({ damaged, ownerUID, ownerApiVersion }: StoredRecord, owner: Resource): boolean {
  return !damaged && ownerUID === owner.uid && ownerApiVersion === owner.apiVersion;
}

/** Its writes stay in the cache. */
export class DryRunRecordWriter extends RecordWriter {
  override put(
    owner: Resource,
    status: ResyncStatus,
    known: StoredRecord | undefined,
  ): Promise<StoredRecord> {
    const id = parseOwnerKey(resourceKey(owner));
    const [namespace] = this.records.placeOf(id);
    const record = { owner: { ...id, namespace }, resourceVersion: '', status, trigger: known?.trigger };
    this.records.pretend(id, record);
    return Promise.resolve(record);
  }

  override delete(owner: OwnerId): Promise<boolean> {
    this.records.pretend(owner, undefined);
    return Promise.resolve(true);
  }
}

/** The server will go on refusing until a person acts. Owners in a namespace that is being deleted need nobody. */
export function isRefusal(error: unknown): error is ApiError {
  return (
    error instanceof ApiError &&
    error.rejected &&
    ![401, 404, 429].includes(error.code) &&
    !error.message.includes('being terminated')
  );
}
