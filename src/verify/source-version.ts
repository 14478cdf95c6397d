// What is kept of one version of a source. It holds no value, and its hashes never leave the process.
import { hash } from 'node:crypto';
import type { SourceKind } from '../adapter.ts';
import { bytesOf, consumes, isBinary, keysOf, type Part } from '../api/digest.ts';
import { createdAt } from '../kube/managed-fields.ts';
import { type Write, writeOf } from './last-write.ts';
import type { SourceObject } from './reader.ts';

/** A hash for each key. */
export type Content = Map<string, string>;

export interface SourceVersion extends Write {
  uid: string;
  createdAt: number;
  /** The second in which a manager that owns one of its keys last wrote. A label of that manager's moves it too. */
  dataWrittenAt: number | undefined;
  immutable: boolean;
  content: Content;
  binaryKeys: string[];
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  time?: string;
  subresource?: string;
  fieldsV1?: Record<string, unknown>;
}

export function shortHash(content: string | Buffer): string {
  return hash('sha256', content, 'base64').slice(0, 12);
}

export function managedFieldsOf({ metadata }: { metadata: object }): ManagedFieldsEntry[] {
  return (metadata as { managedFields?: ManagedFieldsEntry[] }).managedFields ?? [];
}

export function versionOf(kind: SourceKind, object: SourceObject): SourceVersion {
  const { metadata, immutable = false } = object;
  const [keys, write, created] = [keysOf(object), writeOf(object), createdAt(metadata) ?? NaN];
  const dataTimes = managedFieldsOf(object)
    .filter(({ fieldsV1 = {} }) =>
      Object.keys(fieldsV1).some((field) => /^f:(d|binaryD|stringD)ata$/.test(field)),
    )
    .flatMap(({ time = '' }) => Date.parse(time) || []);
  return {
    ...write,
    at: write.at ?? (immutable ? created : undefined),
    uid: metadata.uid,
    createdAt: created,
    dataWrittenAt: dataTimes.length > 0 ? Math.max(...dataTimes, created || 0) : write.at,
    immutable,
    content: new Map(keys.map((key) => [key, shortHash(bytesOf({ kind }, object, key) ?? '')])),
    binaryKeys: keys.filter((key) => isBinary(object, key)),
  };
}

export function differingKeys(a: Content, b: Content): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((key) => a.get(key) !== b.get(key));
}

/** The keys of the part in which two versions differ. */
export function changedKeys(a: SourceVersion, b: SourceVersion, part: Part): string[] {
  const binary = new Set([...a.binaryKeys, ...b.binaryKeys]);
  return differingKeys(a.content, b.content).filter((key) => consumes(part, key, binary.has(key)));
}
