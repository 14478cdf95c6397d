import type { KubeObject, Reference, Source, SourceKind } from '../../adapter.ts';
import type { Digester, Payload } from '../../api/digest.ts';
import { sourceKey } from '../../api/keys.ts';
import { hasCode, TooLargeError } from '../../kube/errors.ts';
import { currentVersion } from '../../kube/informer/pager.ts';
import { Reflector, type Sink } from '../../kube/informer/reflector.ts';
import { compareVersions } from '../../kube/resource-version.ts';
import { pathOf } from '../../kube/resources.ts';
import { backoff } from '../../runtime/backoff.ts';
import { withDeadline } from '../../runtime/deadline.ts';
import { messageOf, NotSynced } from '../../runtime/errors.ts';
import type { Freshness, SourceReader } from '../observe.ts';
import { snapshotOf, type SourceSnapshot, type ValuesPart, valuesPartOf } from '../snapshot.ts';
import {
  metadataOf,
  SHARED_READ_LIMIT,
  SOURCE_APIS,
  type SourceCacheOptions,
  type SourceMetadata,
} from '../sources.ts';
import { WriteLog } from '../write-log.ts';

/** Hundreds of clusters can be away for days. */
const RETRY = { longest: 30_000 };
/** GETs that fail for less than this do not mark the cluster as unreachable. */
const HICCUP = 2000;
const REFUSAL_KEPT = 5000;
/** The connection that served a run of GETs is closed after this, which leaves one for each watched kind. */
const LINGER = 1000;

export interface RemoteSourcesOptions extends SourceCacheOptions {
  digester: Digester;
  /** Runs a request that every cluster makes at a start, when few enough of them are under way. */
  admit: <T>(request: () => Promise<T>) => Promise<T>;
}

interface Answer {
  /** When its GET started, on the monotonic clock. */
  askedAt: number;
  metadata?: SourceMetadata;
  snapshot?: SourceSnapshot;
  /** It is asked for in vain until a person acts. */
  refusal?: Error;
}

interface Entry {
  source: Source;
  parts: ValuesPart[];
  answer?: Answer;
}

/**
 * The digests of those sources of another cluster that owners read. Nothing is listed or kept of the others:
 * a watch says when to fetch one again. No reconcile waits for the cluster; the owners are woken instead.
 */
export class RemoteSources implements SourceReader {
  readonly writes = new WriteLog();
  readonly #options: RemoteSourcesOptions;
  readonly #signal: AbortSignal;
  readonly #entries = new Map<string, Entry>();
  readonly #stale = new Set<Entry>();
  /** Each kind that is watched. A source is fetched only once the watch of its kind has a version to start from. */
  readonly #started = new Map<SourceKind, boolean>();
  readonly #problems = new Map<SourceKind | 'fetch', string>();
  #fetching = false;
  #cancelLinger: (() => void) | undefined;

