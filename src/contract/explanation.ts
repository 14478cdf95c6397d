import type { Resource } from './objects.ts';

/** A CamelCase reason, and a sentence that says what happened and what to do. Never a tool's own text. */
export interface Explanation {
  reason: string;
  message: string;
}

export interface KnownAs {
  kind: string;
  name: string;
  /** Where it deploys to. */
  cluster: string;
  namespace: string;
}

export interface MarkFinding extends Explanation {
  /** It has no effect. */
  idle?: boolean;
}

/** `Kind namespace/name`, for messages. */
export function nameOf(resource: Resource): string {
  return `${resource.type.kind} ${resource.namespace ? `${resource.namespace}/` : ''}${resource.name}`;
}

/** The command that shows a tool's own message, which a record never copies. */
export function describeCommand(resource: Resource): string {
  const { group, kind } = resource.type;
  const scope = resource.namespace ? ` -n ${resource.namespace}` : '';
  return `kubectl describe ${kind.toLowerCase()}${group ? `.${group}` : ''} ${resource.name}${scope}`;
}
