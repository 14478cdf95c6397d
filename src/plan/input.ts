import type { Adapter, Description, Kind, OwnerKind, Resource, Source, View } from '../adapter.ts';
import type { ObjectId } from '../api/keys.ts';
import type { ResyncStatus, StoredRecord } from '../api/resync.ts';
import type { CycleFinder } from '../rollout/dependencies.ts';
import type { Estate } from '../rollout/estate.ts';
import type { Participant } from '../rollout/member.ts';
import type { Rollouts } from '../rollout/rollouts.ts';
import type { Stopwatch } from '../rollout/stopwatch.ts';
import type { OwnerMemory, StatusSummary } from './action.ts';
import type { Comparison, Observed } from './changes/compare.ts';
import type { Timing } from './gates/timing.ts';
import type { IdentifiedOwner } from './identify.ts';
import type { TrackingView } from './namespace.ts';
import type { Settings } from './settings.ts';
import type { Tracking } from './tracking.ts';
import type { Checked } from './verification.ts';

/** The owner's cluster, as the caches and the reads of this reconcile show it. */
export interface ClusterState {
  view: TrackingView;
  /** The same, but what is read through it does not wake the owner. */
  quietView: View;
  /** The objects that were read from the server in this reconcile, since it last saw new content. */
  live: ReadonlySet<string>;
  /** Whether the owner's resourceVersions compare with those of its sources. Undefined until probed. */
  ordered: boolean | undefined;
  /** The owner is known from a read, and the watch has not got that far. */
  aheadOfWatch: boolean;
  isWatched: (kind: Kind) => boolean;
  isMissing: (source: Source) => boolean;
}

/** What is known of the other owners. */
export interface OtherOwners {
  /** Undefined if this instance does not track the owner. */
  statusOf: (owner: Resource) => ResyncStatus | undefined;
  /** The same, and the owner that asks is planned again when that record is written. */
  awaitedStatusOf: (owner: Resource) => ResyncStatus | undefined;
  rollouts: Pick<Rollouts, 'get' | 'of' | 'isComplete' | 'populationOf'>;
  /** What a participant needs to be compared with others. Absent if there is no policy. */
  matching?: Pick<Participant, 'credentialsOf' | 'unseal'>;
  /** Who renders what. Absent unless there is a policy, or workloads are tracked. */
  estate?: Estate;
  isEstateListed?: boolean;
  /** The same of the other cluster that the owner deploys to, which is watched from the first call. Throws `NotSynced` until it is listed. */
  estateIn?: (cluster: string, description: Description) => Estate | undefined;
  cycles: CycleFinder;
  /** When the scheduler would let an owner be triggered, given its shortest interval. */
  opensAt: (owner: Resource, interval: number) => number;
}

export interface PlanInput {
  subject: IdentifiedOwner;
  id: ObjectId;
  type: { adapter: Adapter; kind: OwnerKind };
  record: StoredRecord | undefined;
  memory: OwnerMemory;
  /** Of a tracked owner: what its sources hold, or why their cluster cannot be asked. */
  sources?: Observed | { outage: StatusSummary };
  /** The answer to an earlier plan's `verify`. */
  checked?: Checked;
  cluster: ClusterState;
  others: OtherOwners;
  settings: Settings;
  now: number;
  monotonic: number;
  newToken: () => string;
}

/** A tracked owner, with its status brought up to date with its sources. */
export interface Changes extends Comparison, Observed {
  tracking: Tracking;
  timing: Timing;
  /** Undefined unless the owner is under a policy. */
  participant: Participant | undefined;
  stopwatch: Stopwatch;
}
