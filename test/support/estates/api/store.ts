// The storage of one cluster: one resourceVersion counter, and five minutes of history. No stored object is ever changed.
import type { Manifest } from '../../cluster/api.ts';
import { applyPatch, mergePatch } from '../../sim/api/patches.ts';
import { StatusError } from '../../sim/api/status-error.ts';
import { KINDS } from './kinds.ts';
import { afterWrite, difference, fieldsOf, type Writer } from './managed-fields.ts';

export interface Change {
  version: number;
  before?: Manifest;
  after?: Manifest;
  manager?: string;
}

/** etcd is compacted every five minutes, to the revision of five minutes before. This is the worst case. */
export const HISTORY = 300_000;
const FIRST_VERSION = 1000;

/** In whole seconds, as Kubernetes writes times. */
export const kubeTime = (time: number) => `${new Date(time).toISOString().slice(0, 19)}Z`;
export const keyOf = ({ metadata: { namespace = '', name } }: Manifest) => `${namespace}/${name}`;

export class Store {
  readonly name: string;
  readonly #now: () => number;
  readonly #objects = new Map<string, Map<string, Manifest>>();
  readonly #changes = new Map<string, Change[]>();
  readonly #listeners = new Map<string, Set<(change: Change) => void>>();
  readonly #lastApplied = new Map<string, Manifest>();
  readonly #creations = new Map<string, number>();
  /** When each revision was made. */
  readonly #times: number[] = [];

  constructor(name: string, now: () => number) {
    this.name = name;
    this.#now = now;
  }

  /** In a real cluster, Leases move the counter on while nothing else is written. */
  get version() {
    if (this.#now() - (this.#times.at(-1) ?? 0) > 2000) this.#times.push(this.#now());
    return FIRST_VERSION + this.#times.length - 1;
  }

  timeOf(version: number | string) {
    return this.#times[Number(version) - FIRST_VERSION];
  }

  /** The revision that made an object. Only the model knows this. */
  creationOf(uid: string) {
    return this.#creations.get(uid)!;
  }

  isCompacted(version: number) {
    return !(this.timeOf(version) >= this.#now() - HISTORY);
  }

  get(kind: string, namespace = '', name: string) {
    return this.#objects.get(kind)?.get(`${namespace}/${name}`);
  }

  live(object: Manifest) {
    return this.#objects.get(object.kind)?.get(keyOf(object));
  }

  list(kind: string, at = Infinity) {
    const undone = this.changesAfter(kind, at).reverse();
    const objects = undone.length > 0 ? new Map(this.#objects.get(kind)) : this.#objects.get(kind);
    for (const { before, after } of undone) {
      if (before) objects!.set(keyOf(before), before);
      else objects!.delete(keyOf(after!));
    }
    return [...(objects?.values() ?? [])];
  }

  childrenOf(kind: string, { metadata: { uid } }: Manifest) {
    return this.list(kind).filter(({ metadata }) => metadata.ownerReferences?.[0].uid === uid);
  }

  changesAfter(kind: string, version: number) {
    return version === Infinity ? [] : (this.#changes.get(kind) ?? []).filter((c) => c.version > version);
  }

  /** Gives the function that ends it. */
  on(kind: string, listener: (change: Change) => void) {
    const listeners = this.#listeners.get(kind) ?? new Set();
    this.#listeners.set(kind, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /** Creates or replaces. `applied` is what a server-side apply has sent. */
  put(writer: Writer, wanted: Manifest, applied?: Manifest) {
    const before = this.live(wanted);
    const diff = difference(before, wanted);
    const touched = [...diff.changed, ...diff.removed];
    if (before && touched.length === 0) return before;
    if (before?.immutable && touched.some((path) => path.startsWith('data')))
      throw new StatusError(422, 'field is immutable when `immutable` is set', wanted.metadata.name);
    const time = kubeTime(this.#now());
    const { uid, creationTimestamp = time, generation = 0, managedFields } = before?.metadata ?? {};
    const isNewSpec = touched.some((path) => !path.startsWith('metadata') && !this.#isStatus(wanted, path));
    const paths = applied && fieldsOf(applied);
    // The server works out the owners before it turns `stringData` into `data`.
    const owned = applied?.stringData ? { changed: paths!, removed: [] } : diff;
    // Once the list has been cleared, only an apply starts it again.
    const isTracked = !before || managedFields || applied;
    const metadata = {
      ...wanted.metadata,
      uid: uid ?? `${this.name}-${this.#creations.size}`,
      creationTimestamp,
      generation: wanted.spec ? generation + Number(isNewSpec) : undefined,
      managedFields: isTracked ? afterWrite(managedFields ?? [], writer, time, owned, paths) : undefined,
    };
    return this.#commit(before, { ...wanted, metadata }, writer.manager);
  }

  /** A merge patch. It does nothing if the object has gone. */
  patch(manager: string, object: Manifest, patch: object) {
    const live = this.live(object);
    return live && this.put({ manager }, mergePatch(live, patch));
  }

  setStatus(manager: string, object: Manifest, status: object) {
    const live = this.live(object);
    const subresource = KINDS[object.kind].hasStatus ? 'status' : undefined;
    return live && this.put({ manager, subresource }, { ...live, status: { ...live.status, ...status } });
  }

  /** A server-side apply, or with the operation `Update` a three-way merge as Helm 3 and kubectl make it. */
  apply(writer: Writer, object: Manifest) {
    const live = this.live(object);
    const key = `${writer.manager} ${object.kind} ${keyOf(object)}`;
    const merged = live ? applyPatch(live, this.#lastApplied.get(key), object) : object;
    this.#lastApplied.set(key, object);
    return this.put(writer, merged, writer.operation === 'Apply' ? object : undefined);
  }

  /** A write that no manager is recorded for: a binding, a deletion's start, or an edit of `managedFields` itself. */
  putUntracked(object: Manifest) {
    return this.#commit(this.live(object), object);
  }

  delete(object: Manifest) {
    const before = this.live(object);
    if (!before) return;
    this.#objects.get(before.kind)!.delete(keyOf(before));
    this.#record(before.kind, { version: this.#nextVersion(), before });
  }

  #isStatus({ kind }: Manifest, path: string) {
    return KINDS[kind].hasStatus && path.startsWith('status');
  }

  #nextVersion() {
    const version = this.version + 1;
    this.#times.push(this.#now());
    return version;
  }

  #commit(before: Manifest | undefined, object: Manifest, manager?: string) {
    const version = this.#nextVersion();
    const after: Manifest = { ...object, metadata: { ...object.metadata, resourceVersion: String(version) } };
    if (!before) this.#creations.set(after.metadata.uid, version);
    const objects = this.#objects.get(after.kind) ?? new Map();
    this.#objects.set(after.kind, objects.set(keyOf(after), after));
    this.#record(after.kind, { version, before, after, manager });
    return after;
  }

  #record(kind: string, change: Change) {
    if (!this.#changes.get(kind)?.push(change)) this.#changes.set(kind, [change]);
    for (const listener of this.#listeners.get(kind) ?? []) listener(change);
  }
}
