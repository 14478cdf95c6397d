// The checker's own watches. They go straight to the API server, and never to the controller.
import type { Api, Manifest, Type } from '../cluster/api.ts';
import { dataOf, RESYNC } from '../cluster/objects.ts';
import { eventually } from '../eventually.ts';
import { now } from '../time.ts';
import { type Fact, idOf, type Owner, type Signal } from './history.ts';

/** A leader stops writing when it has not renewed for this long. */
const LAPSE = 10_000;

interface Watched {
  type: Type;
  namespace?: string;
  stop?(): void;
}

function restOf({ metadata, spec, status }: Manifest) {
  if (status?.phase !== 'Current' || status.request) return undefined;
  const versions = status.references.map(({ kind, resourceVersion, ...place }) => [
    idOf({ kind, metadata: place }),
    Number(resourceVersion),
  ]);
  const id = idOf({ kind: spec.owner.kind, metadata: { ...metadata, name: spec.owner.name } });
  return { id, uid: status.ownerUID, versions: Object.fromEntries(versions) };
}

function startsTerm(before: Manifest | undefined, { spec }: Manifest) {
  if (!before || !spec.holderIdentity) return false;
  const silence = Date.parse(spec.renewTime) - Date.parse(before.spec.renewTime);
  return spec.holderIdentity !== before.spec.holderIdentity || silence >= LAPSE;
}

export class Witness {
  readonly facts: Fact[] = [];
  /** When any watch last had news, but for the Lease's. */
  lastNewsAt = 0;
  readonly #api: Api;
  readonly #watched = new Map<string, Watched>();
  readonly #signals = new Map<string, Signal[]>();
  readonly #sources = new Set<string>();
  readonly #latest = new Map<string, Manifest>();
  readonly #records = new Map<string, Manifest>();

  constructor(api: Api, owners: Owner[], lease: Manifest) {
    this.#api = api;
    this.#cover(lease);
    for (const { object, reads, trigger, followUp, sharedTrigger, delivery, deployed } of owners) {
      this.#cover({ ...RESYNC, metadata: object.metadata });
      for (const { source } of reads) this.#sources.add(this.#cover(source));
      for (const signal of [trigger, followUp, sharedTrigger, delivery, deployed].filter(
        (each) => each !== undefined,
      )) {
        const id = this.#cover(signal.object);
        const others = (this.#signals.get(id) ?? []).filter((other) => other.id !== signal.id);
        this.#signals.set(id, [...others, signal]);
      }
    }
  }

  /** Starts the watches anew. They skip versions in between, so nothing may be triggered meanwhile. */
  async connect(only: (type: Type) => boolean = () => true) {
    for (const watched of this.#watched.values()) {
      if (!only(watched.type)) continue;
      watched.stop?.();
      const watch = await eventually(() =>
        this.#api.watch(watched.type, { namespace: watched.namespace }, (event, object) =>
          event === 'DELETED' ? this.#gone(object) : this.#see(object),
        ),
      );
      watched.stop = watch.stop;
    }
  }

  stop() {
    for (const watched of this.#watched.values()) watched.stop?.();
  }

  /** Resolves when it has seen everything that the server held at the call. */
  async caughtUp() {
    for (const { type, namespace } of this.#watched.values()) {
      const objects = await this.#api.list(type, { namespace });
      const seen = (object: Manifest) => Number(this.#latest.get(idOf(object))?.metadata.resourceVersion);
      await eventually(() => objects.every((each) => seen(each) >= Number(each.metadata.resourceVersion)));
    }
  }

  recordOf({ object }: Owner) {
    return this.#records.get(idOf(object));
  }

  /** The versions of its sources at which the owner's record rests, if it does. */
  restingAt(owner: Owner): Record<string, number> | undefined {
    const record = this.recordOf(owner);
    return record && restOf(record)?.versions;
  }

  #cover({ apiVersion, kind, metadata }: Manifest) {
    const { namespace } = metadata;
    this.#watched.set(`${kind} ${namespace}`, { type: { apiVersion, kind }, namespace });
    return idOf({ kind, metadata });
  }

  #gone(object: Manifest) {
    this.#latest.delete(idOf(object));
    if (object.kind === RESYNC.kind) this.#records.delete(this.#ownerOf(object));
  }

  #ownerOf({ metadata, spec }: Manifest) {
    return idOf({ kind: spec.owner.kind, metadata: { ...metadata, name: spec.owner.name } });
  }

  #see(object: Manifest) {
    const id = idOf(object);
    const before = this.#latest.get(id);
    if (before?.metadata.resourceVersion === object.metadata.resourceVersion) return;
    this.#latest.set(id, object);
    const when = { version: Number(object.metadata.resourceVersion), at: now() };
    if (object.kind !== 'Lease') this.lastNewsAt = when.at;
    else if (startsTerm(before, object)) this.facts.push({ ...when, type: 'term' });
    if (this.#sources.has(id)) this.facts.push({ ...when, type: 'source', id, data: dataOf(object) });
    if (object.kind === RESYNC.kind) {
      this.#records.set(this.#ownerOf(object), object);
      const rest = restOf(object);
      if (rest) this.facts.push({ ...when, type: 'rest', ...rest });
    }
    if (before?.metadata.uid !== object.metadata.uid) return;
    for (const signal of this.#signals.get(id) ?? []) {
      const value = signal.read(object);
      if (value === undefined || value === signal.read(before!)) continue;
      this.facts.push({ ...when, type: 'signal', id: signal.id, value });
    }
  }
}
