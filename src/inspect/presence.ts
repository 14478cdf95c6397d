import { hasCode } from '../kube/errors.ts';
import { METADATA, NAMESPACES, pathOf } from '../kube/resources.ts';
import type { Inspector } from './inspector.ts';

export const NOT_INSTALLED = 'The Resync CRD is not installed, so this is what a controller would track.';

/** Whether a controller is at work. Only one that holds a Lease can be seen. */
export interface Presence {
  state: 'Running' | 'Stopped' | 'NotInstalled' | 'Unknown';
  /** The one of the inspector's notes that says so. */
  note?: string;
}

/** False also where the person may not ask. */
export async function isNamespaceMissing({
  namespace,
  ownersInNamespace,
  cache,
}: Inspector): Promise<boolean> {
  if (!namespace || ownersInNamespace.length > 0) return false;
  try {
    return !(await cache.sourceOptions.client.find(pathOf(NAMESPACES, '', namespace), { accept: METADATA }));
  } catch (error) {
    if (hasCode(error, 403)) return false;
    throw error;
  }
}
