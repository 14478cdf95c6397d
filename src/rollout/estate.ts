// What a rollout is told of the objects in one cluster.
import type { Description, Health, Resource, Source } from '../adapter.ts';
import type { ResyncStatus } from '../api/resync.ts';

/** An owner of any kind, tracked or not. */
export interface ChainOwner {
  key: string;
  name: string;
  resource: Resource;
  health: Health;
  /** Undefined unless it is tracked. */
  status?: ResyncStatus;
  /** Its resourceVersions compare with those of sources. */
  ordered: boolean;
  /** By `sourceKey`, whether or not they are followed. */
  reads: string[];
  /** Of a workload. */
  pods?: { hasChecksum: boolean } & NonNullable<Description['template']>;
}

/** Who renders and who reads what, in one cluster. Owners go by their keys. */
export interface Estate {
  renderedBy(owner: string): { owners: string[]; sources: (Source & { resourceVersion: string })[] };
  renderersOf(object: Source | string): string[];
  readersOf(source: Source): string[];
  owner(key: string): ChainOwner | undefined;
  /** What it renders is in another cluster. */
  deploysElsewhere(owner: string): boolean;
  /** In the plural, those that may not be listed. */
  unlistedKinds(): string[];
  /** One whose watch fails, in another cluster. */
  unwatchedKind?: string;
}
