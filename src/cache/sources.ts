import { LRUCache } from 'lru-cache';
import type { KubeObject, Source, SourceKind } from '../adapter.ts';
import type { Digester, Payload } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import { type ClusterAccess, Informer } from '../kube/informer/informer.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { CONFIG_MAPS, pathOf, SECRETS } from '../kube/resources.ts';
import { withDeadline } from '../runtime/deadline.ts';
import type { Freshness, SourceReader } from './observe.ts';
import { snapshotOf, type SourceSnapshot, type ValuesPart } from './snapshot.ts';
import { SourceNames } from './source-names.ts';
import { WriteLog } from './write-log.ts';

export const SOURCE_APIS = { Secret: SECRETS, ConfigMap: CONFIG_MAPS };
const CACHED_KEYS = 20_000;
/** Milliseconds for a request whose answer several reconciles wait for. */
export const SHARED_READ_LIMIT = 30_000;

export interface SourceMetadata {
  resourceVersion: string;
  marks?: Record<string, string>;
  /** Only under `SourceCacheOptions.keepsUids`. */
  uid?: string;
}

export interface SourceListener {
  /** `listing` is true when the source came, went or had its marks changed. */
  onChange(cluster: string, source: Source, listing: boolean): void;
  onHealth(cluster: string): void;
}

export interface SourceCacheOptions extends ClusterAccess {
  /** Empty for the cluster that the controller runs in. */
  cluster: string;
  namespaces?: string[];
  /** The labels and annotations to keep. */
  marks: string[];
  /** Some copies name their original by its UID. */
  keepsUids?: boolean;
  listener: SourceListener;
}

interface Fetch {
  startedAt: number;
  digester: Digester;
  parts: ValuesPart[];
  /** Undefined when the source does not exist. */
  result: Promise<SourceSnapshot | undefined>;
  /** Set once the answer is in. */
  resourceVersion?: string;
}

