import type { Resource } from '../adapter.ts';
import { parseOwnerKey, resourceKey } from '../api/keys.ts';
import type { StoredRecord } from '../api/resync.ts';
import { type DependencyIndex, dependencyKey } from '../cache/dependencies.ts';
import type { OwnerType } from '../cache/objects.ts';
import type { Observer } from '../cache/observer.ts';
import { type OwnerCluster, takeSnapshot } from '../cache/owner-cluster.ts';
import type { CacheView } from '../cache/view.ts';
import type { Next, OwnerMemory, Plan, Result, Save } from '../plan/action.ts';
import { isSameTrigger } from '../plan/delivery/trigger.ts';
import { identify } from '../plan/identify.ts';
import type { PlanInput } from '../plan/input.ts';
import { peerStatus } from '../plan/peer.ts';
import { plan } from '../plan/plan.ts';
import type { Settings } from '../plan/settings.ts';
import { isWriteDue, whenRefused } from '../plan/status.ts';
import { CycleFinder } from '../rollout/dependencies.ts';
import type { Clock } from '../runtime/clock.ts';
import { NotSynced } from '../runtime/errors.ts';
import type { Scheduler } from '../scheduler/scheduler.ts';
import { isRefusal, type RecordWriter } from './record-writer.ts';
import type { Recorder } from './recorder.ts';
import type { RolloutTracker } from './rollout-tracker.ts';
import { TriggerWriter } from './trigger-writer.ts';
import type { Verifier } from './verifier.ts';

const MOST_STEPS = 25;

export interface ReconcilerOptions {
  ownerCluster: OwnerCluster;
  observer: Observer;
  index: DependencyIndex;
  memories: Map<string, OwnerMemory>;
  records: RecordWriter;
  recorder: Recorder;
  scheduler: Scheduler;
  verifier: Verifier;
  tracker: RolloutTracker;
  settings: Settings;
  clock: Clock;
  /** Has the owner reconciled again, after more urgent work. */
  requeue: (owner: string) => void;
}

/** What one reconcile has learned from the server. */
interface LiveReads {
  objects: Set<string>;
  ordered?: boolean;
}

/** Brings one owner of one cluster at a time up to date: snapshot, observe, plan, act, and again. */
export class Reconciler {
  readonly #options: ReconcilerOptions;
  readonly #triggers: TriggerWriter;
  readonly #cycles = new CycleFinder();

