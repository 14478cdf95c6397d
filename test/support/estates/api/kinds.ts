// The kinds that an estate's clusters serve, and the discovery documents for them.
import type { Manifest } from '../../cluster/api.ts';

export interface ServedKind {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  isCustom: boolean;
  hasStatus: boolean;
}

const GROUPS = {
  v1: 'Secret ConfigMap Pod Namespace Node Event ServiceAccount PersistentVolume PodTemplate ReplicationController',
  'apps/v1': 'Deployment ReplicaSet StatefulSet DaemonSet ControllerRevision',
  'batch/v1': 'Job CronJob',
  'coordination.k8s.io/v1': 'Lease',
  'networking.k8s.io/v1': 'Ingress',
  'storage.k8s.io/v1': 'StorageClass',
  'authorization.k8s.io/v1': 'SelfSubjectAccessReview',
  'external-secrets.io/v1': 'ExternalSecret ClusterExternalSecret SecretStore ClusterSecretStore',
  'external-secrets.io/v1alpha1': 'PushSecret',
  'helm.toolkit.fluxcd.io/v2': 'HelmRelease',
  'kustomize.toolkit.fluxcd.io/v1': 'Kustomization',
  'fleet.cattle.io/v1alpha1': 'BundleDeployment Bundle GitRepo Cluster ClusterGroup',
  'argoproj.io/v1alpha1': 'Application AppProject Rollout',
  'gitops-resync.io/v1alpha1': 'Resync',
};
const CLUSTER_SCOPED = /^(Namespace|Node|PersistentVolume|StorageClass|SelfSubject.*|Cluster.*Secret.*)$/;
const WITHOUT_STATUS = /^(Secret|ConfigMap|Event|Lease|ControllerRevision|Application|AppProject|Resync)$/;

/** No two kinds of an estate have one name. */
export const KINDS: Record<string, ServedKind> = Object.fromEntries(
  Object.entries(GROUPS).flatMap(([apiVersion, kinds]) =>
    kinds.split(' ').map((kind) => [
      kind,
      {
        ...{ apiVersion, kind, plural: kind.toLowerCase() + (kind.endsWith('s') ? 'es' : 's') },
        namespaced: !CLUSTER_SCOPED.test(kind),
        isCustom: /\.io\//.test(apiVersion) && !apiVersion.includes('.k8s.io'),
        hasStatus: !WITHOUT_STATUS.test(kind),
      },
    ]),
  ),
);

export function manifest(kind: string, namespace: string | undefined, name: string, fields: any = {}) {
  const { metadata, ...rest } = fields;
  const { apiVersion } = KINDS[kind];
  return { apiVersion, kind, metadata: { name, namespace, ...metadata }, ...rest } as Manifest;
}

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }: Manifest) {
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
}

const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];

/** What a cluster serves: the built-in kinds, and the custom ones that are installed. */
export class Catalogue {
  static readonly #known = new Map<string, Catalogue>();
  readonly #byPath = new Map<string, ServedKind>();
  readonly #documents = new Map<string, string>();

  static of(installed: Set<string>) {
    const key = [...installed].sort().join();
    if (!this.#known.has(key)) this.#known.set(key, new Catalogue(installed));
    return this.#known.get(key)!;
  }

  /** A tool installs all the kinds of its group, so `installed` names groups. */
  constructor(installed: Set<string>) {
    const groups = new Map<string, Map<string, ServedKind[]>>();
    for (const kind of Object.values(KINDS)) {
      const [version, group = ''] = kind.apiVersion.split('/').reverse();
      if (kind.isCustom && !installed.has(group)) continue;
      this.#byPath.set(`${kind.apiVersion}/${kind.plural}`, kind);
      const versions = groups.get(group) ?? new Map();
      groups.set(group, versions.set(version, [...(versions.get(version) ?? []), kind]));
    }
    const items = [...groups].map(([name, versions]) => ({
      metadata: { name: name || undefined },
      versions: [...versions].map(([version, kinds]) => this.#describe(name, version, kinds)),
    }));
    const list = { kind: 'APIGroupDiscoveryList', apiVersion: 'apidiscovery.k8s.io/v2' };
    this.#documents.set('/api aggregated', JSON.stringify({ ...list, items: items.slice(0, 1) }));
    this.#documents.set('/apis aggregated', JSON.stringify({ ...list, items: items.slice(1) }));
    const named = items.slice(1).map(({ metadata: { name }, versions }) => ({
      name,
      versions: versions.map(({ version }) => ({ version, groupVersion: `${name}/${version}` })),
    }));
    this.#documents.set('/apis', JSON.stringify({ kind: 'APIGroupList', groups: named }));
    this.#documents.set('/version', JSON.stringify({ major: '1', minor: '34' }));
  }

  kindAt(apiVersion: string, plural: string) {
    return this.#byPath.get(`${apiVersion}/${plural}`);
  }

  document(path: string, accept = '') {
    const aggregated = accept.includes('apidiscovery') && this.#documents.get(`${path} aggregated`);
    return aggregated || this.#documents.get(path);
  }

  #describe(group: string, version: string, kinds: ServedKind[]) {
    const plain = kinds.map(({ plural, kind, namespaced }) => ({ name: plural, kind, namespaced }));
    const path = group ? `/apis/${group}/${version}` : `/api/${version}`;
    this.#documents.set(path, JSON.stringify({ kind: 'APIResourceList', resources: plain }));
    const resources = kinds.map(({ plural, kind, namespaced }) => ({
      ...{ resource: plural, responseKind: { group, version, kind }, verbs: VERBS },
      scope: namespaced ? 'Namespaced' : 'Cluster',
    }));
    return { version, resources, freshness: 'Current' };
  }
}
