import type { Resource } from '../adapter.ts';
import type { Digester } from '../api/digest.ts';
import { parseOwnerKey } from '../api/keys.ts';
import type { Cache } from '../cache/cache.ts';
import type { ClusterPool } from '../cache/clusters/pool.ts';
import type { ClientFactory } from '../cache/clusters/remote-cluster.ts';
import { DependencyIndex } from '../cache/dependencies.ts';
import { Observer } from '../cache/observer.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';
import { EventRecorder } from '../kube/event-recorder.ts';
import type { OwnerMemory } from '../plan/action.ts';
import type { Settings } from '../plan/settings.ts';
import { withDeadline } from '../runtime/deadline.ts';
import { bugFramesOf, messageOf } from '../runtime/errors.ts';
import { WorkQueue } from '../runtime/workqueue.ts';
import { Scheduler } from '../scheduler/scheduler.ts';
import { Handlers } from './handlers.ts';
import { Reconciler } from './reconciler.ts';
import { DryRunRecordWriter, RecordWriter } from './record-writer.ts';
import { Recorder, type RecorderOptions } from './recorder.ts';
import { RolloutTracker } from './rollout-tracker.ts';
import { Verifier } from './verifier.ts';

/** A request that is silent fails sooner. This ends one that trickles, so that it holds no worker for good. */
const RECONCILE_DEADLINE = 120_000;
const EVENT_YIELD = { step: 200, longest: 10_000 };

export interface ControllerOptions {
  cache: Cache;
  settings: Settings;
  digester: Digester;
  rate: number;
  burst: number;
  telemetry: Omit<RecorderOptions, 'events' | 'adapterOf'>;
  /** For downstream clusters. */
  createClient: ClientFactory;
}

interface Writers {
  reconciler: Reconciler;
  records: RecordWriter;
  events: EventRecorder | undefined;
}

/** One term as leader: the queue of owners, and all writes to them and to their records. */
export class Controller {
  readonly memories = new Map<string, OwnerMemory>();
  readonly pool: ClusterPool;
  readonly tracker: RolloutTracker;
  readonly #options: ControllerOptions;
  readonly #queue: WorkQueue;
  readonly #handlers: Handlers;
  readonly #verifier: Verifier;
  readonly #writers = new Map<OwnerCluster, Writers>();
  #subscriptions: (() => void)[] = [];

  constructor(options: ControllerOptions) {
    this.#options = options;
    const { cache, settings, rate, burst, telemetry } = options;
    const { clock, log } = telemetry;
    const { memories } = this;
    const observer = new Observer(cache, { ...options, deleteGrace: settings.deleteGrace });
    const pool = (this.pool = observer.pool);
    const index = new DependencyIndex();
    const laneOf = (owner: string) => pool.clusterOf(owner) ?? parseOwnerKey(owner).namespace;
    const queue = (this.#queue = new WorkQueue({
      clock,
      laneOf,
      work: (key) => this.#work(key),
      onError: (key, error, failures) => this.#logFailure(key, error, failures),
    }));
    const scheduler = new Scheduler({
      clock,
      rate,
      burst,
      laneOf,
      wake: (owner) => queue.add(owner, 'urgent'),
      mayShareTarget: (owner, other) => this.#mayShareTarget(owner, other),
    });
    const requeue = (owner: string) => queue.add(owner, 'routine');
    const tracker = (this.tracker = new RolloutTracker({
      cache,
      observer,
      index,
      settings,
      memories,
      wake: requeue,
    }));
    const verifier = (this.#verifier = new Verifier({
      cache,
      observer,
      clock,
      isBusy: () => queue.depth > 0,
      onChecked: requeue,
      onError: (key, error, failures) => this.#logFailure(key, error, failures, 'verification'),
    }));
    for (const ownerCluster of cache.ownerClusters) {
      const { client, objects } = ownerCluster;
      const events = settings.dryRun
        ? undefined
        : new EventRecorder(client, clock, log, (since) => this.#yield(since));
      const records = new (settings.dryRun ? DryRunRecordWriter : RecordWriter)({ ...ownerCluster, clock });
      const adapterOf = (owner: Resource) => objects.ownerType(owner.type)?.adapter.name ?? '';
      const recorder = new Recorder({ ...telemetry, events, adapterOf });
      const parts = {
        ownerCluster,
        observer,
        index,
        memories,
        records,
        recorder,
        scheduler,
        verifier,
        tracker,
        settings,
        clock,
        requeue,
      };
      this.#writers.set(ownerCluster, { reconciler: new Reconciler(parts), records, events });
    }
    this.#handlers = new Handlers({
      cache,
      clock,
      index,
      pool,
      scheduler,
      queue,
      isKnown: (owner) => memories.has(owner),
      isWritingRecordOf: (owner) =>
        [...this.#writers.values()].some(({ records }) => records.isWriting(owner)),
    });
  }

  get queueDepth(): number {
    return this.#queue.depth;
  }

  start(): void {
    this.#subscriptions = [this.tracker, this.#handlers].map((listener) =>
      this.#options.cache.subscribe(listener),
    );
    this.#handlers.addEverything();
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    this.#handlers.stop();
    this.#verifier.stop();
    await this.#queue.stop();
    this.tracker.downstream?.close();
    this.pool.close();
    for (const { events } of this.#writers.values()) await events?.flush();
  }

  async #work(key: string): Promise<number | undefined> {
    const { clock, metrics } = this.#options.telemetry;
    const place = this.#options.cache.placeOf(parseOwnerKey(key));
    const reconciler = place && this.#writers.get(place.ownerCluster)?.reconciler;
    if (!reconciler) return undefined;
    const labels = { adapter: place.type.adapter.name };
    const startedAt = clock.monotonic();
    try {
      const result = await withDeadline(clock, RECONCILE_DEADLINE, (signal) =>
        reconciler.reconcile(key, place.type, signal),
      );
      return result.requeueAt;
    } catch (error) {
      metrics.reconcileErrors.inc(labels);
      throw error;
    } finally {
      metrics.reconcileDuration.observe(labels, (clock.monotonic() - startedAt) / 1000);
    }
  }

  #logFailure(key: string, error: unknown, failures: number, what = 'pass'): void {
    const { kind, namespace, name } = parseOwnerKey(key);
    const stack = bugFramesOf(error);
    const fields = { owner: `${kind} ${namespace}/${name}`, failures, error: messageOf(error), stack };
    this.#options.telemetry.log[stack ? 'error' : 'warn'](fields, `${what} failed, will retry`);
  }

  /** An owner that has not been looked at yet could share the target if it is of the same kind. */
  #mayShareTarget(owner: string, other: string): boolean {
    const target = this.memories.get(owner)?.target;
    if (other === owner || !target) return false;
    const known = this.memories.get(other);
    return known ? known.target === target : parseOwnerKey(other).kind === parseOwnerKey(owner).kind;
  }

  /** Triggers go before Events, but do not starve them. */
  async #yield(since: number): Promise<void> {
    const { clock } = this.#options.telemetry;
    while (this.#queue.urgentDepth > 0 && clock.monotonic() - since < EVENT_YIELD.longest) {
      await clock.sleep(EVENT_YIELD.step);
    }
  }
}
