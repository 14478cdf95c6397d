// What the checker is told about the owners, and what it sees happen on the API server.
import type { Manifest } from '../cluster/api.ts';

export function idOf({ kind, metadata }: Pick<Manifest, 'kind' | 'metadata'>) {
  return `${kind} ${metadata.namespace}/${metadata.name}`;
}

/** It fires when `read` gives a value other than the one before, and other than undefined. */
export interface Signal {
  id: string;
  object: Manifest;
  read(object: Manifest): unknown;
}

export function signal(object: Manifest, name: string, read: Signal['read']): Signal {
  return { id: `${idOf(object)} (${name})`, object, read };
}

export interface Owner {
  object: Manifest;
  adapter: string;
  /** Without a key it consumes the whole source. */
  reads: { source: Manifest; key?: string }[];
  trigger: Signal;
  /** A second write that each change may need. */
  followUp?: Signal;
  /** Written in place of `trigger`, for several owners at once. It counts as a trigger for each. */
  sharedTrigger?: Signal;
  /** After this the tool reads the sources again. Default: the trigger. */
  delivery?: Signal;
  /** In place of `delivery`: its value is the content that is deployed. */
  deployed?: Signal;
}

/** `version` is the resourceVersion, which orders all facts as there is one etcd. `at` is when it was seen. */
export type Fact = { version: number; at: number } & (
  | { type: 'source'; id: string; data: Record<string, string> }
  | { type: 'signal'; id: string; value: unknown }
  /** The owner's record says that nothing is left to deliver of these versions of its sources. */
  | { type: 'rest'; id: string; uid: string; versions: Record<string, number> }
  /** Another process leads, or the same one after its Lease had lapsed. */
  | { type: 'term' }
);