  constructor(options: RemoteSourcesOptions, signal: AbortSignal) {
    this.#options = options;
    this.#signal = signal;
    signal.addEventListener('abort', () => this.#cancelLinger?.());
  }

  get synced(): boolean {
    return [...this.#started.values()].every(Boolean);
  }

  get problem(): string | undefined {
    return [...this.#problems.values()][0];
  }

  isFollowed(source: Source): boolean {
    return this.#entries.has(sourceKey(source));
  }

  /** Follows these sources and no others. */
  follow(sources: Reference[]): void {
    const wanted = new Map(sources.map((source) => [sourceKey(source), source]));
    for (const [key, entry] of this.#entries) {
      if (wanted.delete(key)) continue;
      this.#entries.delete(key);
      this.#stale.delete(entry);
    }
    for (const [key, { kind, namespace, name, ...read }] of wanted) {
      const part = valuesPartOf(read);
      const entry = { source: { kind, namespace, name }, parts: part ? [part] : [] };
      this.#entries.set(key, entry);
      if (!this.#started.has(kind)) void this.#watch(kind);
      this.#refresh(entry);
    }
  }

  whyUnwatched(): undefined {
    return undefined;
  }

  metadata(source: Source): SourceMetadata | undefined {
    return this.#entries.get(sourceKey(source))?.answer?.metadata;
  }

  hasFetched(): boolean {
    return true;
  }

  /** Whether there is an answer about each of these. */
  knows(sources: Source[]): boolean {
    return sources.every((source) => this.#entries.get(sourceKey(source))?.answer);
  }

  snapshot(
    source: Source,
    _: Digester,
    { notBefore = 0 }: Freshness,
    part?: ValuesPart,
  ): Promise<SourceSnapshot | undefined> {
    const entry = this.#entries.get(sourceKey(source));
    const answer = entry?.answer;
    if (!answer) return Promise.reject(new NotSynced());
    if (part && !entry.parts.includes(part)) entry.parts.push(part);
    const lacking = answer.askedAt < notBefore || (part && answer.snapshot?.values.has(part) === false);
    const age = this.#options.clock.monotonic() - answer.askedAt;
    if (lacking || (answer.refusal && age > REFUSAL_KEPT)) this.#refresh(entry);
    if (lacking) return Promise.reject(new NotSynced());
    return answer.refusal ? Promise.reject(answer.refusal) : Promise.resolve(answer.snapshot);
  }

  async #watch(kind: SourceKind): Promise<void> {
    const { client, clock, admit, onRelist } = this.#options;
    const collection = { client, path: pathOf(SOURCE_APIS[kind]), metadataOnly: true };
    const written = (object: KubeObject) => {
      const { namespace = '', name, resourceVersion } = object.metadata;
      const entry = this.#entries.get(sourceKey({ kind, namespace, name }));
      const known = entry?.answer?.metadata?.resourceVersion;
      if (!entry || known === resourceVersion) return;
      if (known && compareVersions(resourceVersion, known) > 0) this.writes.add(entry.source, known, object);
      this.#refresh(entry);
    };
    const sink: Sink = {
      replace: async () => {
        const version = await admit(() => currentVersion(collection, this.#signal));
        this.#started.set(kind, true);
        for (const entry of this.#entries.values())
          if (entry.source.kind === kind) this.#refresh(entry, 'forget');
        return version;
      },
      changed: written,
      deleted: written,
      relisting: (reason) => onRelist?.(reason),
      connected: () => this.#report(kind, undefined),
      failed: (error) => this.#report(kind, messageOf(error)),
    };
    this.#started.set(kind, false);
    // It ends on a 404, which for these kinds is a proxy that does not know the cluster at present.
    for (let failures = 1; !this.#signal.aborted; failures++) {
      await new Reflector(collection, sink, clock, this.#signal, RETRY).run();
      if (!this.#signal.aborted) sink.failed(new Error('the server answers 404'));
      await clock.sleep(backoff(clock, failures, RETRY), this.#signal);
    }
  }

  #refresh(entry: Entry, what?: 'forget'): void {
    if (what) entry.answer = undefined;
    if (!this.#started.get(entry.source.kind)) return;
    this.#stale.add(entry);
    if (!this.#fetching) void this.#fetchAll();
  }

  /** One at a time, so that a cluster needs one connection for them, and answers cannot overtake each other. */
  async #fetchAll(): Promise<void> {
    const { client, clock, cluster, listener } = this.#options;
    this.#fetching = true;
    this.#cancelLinger?.();
    let [failures, askedAt] = [0, 0];
    for (const entry of this.#stale) {
      this.#stale.delete(entry);
      if (failures === 0) askedAt = clock.monotonic();
      try {
        entry.answer = await this.#fetch(entry);
        failures = 0;
        listener.onChange(cluster, entry.source, false);
      } catch (error) {
        if (this.#signal.aborted) return;
        if (this.#entries.get(sourceKey(entry.source)) === entry) this.#stale.add(entry);
        if (clock.monotonic() - askedAt >= HICCUP) this.#report('fetch', messageOf(error));
        await clock.sleep(backoff(clock, ++failures, RETRY, error), this.#signal);
      }
    }
    this.#fetching = false;
    this.#report('fetch', undefined);
    if (!this.#signal.aborted) this.#cancelLinger = clock.setTimer(LINGER, () => client.closeIdle());
  }

  async #fetch({ source, parts }: Entry): Promise<Answer> {
    const { client, clock, marks } = this.#options;
    const path = pathOf(SOURCE_APIS[source.kind], source.namespace, source.name);
    const askedAt = clock.monotonic();
    this.#signal.throwIfAborted();
    try {
      const found = await withDeadline(clock, SHARED_READ_LIMIT, (signal) =>
        client.find<Payload & KubeObject>(path, { signal }),
      );
      return found
        ? {
            askedAt,
            metadata: metadataOf(found, marks),
            snapshot: await snapshotOf(source, found, parts, this.#options),
          }
        : { askedAt };
    } catch (error) {
      if (hasCode(error, 403) || error instanceof TooLargeError) return { askedAt, refusal: error };
      throw error;
    }
  }

  #report(part: SourceKind | 'fetch', problem: string | undefined): void {
    const { cluster, listener, log } = this.#options;
    const before = this.problem;
    if (problem) this.#problems.set(part, problem);
    else this.#problems.delete(part);
    if (Boolean(before) === Boolean(this.problem)) return;
    if (problem) log.warn({ error: problem }, 'watch failed');
    else log.info('watch restored');
    listener.onHealth(cluster);
  }
}
