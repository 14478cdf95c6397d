import type { KubeObject } from '../../adapter.ts';
import { LEASE_LABEL, type Publication, readPublication } from '../../config/published.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { listAll } from '../../kube/informer/pager.ts';
import { LEASES, pathOf } from '../../kube/resources.ts';
import type { Clock } from '../../runtime/clock.ts';

interface Lease extends KubeObject {
  metadata: KubeObject['metadata'] & {
    managedFields?: { time?: string; fieldsV1?: { 'f:spec'?: object } }[];
  };
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

/** The server gives its times in whole seconds. */
const ROUNDING = 1000;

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
  clock: Clock,
): Promise<Instance[]> {
  for (const namespace of namespaces) {
    const instances: Instance[] = [];
    try {
      const collection = { client, path: pathOf(LEASES, namespace), labelSelector: LEASE_LABEL.join('=') };
      await listAll(collection, (lease: Lease) => {
        const { metadata } = lease;
        const published = readPublication(lease);
        const running = isHeld(lease, client.serverTime() ?? clock.now());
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

/** The server's clock judges, where it has dated the last renewal, since the holder's and the user's can both be wrong. */
function isHeld({ metadata: { managedFields = [] }, spec }: Lease, now: number): boolean {
  const renewal = managedFields.find(({ fieldsV1 }) => 'f:renewTime' in (fieldsV1?.['f:spec'] ?? {}));
  const silence = now - Date.parse(renewal?.time ?? spec?.renewTime ?? '');
  return Boolean(spec?.holderIdentity) && silence <= (spec?.leaseDurationSeconds ?? 0) * 1000 + ROUNDING;
}
