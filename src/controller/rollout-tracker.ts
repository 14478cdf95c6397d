import type { Resource, Source } from '../adapter.ts';
import { parseOwnerKey, resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { Cache, CacheListener } from '../cache/cache.ts';
import { type DependencyIndex, dependencyKey } from '../cache/dependencies.ts';
import type { CachedObject, OwnerType } from '../cache/objects.ts';
import type { Observer } from '../cache/observer.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';
import type { Action, OwnerMemory, Plan, Report } from '../plan/action.ts';
import { latestStatus } from '../plan/identify.ts';
import type { OtherOwners, PlanInput } from '../plan/input.ts';
import { participantOf } from '../plan/participant.ts';
import type { Settings } from '../plan/settings.ts';
import { judgeOwner } from '../plan/tracking.ts';
import { isFollowed } from '../rollout/chain.ts';
import { entriesOf, isOpen } from '../rollout/entries.ts';
import { Rollouts } from '../rollout/rollouts.ts';
import { WaitQueues } from '../rollout/wait-queues.ts';
import { Credentials } from './credentials.ts';
import { DownstreamRenderings } from './downstream-renderings.ts';
import { Renderings } from './renderings.ts';
import { unlessNotSynced } from './unless-not-synced.ts';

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

export interface TrackerOptions {
  cache: Cache;
  observer: Observer;
  index: DependencyIndex;
  memories: ReadonlyMap<string, OwnerMemory>;
  settings: Settings;
  wake: (owner: string) => void;
}

/** Keeps the rollouts of one term in step with each plan and each record. */
export class RolloutTracker implements CacheListener {
  readonly rollouts: Rollouts;
  /** Absent unless there is a policy, or a tool's owners can render tracked workloads. */
  readonly renderings: Renderings | undefined;
  /** These two are absent if there is no policy. */
  readonly downstream: DownstreamRenderings | undefined;
  readonly matching: OtherOwners['matching'];
  readonly #credentials: Credentials;
  readonly #cache: Cache;
  readonly #observer: Observer;
  readonly #settings: Settings;
  readonly #memories: TrackerOptions['memories'];
  readonly #queues: WaitQueues;
  readonly #reserved = new Set<string>();
  readonly #stops = new Map<string, Stop>();
  readonly #stopOf = new Map<string, string>();
  #isSeeded = false;

  constructor(options: TrackerOptions) {
    const { cache, observer, index, settings, wake } = options;
    this.#cache = cache;
    this.#observer = observer;
    this.#settings = settings;
    this.#memories = options.memories;
    this.#queues = new WaitQueues(wake);
    this.rollouts = new Rollouts((...change) => this.#queues.onChange(...change));
    const hasPolicies = Boolean(settings.rolloutPolicies?.length);
    this.rollouts.isComplete = !hasPolicies;
    const onChange = (source: Source) => {
      for (const reader of index.readersOf(dependencyKey.source('', source))) wake(reader);
    };
    this.#credentials = new Credentials({ cache, observer, onChange });
    if (!hasPolicies && cache.ownerClusters.every(({ objects }) => objects.stampKeys.length === 0)) return;
    this.renderings = new Renderings({
      withUntracked: hasPolicies,
      sources: cache.sources,
      caches: [
        ...cache.ownerClusters.map(({ objects, remote }) => ({
          objects,
          order: remote ? undefined : observer.order,
        })),
        ...(cache.observed ? [{ objects: cache.observed, order: observer.order }] : []),
      ],
      tracked: {
        statusOf: (owner) => this.#statusOf(owner),
        readersOf: (source) => index.readersOf(dependencyKey.source('', source)),
      },
    });
    if (!hasPolicies) return;
    const types = cache.ownerClusters.flatMap(({ objects }) => [
      ...objects.ownerTypes,
      ...objects.observedTypes,
    ]);
    const adapters = [...new Set(types.map(({ adapter }) => adapter))];
    this.downstream = new DownstreamRenderings({
      local: cache.sourceOptions,
      pool: observer.pool,
      adapters,
      wake,
    });
    this.matching = {
      credentialsOf: (source, keys) => this.#credentials.of(source, keys),
      unseal: (...sealed) => observer.digester.unseal(...sealed),
    };
  }

  /** `renderings` has taken in every kind. */
  get isSeeded(): boolean {
    return this.#isSeeded;
  }

  onChange(cluster: string, source: Source, listing: boolean): void {
    if (cluster || !listing || !this.renderings) return;
    this.renderings.sourceChanged(source);
    this.#credentials.sourceChanged(source);
  }

  onResource(resource: Resource): void {
    if (!this.renderings || !this.#isSeeded) return;
    this.renderings.objectChanged(resource);
    const isStore = this.#cache.ownerClusters.some(({ objects }) =>
      objects.producerContext.includes(resource.type),
    );
    if (isStore) this.#credentials.addProducers();
    else this.#credentials.objectChanged(resource);
  }

  /** A producer that could not be judged while a kind was being listed can be now. */
  onHealth(cluster: string): void {
    if (!cluster && this.#isSeeded) this.#credentials.addProducers();
  }

  /** Each plan tells of its own record. */
  onRecord(): void {}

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
  #seed(): void {
    if (this.#isSeeded || !this.renderings) return;
    const { ownerClusters, namespaces, sources, observed } = this.#cache;
    const informers = ownerClusters.flatMap(({ objects, records, scope }) => [
      ...objects.informers,
      records.informer,
      scope.informer,
    ]);
    if (
      [...informers, ...(observed?.informers ?? []), namespaces].some(
        (informer) => informer?.isSynced() === false,
      )
    )
      return;
    if (!Object.values(sources.informers).every(({ settled }) => settled)) return;
    this.renderings.addAll();
    this.#credentials.addProducers();
    for (const ownerCluster of ownerClusters) {
      for (const type of ownerCluster.objects.ownerTypes)
        for (const [, owner] of type.informer.entries()) this.#place(ownerCluster, type, owner);
    }
    this.rollouts.isComplete = this.#isSeeded = true;
  }

  /** Undefined unless it is tracked. */
  #statusOf(owner: CachedObject): ResyncStatus | undefined {
    const { scope, records } = this.#cache.placeOf(owner.type)?.ownerCluster ?? {};
    if (!records || !scope?.includes(owner.namespace)) return undefined;
    const key = resourceKey(owner);
    return latestStatus(owner, records.get(parseOwnerKey(key)), this.#memories.get(key));
  }

  #place(ownerCluster: OwnerCluster, type: OwnerType, owner: CachedObject): void {
    if (!ownerCluster.scope.includes(owner.namespace)) return;
    const [key, status] = [resourceKey(owner), this.#statusOf(owner)];
    const view = this.#observer.viewFor(ownerCluster, undefined);
    const decision = unlessNotSynced(() => judgeOwner(owner, type, view, status, this.#settings));
    this.renderings?.claim(key, decision?.tracking?.description);
    // One that has been planned is placed again, as its credentials were not known then.
    if (!status || decision?.type === 'untracked' || decision?.type === 'unwatched') return;
    const participant = participantOf(
      owner,
      type.kind,
      { ...decision, status },
      this.#settings.rolloutPolicies,
    );
    this.rollouts.update(key, participant && { ...participant, ...this.matching });
    this.recorded(key, status, []);
  }

  /** Brings the caches of the cluster that the owner deploys to up to date with what it renders. */
  async readRendered(
    key: string,
    action: Action & { type: 'read-rendered' },
    signal: AbortSignal,
  ): Promise<void> {
    if (!this.downstream?.read(key, action)) await this.renderings?.read(action.objects, signal);
  }

  /** Before each plan. An owner that has been relabelled must not find itself in the wave that it has left. */
  observed(key: string, input: PlanInput): void {
    this.#seed();
    const { subject } = input;
    const [now, before] = [
      subject.type === 'tracked' ? subject.tracking.placement : undefined,
      this.rollouts.placementOf(key),
    ];
    if (now && before && (now.policy !== before.policy || now.wave !== before.wave))
      this.#update(key, input, undefined);
  }

  /** At once after each plan, so that the next plan of any other owner counts on it. */
  planned(key: string, input: PlanInput, { memory, action, waiting }: Plan): void {
    if (!this.renderings) return;
    const { subject } = input;
    this.renderings.claim(key, 'tracking' in subject ? subject.tracking?.description : undefined);
    const isRead = action.type === 'read' || action.type === 'read-rendered';
    if (action.type === 'trigger') this.#reserved.add(key);
    else if (!isRead) this.#reserved.delete(key);
    this.#update(key, input, memory.draft?.status);
    // After a read there is another plan, which may yet take a slot that it was offered.
    if (!isRead && action.type !== 'probe-order') this.#queues.set(key, waiting);
  }

  #update(key: string, { subject, type }: PlanInput, planned: ResyncStatus | undefined): void {
    const isMember = subject.type === 'tracked' || subject.type === 'stuck';
    const participant = isMember
      ? participantOf(
          subject.owner,
          type.kind,
          { ...subject, status: planned ?? subject.status },
          this.#settings.rolloutPolicies,
        )
      : undefined;
    const fillsWave = participant && this.rollouts.populationOf(participant.placement) === 0;
    this.rollouts.update(
      key,
      participant && { ...participant, ...this.matching, reserved: this.#reserved.has(key) },
    );
    if (!participant || !entriesOf(participant.status).some(isFollowed)) this.downstream?.release(key);
    if (fillsWave) for (const rollout of this.rollouts.all()) this.#queues.wakeDoubters(rollout);
    if (!participant) this.#leaveStop(key);
  }

  /** Gives the reports of a save, in which a stop that another owner has announced is marked. */
  recorded(key: string, status: ResyncStatus, reports: Report[]): Report[] {
    this.#leaveStop(key);
    const { rollout, reason } = status;
    if (!rollout || status.stage !== 'gated' || !STOPS.includes(reason)) return reports;
    const open = entriesOf(status).filter(isOpen);
    const entry = open.find(({ haltedBy }) => haltedBy) ?? open[0];
    const id = [
      rollout.policy,
      reason,
      entry?.credentials?.[0] ?? entry?.source,
      entry?.haltedBy?.changedAt,
    ].join(' ');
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
