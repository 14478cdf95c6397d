import { parseOwnerKey, resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { Cache } from '../cache/cache.ts';
import type { CachedObject, OwnerType } from '../cache/objects.ts';
import type { Observer } from '../cache/observer.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';
import type { Plan, Report } from '../plan/action.ts';
import { latestStatus } from '../plan/identify.ts';
import type { PlanInput } from '../plan/input.ts';
import { participantOf } from '../plan/participant.ts';
import type { Settings } from '../plan/settings.ts';
import { judgeOwner } from '../plan/tracking.ts';
import { entriesOf, isOpen } from '../rollout/entries.ts';
import { Rollouts } from '../rollout/rollouts.ts';
import { WaitQueues } from '../rollout/wait-queues.ts';
import { NotSynced } from '../runtime/errors.ts';

/** A rollout stops for a person at these, which is said once for all of its owners. */
const STOPS: string[] = [
  REASONS.rolloutHalted,
  REASONS.awaitingApproval,
  REASONS.invalidValues,
  REASONS.valuesEmptied,
  REASONS.valuesEncrypted,
];

interface Stop {
  policy: string;
  reason: string;
  owners: Set<string>;
}

/** Keeps the rollouts of one term in step with each plan and each record. */
export class RolloutTracker {
  readonly rollouts: Rollouts;
  readonly #cache: Cache;
  readonly #observer: Observer;
  readonly #settings: Settings;
  readonly #queues: WaitQueues;
  readonly #reserved = new Set<string>();
  readonly #stops = new Map<string, Stop>();
  readonly #stopOf = new Map<string, string>();

  constructor(cache: Cache, observer: Observer, settings: Settings, wake: (owner: string) => void) {
    this.#cache = cache;
    this.#observer = observer;
    this.#settings = settings;
    this.#queues = new WaitQueues(wake);
    this.rollouts = new Rollouts((...change) => this.#queues.onChange(...change));
    this.rollouts.isComplete = !settings.rolloutPolicies?.length;
  }

  countStops(): { policy: string; reason: string; count: number }[] {
    const stops = [...this.#stops.values()];
    return (this.#settings.rolloutPolicies ?? []).flatMap(({ name }) =>
      STOPS.map((reason) => ({
        policy: name,
        reason,
        count: stops.filter((stop) => stop.policy === name && stop.reason === reason).length,
      })),
    );
  }

  /** Places every owner once all are in the caches, as those with a change must not wait until each is reconciled. */
  seed(): void {
    if (this.rollouts.isComplete) return;
    const { ownerClusters, namespaces } = this.#cache;
    const informers = ownerClusters.flatMap(({ objects, records, scope }) => [
      ...objects.informers,
      records.informer,
      scope.informer,
    ]);
    if ([...informers, namespaces].some((informer) => informer?.isSynced() === false)) return;
    for (const ownerCluster of ownerClusters) {
      for (const type of ownerCluster.objects.ownerTypes)
        for (const [, owner] of type.informer.entries()) this.#place(ownerCluster, type, owner);
    }
    this.rollouts.isComplete = true;
  }

  #place(ownerCluster: OwnerCluster, type: OwnerType, owner: CachedObject): void {
    const key = resourceKey(owner);
    const status = latestStatus(owner, ownerCluster.records.get(parseOwnerKey(key)));
    if (!status || !ownerCluster.scope.includes(owner.namespace) || this.rollouts.of(key)) return;
    const view = this.#observer.viewFor(ownerCluster, undefined);
    const verdict = unlessNotSynced(() => judgeOwner(owner, type, view, status, this.#settings));
    if (verdict?.type === 'untracked' || verdict?.type === 'unwatched') return;
    this.rollouts.update(
      key,
      participantOf(owner, type.kind, { ...verdict, status }, this.#settings.rolloutPolicies),
    );
    this.recorded(key, status, []);
  }

  /** At once after each plan, so that the next plan of any other owner counts on it. */
  planned(key: string, { subject, type }: PlanInput, { memory, action, waiting }: Plan): void {
    const { rolloutPolicies = [] } = this.#settings;
    if (rolloutPolicies.length === 0) return;
    const isMember = subject.type === 'tracked' || subject.type === 'stuck';
    const participant = isMember
      ? participantOf(
          subject.owner,
          type.kind,
          { ...subject, status: memory.draft?.status ?? subject.status },
          rolloutPolicies,
        )
      : undefined;
    if (action.type === 'trigger') this.#reserved.add(key);
    else if (action.type !== 'read') this.#reserved.delete(key);
    this.rollouts.update(key, participant && { ...participant, reserved: this.#reserved.has(key) });
    // After a read there is another plan, which may yet take a slot that it was offered.
    if (action.type !== 'read' && action.type !== 'probe-order') this.#queues.set(key, waiting);
    if (!participant) this.#leaveStop(key);
  }

  /** Gives the reports of a save, in which a stop that another owner has announced is marked. */
  recorded(key: string, status: ResyncStatus, reports: Report[]): Report[] {
    this.#leaveStop(key);
    const { rollout, reason } = status;
    if (!rollout || status.stage !== 'gated' || !STOPS.includes(reason)) return reports;
    const open = entriesOf(status).filter(isOpen);
    const entry = open.find(({ haltedBy }) => haltedBy) ?? open[0];
    const id = [rollout.policy, reason, entry?.source, entry?.haltedBy?.changedAt].join(' ');
    const known = this.#stops.get(id);
    const stop = known ?? { policy: rollout.policy, reason, owners: new Set<string>() };
    stop.owners.add(key);
    this.#stops.set(id, stop);
    this.#stopOf.set(key, id);
    return known
      ? reports.map((report) => (report.type === 'troubled' ? { ...report, announced: true } : report))
      : reports;
  }

  #leaveStop(key: string): void {
    const id = this.#stopOf.get(key);
    if (id === undefined) return;
    this.#stopOf.delete(key);
    const owners = this.#stops.get(id)?.owners;
    if (owners?.delete(key) && owners.size === 0) this.#stops.delete(id);
  }
}

function unlessNotSynced<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof NotSynced) return undefined;
    throw error;
  }
}
