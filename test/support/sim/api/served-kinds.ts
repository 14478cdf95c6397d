// The kinds that the in-memory API serves, and its discovery documents.
import type { Manifest } from '../../cluster/api.ts';

export interface ServedKind {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** `status` is a subresource. */
  hasStatus?: boolean;
  hasGeneration?: boolean;
}

const builtIn = (apiVersion: string, kind: string, more = {}): ServedKind => ({
  ...{ apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true },
  ...more,
});
const WORKLOAD = { hasStatus: true, hasGeneration: true };

export const BUILT_IN_KINDS = [
  ...['Secret', 'ConfigMap', 'Event'].map((kind) => builtIn('v1', kind)),
  builtIn('v1', 'Namespace', { namespaced: false }),
  builtIn('coordination.k8s.io/v1', 'Lease'),
  builtIn('apiextensions.k8s.io/v1', 'CustomResourceDefinition', { namespaced: false }),
  ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => builtIn('apps/v1', kind, WORKLOAD)),
  ...['Job', 'CronJob'].map((kind) => builtIn('batch/v1', kind, WORKLOAD)),
];

/** Only the stored version is served. */
export function kindOfCrd({ spec: { group, names, scope, versions } }: Manifest): ServedKind {
  const { name, subresources } = versions.find(({ storage }) => storage);
  return {
    apiVersion: `${group}/${name}`,
    ...{ kind: names.kind, plural: names.plural },
    ...{ namespaced: scope === 'Namespaced', hasStatus: Boolean(subresources?.status), hasGeneration: true },
  };
}

export function groupList(kinds: ServedKind[]) {
  const apiVersions = [...new Set(kinds.map(({ apiVersion }) => apiVersion))].filter((each) => each !== 'v1');
  const groups = new Map<string, { version: string }[]>();
  for (const [name, version] of apiVersions.map((each) => each.split('/'))) {
    groups.set(name, [...(groups.get(name) ?? []), { version }]);
  }
  return { groups: [...groups].map(([name, versions]) => ({ name, versions })) };
}

export function resourceList(kinds: ServedKind[], apiVersion: string) {
  const served = kinds.filter((kind) => kind.apiVersion === apiVersion);
  const resources = served.map(({ plural, kind, namespaced }) => ({ name: plural, kind, namespaced }));
  return resources.length > 0 ? { resources } : undefined;
}
