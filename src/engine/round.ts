import type { Kind, Resource, View } from '../adapter.ts';
import type { Site } from './caches.ts';
import type { OwnerType } from './catalog.ts';
import type { Context, Memory } from './context.ts';
import type { Ledger } from './ledger.ts';
import type { Reporter } from './report.ts';
import type { Tracking } from './tracking.ts';

/** One look at a tracked owner. Whenever something is read or written, a new round starts from the top. */
export interface Round {
  context: Context;
  key: string;
  site: Site;
  type: OwnerType;
  owner: Resource;
  tracking: Tracking;
  view: View;
  memory: Memory;
  ledger: Ledger;
  reporter: Reporter;
  /** The objects that this pass has read from the server since it last saw new content. */
  isLive(resource: Pick<Resource, 'type' | 'namespace' | 'name'>): boolean;
  readLive(kind: Kind, namespace: string, name: string): Promise<'again'>;
}
