/** A resource as the server serves it. */
export interface Api {
  apiVersion: string;
  plural: string;
  namespaced: boolean;
}

export const SECRETS: Api = { apiVersion: 'v1', plural: 'secrets', namespaced: true };
export const CONFIG_MAPS: Api = { apiVersion: 'v1', plural: 'configmaps', namespaced: true };
export const NAMESPACES: Api = { apiVersion: 'v1', plural: 'namespaces', namespaced: false };

/** For `Accept`: an object, or a list, without payloads. */
export const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
export const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

export function versionPath(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}

export function pathOf(api: Api, namespace = '', name = ''): string {
  const scope = api.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${versionPath(api.apiVersion)}${scope}/${api.plural}${name && `/${encodeURIComponent(name)}`}`;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** Orders two resourceVersions of one resource: they are decimal numbers of any length. */
export function compareVersions(a: string, b: string): number {
  if (a === b) return 0;
  return a.length - b.length || (a < b ? -1 : 1);
}
