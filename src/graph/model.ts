// The one model of who reads what. Edges point the way that content travels.
import type { KnownAs } from '../adapter.ts';

/** A cluster other than the one that the command reads. Only `id` is compared: two clusters can share a name. */
export interface ClusterRef {
  id: string;
  name: string;
}

export interface Place {
  cluster?: ClusterRef;
  /** Empty for the core group, and for a provider key. */
  group: string;
  kind: string;
  namespace: string;
  name: string;
}

/** An `object` is of any other kind, such as an Ingress or an operator's resource. */
export type Role = 'provider-key' | 'producer' | 'source' | 'owner' | 'workload' | 'object';

export interface GraphNode extends Place {
  id: string;
  role: Role;
  knownAs?: KnownAs;
}

export type EdgeType = 'syncs' | 'writes' | 'pushes' | 'reads' | 'renders' | 'copies' | 'runs';
/** `name` links the sources of one name in several clusters. */
export type KnownBy = 'spec' | 'manifest' | 'inventory' | 'mark' | 'name' | 'value';

export interface Edge {
  from: string;
  to: string;
  type: EdgeType;
  knownBy: KnownBy;
  /** The keys of the source, or the fields of the provider's entry, that it carries. Absent for all. */
  keys?: string[];
}

export function idOf({ cluster, group, kind, namespace, name }: Place): string {
  return `${cluster?.id ?? ''}|${group}/${kind}/${namespace}/${name}`;
}

/** As people know it. */
export function titleOfNode(
  node: Pick<GraphNode, 'kind' | 'namespace' | 'name' | 'knownAs'> & { cluster?: { name: string } },
): string {
  const { kind, namespace, name } = node.knownAs ?? node;
  const cluster = node.knownAs?.cluster ?? node.cluster?.name;
  return `${kind} ${namespace && `${namespace}/`}${name}${cluster ? ` on cluster ${cluster}` : ''}`;
}
