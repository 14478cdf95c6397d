import type { Resource, Source } from '../adapter.ts';

export interface OwnerId {
  group: string;
  kind: string;
  /** Empty when the kind is cluster-scoped. */
  namespace: string;
  name: string;
}

export function ownerKey({ group, kind, namespace, name }: OwnerId): string {
  return [group, kind, namespace, name].join('/');
}

export function parseOwnerKey(key: string): OwnerId {
  const [group = '', kind = '', namespace = '', name = ''] = key.split('/');
  return { group, kind, namespace, name };
}

export type ObjectId = Pick<Resource, 'type' | 'namespace' | 'name'>;

export function resourceKey({ type, namespace, name }: ObjectId): string {
  return ownerKey({ group: type.group, kind: type.kind, namespace, name });
}

export function sourceKey({ kind, namespace, name }: Source): string {
  return `${kind} ${namespace}/${name}`;
}

export function referenceId(
  reference: Source & { key?: string; binary?: boolean; except?: string[] },
): string {
  const { key, binary, except } = reference;
  return `${sourceKey(reference)}#${key ?? ''}#${binary ? 'binary' : ''}#${except?.join() ?? ''}`;
}
