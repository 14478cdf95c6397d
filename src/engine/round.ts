import type { Kind, Resource, View } from '../adapter.ts';
import type { OwnerCluster } from '../cache/cache.ts';
import type { OwnerType } from '../cache/objects.ts';
import type { Recorder } from '../controller/recorder.ts';
import type { Tracking } from '../plan/tracking.ts';
import type { Context, Memory } from './context.ts';
import type { Ledger } from './ledger.ts';

/** One look at a tracked owner. Whenever something is read or written, a new round starts from the top. */
export interface Round {
  context: Context;
  key: string;
  ownerCluster: OwnerCluster;
  type: OwnerType;
  owner: Resource;
  tracking: Tracking;
  view: View;
  memory: Memory;
  ledger: Ledger;
  reporter: Recorder;
  /** The objects that this pass has read from the server since it last saw new content. */
  isLive(resource: Pick<Resource, 'type' | 'namespace' | 'name'>): boolean;
  readLive(kind: Kind, namespace: string, name: string): Promise<'again'>;
}
