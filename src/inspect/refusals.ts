import type { Explanation, KubeObject } from '../adapter.ts';
import { REASONS } from '../api/reasons.ts';
import type { StoredRecord } from '../api/resync.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError } from '../kube/errors.ts';
import { listAll } from '../kube/informer/pager.ts';
import { EVENTS, pathOf } from '../kube/resources.ts';
import type { Owner } from './owner.ts';

/** The controller repeats the Event every ten minutes for as long as it is true. */
const BELIEVED_FOR = 15 * 60_000;
/** Beyond this, one list of the whole cluster is quicker. */
const MOST_NAMESPACES = 10;

interface RefusalEvent extends KubeObject {
  involvedObject?: { uid?: string };
  related?: { resourceVersion?: string };
  message?: string;
  lastTimestamp?: string;
}

/** Which records the server refuses to write. They cannot say so themselves, so this reads the owners' Events. */
export class Refusals {
  /** By the owner's UID and the version of its record. */
  readonly #messages = new Map<string, string>();

  of(uid: string, record: StoredRecord | undefined): Explanation | undefined {
    const message = this.#messages.get(`${uid} ${record?.resourceVersion ?? ''}`);
    return message === undefined ? undefined : { reason: REASONS.recordRefused, message };
  }

  /** False if the Events of one of these owners cannot be listed. */
  async learn(owners: Owner[], now: number): Promise<boolean> {
    let complete = true;
    for (const cluster of new Set(owners.map(({ ownerCluster }) => ownerCluster))) {
      const namespaces = [
        ...new Set(
          owners
            .filter(({ ownerCluster }) => ownerCluster === cluster)
            .map(({ id }) => id.namespace || 'default'),
        ),
      ];
      if (namespaces.length > MOST_NAMESPACES && (await this.#list(cluster.client, '', now))) continue;
      for (const namespace of namespaces) complete &&= await this.#list(cluster.client, namespace, now);
    }
    return complete;
  }

  async #list(client: KubeClient, namespace: string, now: number): Promise<boolean> {
    const events = {
      client,
      path: pathOf(EVENTS, namespace),
      fieldSelector: `reason=${REASONS.recordRefused}`,
    };
    try {
      await listAll(events, ({ involvedObject, related, message = '', lastTimestamp = '' }: RefusalEvent) => {
        if (now - Date.parse(lastTimestamp) < BELIEVED_FOR)
          this.#messages.set(`${involvedObject?.uid} ${related?.resourceVersion ?? ''}`, message);
      });
      return true;
    } catch (error) {
      if (error instanceof ApiError) return false;
      throw error;
    }
  }
}