/** The metadata of the local cluster's Secrets and ConfigMaps, and digests of those that are asked for. */
export class SourceCache implements SourceReader {
  readonly informers: Record<SourceKind, Informer<SourceMetadata>>;
  readonly names: Record<SourceKind, SourceNames> = {
    Secret: new SourceNames(() => this.informers.Secret.entries()),
    ConfigMap: new SourceNames(() => this.informers.ConfigMap.entries()),
  };
  readonly writes = new WriteLog();
  readonly #options: SourceCacheOptions;
  /** Lets a source's many owners share one GET. An entry is never older than the metadata. */
  readonly #fetches = new LRUCache<string, Fetch>({ maxSize: CACHED_KEYS });
  /** Of the sources of which several parts are read, so that one GET serves them all after the next write too. */
  readonly #parts = new LRUCache<string, ValuesPart[]>({
    maxSize: CACHED_KEYS,
    sizeCalculation: (parts) => parts.length,
  });

  constructor(options: SourceCacheOptions) {
    this.#options = options;
    this.informers = { Secret: this.#informer('Secret'), ConfigMap: this.#informer('ConfigMap') };
  }

  get problem(): string | undefined {
    return this.informers.Secret.problem ?? this.informers.ConfigMap.problem;
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.informers.Secret.run(signal), this.informers.ConfigMap.run(signal)]);
  }

  metadata(source: Source): SourceMetadata | undefined {
    return isReported(source) ? undefined : this.informers[source.kind].get(source.namespace, source.name);
  }

  /** False where that cannot be told. */
  isMissing(source: Source): boolean {
    return !this.whyUnwatched(source) && !this.metadata(source);
  }

  whyUnwatched({ kind, namespace }: Source): string | undefined {
    if (isReported({ kind })) return 'is known only to its adapter';
    const informer = this.informers[kind];
    if (!informer.covers(namespace))
      return 'is not watched: add its namespace to --namespaces (namespaces in the chart)';
    if (informer.isSynced(namespace)) return undefined;
    return `cannot be watched (${informer.problem ?? 'it is being listed'})`;
  }

  hasFetched(source: Source): boolean {
    return this.#fetches.has(sourceKey(source));
  }

  snapshot(
    source: Source,
    digester: Digester,
    { notBefore = 0 }: Freshness,
    part?: ValuesPart,
  ): Promise<SourceSnapshot | undefined> {
    const key = sourceKey(source);
    const known = this.#fetches.get(key);
    const hasPart = !part || known?.parts.includes(part);
    if (known?.digester === digester && known.startedAt >= notBefore && hasPart) return known.result;
    const parts = [...new Set([...(this.#parts.get(key) ?? known?.parts ?? []), ...(part ? [part] : [])])];
    if (parts.length > 1) this.#parts.set(key, parts);
    const fetch: Fetch = {
      startedAt: this.#options.clock.monotonic(),
      digester,
      parts,
      result: this.#fetch(source, digester, parts),
    };
    this.#fetches.set(key, fetch, { size: 1 });
    fetch.result.then(
      (snapshot) => {
        fetch.resourceVersion = snapshot?.resourceVersion;
        const size = (snapshot?.keys.size ?? 0) + 1;
        if (this.#fetches.peek(key) === fetch) this.#fetches.set(key, { ...fetch }, { size });
      },
      () => this.#fetches.peek(key) === fetch && this.#fetches.delete(key),
    );
    return fetch.result;
  }

  async #fetch(source: Source, digester: Digester, parts: ValuesPart[]): Promise<SourceSnapshot | undefined> {
    const { client, clock, cluster } = this.#options;
    const path = pathOf(SOURCE_APIS[source.kind], source.namespace, source.name);
    // Not with the signal of one reconcile, as many share the answer.
    const payload = await withDeadline(clock, SHARED_READ_LIMIT, (signal) =>
      client.find<Payload & KubeObject>(path, { signal }),
    );
    return payload && snapshotOf(source, payload, parts, { cluster, digester, clock });
  }

  #informer(kind: SourceKind): Informer<SourceMetadata> {
    const { cluster, client, clock, log, namespaces, listener } = this.#options;
    return new Informer<SourceMetadata>({
      name: kind,
      client,
      clock,
      log,
      namespaces,
      metadataOnly: true,
      locate: () => Promise.resolve(SOURCE_APIS[kind]),
      reduce: (object, previous) => {
        const { namespace = '', name } = object.metadata;
        if (previous) this.writes.add({ kind, namespace, name }, previous.resourceVersion, object);
        const metadata = metadataOf(object, this.#options.marks);
        return this.#options.keepsUids ? { ...metadata, uid: object.metadata.uid } : metadata;
      },
      // What was fetched before an outage or a new list may be from a history that a restore has undone.
      onRelist: (reason) => {
        this.#fetches.clear();
        this.#options.onRelist?.(reason);
      },
      onHealth: () => {
        if (this.problem) this.#fetches.clear();
        listener.onHealth(cluster);
      },
      onChange: (key, before, after) => {
        const slash = key.indexOf('/');
        const source = { kind, namespace: key.slice(0, slash), name: key.slice(slash + 1) };
        if (!before || !after) this.names[kind].update(key, after !== undefined);
        this.#forgetOlder(source, before, after);
        const listing = !before || !after || JSON.stringify(before.marks) !== JSON.stringify(after.marks);
        listener.onChange(cluster, source, listing);
      },
    });
  }

  #forgetOlder(source: Source, before: SourceMetadata | undefined, after: SourceMetadata | undefined): void {
    const key = sourceKey(source);
    const fetched = this.#fetches.peek(key)?.resourceVersion;
    // Versions go backwards when etcd is restored.
    const forward = after && compareVersions(after.resourceVersion, before?.resourceVersion ?? '0') > 0;
    if (!fetched || !forward || compareVersions(fetched, after.resourceVersion) < 0)
      this.#fetches.delete(key);
  }
}

/** Keeps only the labels and annotations that `names` has. */
export function metadataOf({ metadata }: KubeObject, names: string[]): SourceMetadata {
  let marks: Record<string, string> | undefined;
  for (const name of names) {
    const value = metadata.annotations?.[name] ?? metadata.labels?.[name];
    if (value !== undefined) (marks ??= {})[name] = value.slice(0, 253);
  }
  const { resourceVersion } = metadata;
  return marks ? { resourceVersion, marks } : { resourceVersion };
}
