import type { Explanation, Kind, Source } from '../adapter.ts';
import { type OwnerId, parseOwnerKey, resourceKey } from '../api/keys.ts';
import type { OwnerCluster } from '../cache/cache.ts';
import type { Outage } from '../cache/clusters/remote-cluster.ts';
import { dependencyKey } from '../cache/dependencies.ts';
import type { CachedObject, OwnerType } from '../cache/objects.ts';
import type { SourceCache } from '../cache/sources.ts';
import { CacheView, intact } from '../cache/view.ts';
import { Recorder } from '../controller/recorder.ts';
import { AdapterError, callAdapter, explainFailure, NotSynced } from '../plan/adapter-calls.ts';
import { track, type Tracking, vanishedReferences } from '../plan/tracking.ts';
import type { Context, Memory, Next } from './context.ts';
import { Ledger } from './ledger.ts';
import { reconcile } from './reconcile.ts';
import type { Round } from './round.ts';

const MOST_ROUNDS = 25;
export const MOST_REFERENCES = 1000;

/** One turn of an owner in the queue: finds out whether it is ours to track, and runs rounds until it rests. */
export class Pass {
  readonly #context: Context;
  readonly #key: string;
  readonly #id: OwnerId;
  readonly #ownerCluster: OwnerCluster;
  readonly #type: OwnerType;
  readonly #memory: Memory;
  readonly #view: CacheView;
  readonly #read = new Set<string>();
  readonly #live = new Set<string>();

