import type { V1ObjectMeta } from '@kubernetes/client-node';
import type { Wire } from './wire.ts';

type Metadata = Wire<Pick<V1ObjectMeta, 'name' | 'creationTimestamp' | 'managedFields'>>;
type Fields = Record<string, Record<string, unknown> | undefined> | undefined;

const DATA_FIELDS = ['f:data', 'f:binaryData', 'f:stringData'];
const LONGEST_MANAGER = 128;

export function createdAt({ creationTimestamp = '' }: Metadata): number | undefined {
  return Date.parse(creationTimestamp) || undefined;
}

/**
 * The second of the last write, by the API server's clock. Any field counts, even a label, and the removal of
 * one does not. Undefined if the object tracks no managers.
 */
export function lastWrittenAt(metadata: Metadata): number | undefined {
  const times = (metadata.managedFields ?? []).flatMap(({ time = '' }) => Date.parse(time) || []);
  return times.length > 0 ? Math.max(...times, createdAt(metadata) ?? 0) : undefined;
}

/** For each key of a Secret or ConfigMap, the manager that owns it and wrote last. */
export function managersOfKeys({ managedFields = [] }: Metadata): Map<string, string> {
  const oldestFirst = managedFields.toSorted((a, b) => (a.time ?? '').localeCompare(b.time ?? ''));
  return new Map(
    oldestFirst.flatMap(({ manager = '', fieldsV1 }) =>
      DATA_FIELDS.flatMap((field) => Object.keys((fieldsV1 as Fields)?.[field] ?? {}))
        .filter((name) => name.startsWith('f:'))
        .map((name) => [name.slice(2), manager.slice(0, LONGEST_MANAGER)] as const),
    ),
  );
}
