/** A resource as the server serves it. */
export interface ApiResource {
  apiVersion: string;
  plural: string;
  namespaced: boolean;
}

export const SECRETS: ApiResource = { apiVersion: 'v1', plural: 'secrets', namespaced: true };
export const CONFIG_MAPS: ApiResource = { apiVersion: 'v1', plural: 'configmaps', namespaced: true };
export const PODS: ApiResource = { apiVersion: 'v1', plural: 'pods', namespaced: true };
export const REPLICA_SETS: ApiResource = { apiVersion: 'apps/v1', plural: 'replicasets', namespaced: true };
export const NAMESPACES: ApiResource = { apiVersion: 'v1', plural: 'namespaces', namespaced: false };
export const LEASES: ApiResource = {
  apiVersion: 'coordination.k8s.io/v1',
  plural: 'leases',
  namespaced: true,
};
export const EVENTS: ApiResource = { apiVersion: 'v1', plural: 'events', namespaced: true };

/** For `Accept`: an object, or a list, without payloads. */
export const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
export const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

export function versionPath(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}

export function pathOf(api: ApiResource, namespace = '', name = ''): string {
  const scope = api.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${versionPath(api.apiVersion)}${scope}/${api.plural}${name && `/${encodeURIComponent(name)}`}`;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}