  constructor(context: Context, key: string, ownerCluster: OwnerCluster, type: OwnerType) {
    this.#context = context;
    this.#key = key;
    this.#id = parseOwnerKey(key);
    this.#ownerCluster = ownerCluster;
    this.#type = type;
    this.#memory = context.memories.get(key) ?? {};
    context.memories.set(key, this.#memory);
    this.#view = new CacheView({
      objects: ownerCluster.objects,
      sourcesIn: (cluster) => (cluster ? context.remotes.get(cluster)?.watch : context.cache.sources),
      onRead: (thing) => this.#dependOn(thing),
    });
  }

  async run(): Promise<number | undefined> {
    const { gathering, index, rate } = this.#context;
    const news = gathering.serial;
    rate.claim(this.#key);
    try {
      for (let rounds = 0; rounds < MOST_ROUNDS; rounds++) {
        const next = await this.#round();
        if (next !== 'again') return next;
      }
      throw new Error('it keeps changing while it is looked at');
    } catch (error) {
      if (error instanceof NotSynced) return undefined;
      throw error;
    } finally {
      index.keep(this.#key, this.#read);
      gathering.arrive(this.#key, news);
      rate.giveBack(this.#key);
    }
  }

  async #round(): Promise<Next> {
    const { records, scope, remote } = this.#ownerCluster;
    const { namespace, name } = this.#id;
    if (!scope.includes(namespace)) return this.#forget();
    if (!this.#type.informer.isSynced(namespace) || !records.knows(this.#id)) throw new NotSynced();
    const owner = this.#type.informer.get(namespace, name);
    if (!owner) return this.#release();
    const recorded = records.get(this.#id)?.status;
    if (!remote && recorded?.keptDownstream && recorded.ownerUID === owner.uid) return this.#forget();

    const reporter = new Recorder(
      this.#context.audienceOf(this.#ownerCluster),
      this.#type.adapter.name,
      owner,
    );
    const ledger = new Ledger(
      this.#ownerCluster,
      this.#id,
      owner,
      this.#memory,
      reporter,
      this.#context.clock,
    );
    try {
      return await this.#look(owner, ledger, reporter);
    } catch (error) {
      if (!(error instanceof AdapterError)) throw error;
      if (owner.annotations.enabled?.toLowerCase() === 'false') return this.#release();
      const { phase, ...explanation } = explainFailure(this.#type.adapter.name, owner, error);
      return ledger.settle(phase, explanation);
    }
  }

  async #look(owner: CachedObject, ledger: Ledger, reporter: Recorder): Promise<Next> {
    const { adapter, kind, informer } = this.#type;
    const tracking = callAdapter(() =>
      track(owner, kind.describe(intact(owner), this.#view), adapter, this.#context.policy),
    );
    const { cluster, target, unwatched } = tracking.description;
    const exists = (source: Source) => this.#view.marks(source, cluster) !== undefined;
    tracking.references.push(...vanishedReferences(owner, tracking, ledger.status.references, exists));
    const tracked = tracking.references.length > 0;
    this.#warn(reporter, tracking.warnings, tracked ? unwatched : undefined);
    if (!tracked) return this.#release(true);
    if (unwatched) return this.#forget(true);
    if (tracking.references.length > MOST_REFERENCES) {
      const message = `It has ${tracking.references.length} references; exclude some, as at most ${MOST_REFERENCES} are tracked.`;
      return ledger.settle('Blocked', { reason: 'TooManyReferences', message });
    }

    if (kind.ordered && informer.api) void this.#context.order.isShared(informer.api);
    this.#memory.target = target && resourceKey(target);
    for (const reference of tracking.references)
      this.#dependOn(dependencyKey.source(cluster?.name ?? '', reference));
    const sources = this.#sourcesOf(tracking);
    if ('reason' in sources) return ledger.settle(sources.blocked ? 'Blocked' : 'Pending', sources);
    const { digester } = this.#context;
    const lens = { watch: sources, digester, baselineAfter: owner.seenAt };
    const round = this.#roundOf({ owner, tracking, ledger, reporter });
    return reconcile(round, lens, () => this.#live.clear());
  }

  #roundOf(parts: Pick<Round, 'owner' | 'tracking' | 'ledger' | 'reporter'>): Round {
    return {
      ...parts,
      context: this.#context,
      key: this.#key,
      ownerCluster: this.#ownerCluster,
      type: this.#type,
      view: this.#view,
      memory: this.#memory,
      isLive: (resource) => this.#live.has(resourceKey(resource)),
      readLive: (kind, namespace, name) => this.#readLive(kind, namespace, name),
    };
  }

  #sourcesOf({ description: { cluster }, references }: Tracking): SourceCache | Outage {
    const { remotes, cache } = this.#context;
    this.#useCluster(cluster?.name);
    if (!cluster) {
      const informers = cache.sources.informers;
      const listing = references.some(
        ({ kind, namespace }) => !informers[kind].isSynced(namespace) && !informers[kind].problem,
      );
      if (listing) throw new NotSynced();
      return cache.sources;
    }
    this.#dependOn(dependencyKey.cluster(cluster.name));
    const remote = remotes.acquire(cluster, this.#key);
    if (remote.outage) return remote.outage;
    if (!remote.watch?.synced) throw new NotSynced();
    return remote.watch;
  }

  #warn(reporter: Recorder, warnings: string[], unwatched: Explanation | undefined): void {
    const warned = [...warnings, unwatched?.message ?? ''].join('') || undefined;
    if (warned !== this.#memory.warned) {
      reporter.warn('InvalidConfiguration', warnings);
      if (unwatched) reporter.warn(unwatched.reason, [unwatched.message]);
    }
    this.#memory.warned = warned;
    this.#memory.unwatched = unwatched && this.#type.adapter.name;
  }

  /** Deletes the record, but only on the server's word: a cache can lag, and the record holds the baseline. */
  async #release(ownerExists = false): Promise<Next> {
    const { kind, informer } = this.#type;
    const { namespace, name } = this.#id;
    const record = this.#ownerCluster.records.get(this.#id);
    if (!record || !informer.api) return this.#forget(ownerExists);
    if (!this.#live.has(this.#key)) return this.#readLive(kind, namespace, name);
    return (await this.#ownerCluster.records.delete(this.#id, record)) ? this.#forget(ownerExists) : 'again';
  }

  #forget(keepWarnings = false): undefined {
    const { warned, unwatched } = this.#memory;
    this.#ownerCluster.records.forget(this.#id);
    this.#useCluster(undefined);
    if (keepWarnings && warned) this.#context.memories.set(this.#key, { warned, unwatched });
    else this.#context.memories.delete(this.#key);
    return undefined;
  }

  #useCluster(name: string | undefined): void {
    const { cluster } = this.#memory;
    if (cluster && cluster !== name) this.#context.remotes.release(cluster, this.#key);
    this.#memory.cluster = name;
  }

  async #readLive(type: Kind, namespace: string, name: string): Promise<'again'> {
    await callAdapter(() => this.#ownerCluster.objects.informerOf(type)).read(namespace, name);
    this.#live.add(resourceKey({ type, namespace, name }));
    return 'again';
  }

  #dependOn(thing: string): void {
    this.#read.add(thing);
    this.#context.index.add(this.#key, thing);
  }
}