  constructor(options: ReconcilerOptions) {
    this.#options = options;
    const { client, objects } = options.ownerCluster;
    this.#triggers = new TriggerWriter({
      ...options,
      client,
      objects,
      save: (next, signal) => this.#save(next, signal),
    });
  }

  async reconcile(key: string, type: OwnerType, signal: AbortSignal): Promise<Result> {
    const { ownerCluster, observer, index, recorder, scheduler, verifier, tracker } = this.#options;
    const view = observer.viewFor(ownerCluster, (...dependency) => index.add(key, ...dependency));
    const live: LiveReads = { objects: new Set() };
    const end = scheduler.begin(key);
    try {
      for (let step = 0; step < MOST_STEPS; step++) {
        const input = await this.#observe(key, type, view, live, signal);
        tracker.observed(key, input);
        const planned = plan(input);
        tracker.planned(key, input, planned);
        if ('owner' in input.subject) recorder.report(input.subject.owner, ...(planned.reports ?? []));
        if (planned.sawNewContent) live.objects.clear();
        const next = await this.#execute(key, type, planned, input, live, signal);
        if (next === 'replan') continue;
        verifier.want(key, planned.verify ?? false, input.checked);
        return next;
      }
      throw new Error('it keeps changing while it is reconciled');
    } catch (error) {
      if (error instanceof NotSynced) return {};
      throw error;
    } finally {
      index.keep(key, view.dependencies);
      end();
    }
  }

  async #observe(
    key: string,
    type: OwnerType,
    view: CacheView,
    live: LiveReads,
    signal: AbortSignal,
  ): Promise<PlanInput> {
    const { ownerCluster, observer, memories, recorder, scheduler, tracker, settings, clock } = this.#options;
    const id = parseOwnerKey(key);
    if (!memories.has(key)) memories.set(key, {});
    const snapshot = takeSnapshot(ownerCluster, type, id);
    const { subject, memory, reports } = identify(
      snapshot,
      memories.get(key) ?? {},
      type,
      view,
      settings,
      (digest) => observer.digester.canCompare(digest),
    );
    memories.set(key, memory);
    const { owner, record } = snapshot;
    if (owner) recorder.report(owner, ...reports);

    const tracking = subject.type === 'tracked' ? subject.tracking : undefined;
    const comparable = tracking && type.kind.ordered && !ownerCluster.remote && !tracking.description.cluster;
    const ordered = comparable ? (live.ordered ?? observer.isOrdered(type)) : false;
    const sources =
      subject.type === 'tracked' && owner ? await observer.observe(owner, subject, view, signal) : undefined;
    const statusOf = (other: Resource) => {
      const otherKey = resourceKey(other);
      return peerStatus(other, ownerCluster.records.get(parseOwnerKey(otherKey)), memories.get(otherKey));
    };
    return {
      id: { ...id, type: type.kind },
      subject,
      type,
      record,
      memory,
      sources,
      settings,
      cluster: {
        view,
        quietView: observer.viewFor(ownerCluster, undefined),
        ordered,
        live: live.objects,
        aheadOfWatch: type.informer.isAheadOfWatch(id.namespace, id.name),
        isWatched: (kind) => ownerCluster.objects.watches(kind),
        isMissing: (source) => view.isMissing(source),
      },
      others: {
        statusOf,
        awaitedStatusOf: (other) => {
          view.dependOn(dependencyKey.record(resourceKey(other)));
          return ownerCluster.scope.includes(other.namespace) ? statusOf(other) : undefined;
        },
        rollouts: tracker.rollouts,
        estate: tracker.renderings?.estateFor((dependency) => view.dependOn(dependency)),
        isEstateListed: tracker.isSeeded,
        estateIn: (cluster, description) => tracker.downstream?.estateOf(key, cluster, description),
        matching: tracker.matching,
        cycles: this.#cycles,
        opensAt: (other, interval) => scheduler.opensAt(resourceKey(other), interval),
      },
      checked: this.#options.verifier.checked(key),
      now: clock.now(),
      monotonic: clock.monotonic(),
      newToken: () => clock.uuid(),
    };
  }

  async #execute(
    key: string,
    type: OwnerType,
    { memory, action }: Plan,
    input: PlanInput,
    live: LiveReads,
    signal: AbortSignal,
  ): Promise<Next> {
    const { ownerCluster, observer, memories, records } = this.#options;
    memories.set(key, memory);
    switch (action.type) {
      case 'read':
        await ownerCluster.objects.informerOf(action.kind).read(action.namespace, action.name, signal);
        live.objects.add(resourceKey({ ...action, type: action.kind }));
        return 'replan';
      case 'read-rendered':
        await this.#options.tracker.readRendered(key, action, signal);
        live.objects.add(action.id);
        return 'replan';
      case 'probe-order':
        live.ordered = await observer.probeOrder(type);
        return 'replan';
      case 'save':
        return (await this.#save({ memory, action }, signal)) ? action.next : 'replan';
      case 'defer':
        return action.next;
      case 'trigger': {
        const isStillPlanned = () => isSameTrigger(action, plan(input).action);
        const { error, ...rest } = await this.#triggers.write(action, isStillPlanned, signal);
        const next = await this.#execute(key, type, rest, input, live, signal);
        if (error) throw error as Error;
        return next;
      }
      case 'delete-record':
        return (await records.delete(parseOwnerKey(key), action.record, signal))
          ? this.#forget(key, memory)
          : 'replan';
      case 'forget':
        return this.#forget(key, memory);
    }
  }

  async #save(
    { memory, action }: Plan & { action: Save },
    signal: AbortSignal,
  ): Promise<StoredRecord | undefined> {
    const { memories, recorder, scheduler, settings, tracker } = this.#options;
    const { owner } = action;
    memories.set(resourceKey(owner), memory);
    const stored = isWriteDue(action) ? await this.#put(memory, action, signal) : action.record;
    if (!stored) return undefined;
    memories.set(resourceKey(owner), action.memory);
    recorder.report(owner, ...tracker.recorded(resourceKey(owner), action.status, action.reports));
    if (stored !== action.record) this.#wakeDependants(resourceKey(owner));
    const covered =
      memory.target === undefined ? undefined : action.reports.find((report) => report.type === 'covered');
    if (covered) {
      const changedAt = Date.parse(covered.request.changedAt);
      scheduler.covered({
        owner: resourceKey(owner),
        interval: settings.minInterval,
        retry: false,
        changedAt,
      });
    }
    return stored;
  }

  async #put(memory: OwnerMemory, save: Save, signal: AbortSignal): Promise<StoredRecord | undefined> {
    const { memories, records, recorder, clock } = this.#options;
    try {
      return await records.put(save.owner, save.status, save.record, signal);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const refused = whenRefused(memory, save, error.message, clock.now());
      memories.set(resourceKey(save.owner), refused.memory);
      recorder.report(save.owner, ...refused.reports);
      throw error;
    }
  }

  #wakeDependants(key: string): void {
    const { index, requeue } = this.#options;
    for (const dependant of index.readersOf(dependencyKey.record(key)))
      if (dependant !== key) requeue(dependant);
  }

  /** Warnings are remembered, so that they are not given again. */
  #forget(key: string, { adapter, warned, unwatched }: OwnerMemory): Result {
    const { ownerCluster, observer, memories } = this.#options;
    ownerCluster.records.forget(parseOwnerKey(key));
    observer.pool.release(key);
    if (memories.get(key)?.recorded) this.#wakeDependants(key);
    if (warned) memories.set(key, { adapter, warned, unwatched });
    else memories.delete(key);
    return {};
  }
}
