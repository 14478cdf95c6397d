import type { RemoteClusters } from '../sources/clusters.ts';
import type { Digester } from '../sources/digest.ts';
import type { ReverseIndex } from '../sources/index.ts';
import type { Caches, Site } from './caches.ts';
import type { Gathering } from './gathering.ts';
import type { VersionOrder } from './order.ts';
import type { Pace } from './pace.ts';
import type { Policy } from './policy.ts';
import type { Priority } from './queue.ts';
import type { RateLimit } from './rate.ts';
import type { Status } from './record.ts';
import type { Audience } from './report.ts';

/** What is kept of an owner between passes. Losing it loses no change. */
export interface Memory {
  /** A status that is ahead of the record, which is then at version `basedOn`. */
  draft?: { status: Status; basedOn: string | undefined };
  /** Our own write to the record is on its way. */
  saving?: boolean;
  /** The token of the request whose last write was accepted. */
  written?: string;
  /** The token of the request of which a write got no answer, and none has been accepted since. */
  unanswered?: string;
  /** What was last reported, so that it is not reported again. */
  trouble?: string;
  warned?: string;
  /** The other cluster that holds its sources, and the object that its trigger shares with others. */
  cluster?: string;
  target?: string;
  /** The adapter's name, while its sources are in a cluster that nobody watches. */
  unwatched?: string;
}

/** What the passes over all owners share, for one term as leader. */
export interface Context {
  policy: Policy;
  caches: Caches;
  remotes: RemoteClusters;
  digester: Digester;
  index: ReverseIndex;
  memories: Map<string, Memory>;
  pace: Pace;
  rate: RateLimit;
  gathering: Gathering;
  order: VersionOrder;
  audienceOf(site: Site): Audience;
  laneOf(owner: string): string;
  wake(owner: string, priority: Priority): void;
}

/** Ends a round: look at the owner again now, at a time, or when something changes. */
export type Next = 'again' | number | undefined;
