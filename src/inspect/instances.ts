import { LEASE_LABEL, type Publication, readPublication } from '../config/published.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { listAll } from '../kube/informer/pager.ts';
import { LEASES, pathOf } from '../kube/resources.ts';

/** Far more than the Lease's duration, because two clocks are compared. */
const SILENT_AFTER = 120_000;

/** An installed controller, as its Lease describes it. */
export interface Instance extends Publication {
  namespace: string;
  name: string;
  running: boolean;
}

/** The instances in the first of these namespaces that may be listed; the empty name is all of them. */
export async function findInstances(
  client: KubeClient,
  namespaces: string[],
  now: number,
): Promise<Instance[]> {
  for (const namespace of namespaces) {
    const instances: Instance[] = [];
    try {
      const collection = { client, path: pathOf(LEASES, namespace), labelSelector: LEASE_LABEL.join('=') };
      await listAll(collection, (lease) => {
        const { metadata } = lease;
        const { spec } = lease as { spec?: { holderIdentity?: string; renewTime?: string } };
        const published = readPublication(lease);
        const silence = now - Date.parse(spec?.renewTime ?? '');
        const running = Boolean(spec?.holderIdentity) && silence < SILENT_AFTER;
        if (published)
          instances.push({ ...published, namespace: metadata.namespace ?? '', name: metadata.name, running });
      });
      return instances;
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
    }
  }
  return [];
}
