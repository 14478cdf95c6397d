import { nameOf, type Resource } from '../adapter.ts';

/** A resource that may have no state. */
export interface ReducedObject extends Resource {
  /** Why it has none: its size, or what the adapter threw. */
  broken?: string;
  tooLarge?: boolean;
}

export function intact<State>(object: ReducedObject): Resource<State> {
  if (object.broken !== undefined) throw new Error(`cannot read ${nameOf(object)}: ${object.broken}`);
  return object as Resource as Resource<State>;
}

/** Described so, an owner lists all that it reads, and not only what it is tracked for. */
export function asOptedIn<T extends Resource>(owner: T): T {
  return { ...owner, annotations: { ...owner.annotations, enabled: 'true' } };
}
