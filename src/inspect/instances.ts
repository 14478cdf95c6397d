import { z } from 'zod';
import { GROUP } from '../engine/record.ts';
import { type Api, pathOf } from '../kube/api.ts';
import type { Client } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { listAll } from '../kube/list.ts';

const LEASES: Api = { apiVersion: 'coordination.k8s.io/v1', plural: 'leases', namespaced: true };
const LABEL = ['app.kubernetes.io/name', 'gitops-resync'] as const;
const SETTINGS_ANNOTATION = `${GROUP}/settings`;
/** An object's annotations may hold 256 KiB, and the Lease is written every two seconds. */
const LARGEST_SETTINGS = 32 * 1024;
/** Far more than the Lease's duration, because two clocks are compared. */
const SILENT_AFTER = 120_000;

const publication = z.object({
  values: z.record(z.string(), z.unknown()),
  /** Options that are set, and that the reader must supply: files, and what is too large. */
  withheld: z.array(z.string()),
});
export type Publication = z.infer<typeof publication>;

/** An installed controller, as its Lease describes it. */
export interface Instance extends Publication {
  namespace: string;
  name: string;
  running: boolean;
}

/** What the leader writes on its Lease, so that the commands need not be given its flags again. */
export function leaseMetadata({ values, withheld }: Publication) {
  const large = Object.keys(values).filter((name) => JSON.stringify(values[name]).length > LARGEST_SETTINGS);
  const published: Publication = {
    values: Object.fromEntries(Object.entries(values).filter(([name]) => !large.includes(name))),
    withheld: [...withheld, ...large],
  };
  return {
    labels: Object.fromEntries([LABEL]),
    annotations: { [SETTINGS_ANNOTATION]: JSON.stringify(published) },
  };
}

/** The instances in the first of these namespaces that may be listed; the empty name is all of them. */
export async function findInstances(client: Client, namespaces: string[]): Promise<Instance[]> {
  for (const namespace of namespaces) {
    const instances: Instance[] = [];
    try {
      const collection = { client, path: pathOf(LEASES, namespace), labelSelector: LABEL.join('=') };
      await listAll(collection, (lease) => {
        const { metadata } = lease;
        const { spec } = lease as { spec?: { holderIdentity?: string; renewTime?: string } };
        const published = parse(metadata.annotations?.[SETTINGS_ANNOTATION]);
        const silence = Date.now() - Date.parse(spec?.renewTime ?? '');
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

function parse(text = ''): Publication | undefined {
  try {
    return publication.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
