import { ANNOTATION_PREFIX } from '../api/annotations.ts';
import { type ClusterAccess, Informer } from '../kube/informer/informer.ts';
import type { Versioned } from '../kube/informer/store.ts';
import { NAMESPACES } from '../kube/resources.ts';

export interface NamespaceEntry extends Versioned {
  hold?: string;
  enabled?: string;
}

/** The two annotations of each Namespace that count for what deploys to it. They rarely change. */
export function namespaceInformer(access: ClusterAccess, onChange: () => void): Informer<NamespaceEntry> {
  return new Informer<NamespaceEntry>({
    name: 'Namespace',
    ...access,
    metadataOnly: true,
    whenForbidden: `Namespaces may not be listed, so ${ANNOTATION_PREFIX}hold and ${ANNOTATION_PREFIX}enabled on them have no effect. Grant list and watch on namespaces, or set --no-namespace-annotations (namespaceAnnotations: false in the chart).`,
    locate: () => Promise.resolve(NAMESPACES),
    reduce: ({ metadata: { resourceVersion, annotations = {} } }) => ({
      resourceVersion,
      hold: annotations[`${ANNOTATION_PREFIX}hold`],
      enabled: annotations[`${ANNOTATION_PREFIX}enabled`],
    }),
    onChange: (_key, before, after) => {
      if (before?.hold !== after?.hold || before?.enabled !== after?.enabled) onChange();
    },
    onHealth: onChange,
  });
}
