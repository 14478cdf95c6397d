import type { KubeObject, Reference, Source, ValuesFormat } from '../adapter.ts';
import { bytesOf, type Digester, type Parsed, type Payload, type Snapshot } from '../api/digest.ts';
import { invalidLine } from '../helm/invalid.ts';
import { MOST_TOKENS, parseValues } from '../helm/parse.ts';
import { canonical, emptyValues, Unsure } from '../helm/values.ts';
import { createdAt, lastWrittenAt, managersOfKeys } from '../kube/managed-fields.ts';
import type { Clock } from '../runtime/clock.ts';

/** A key that is read as Helm values, as `FORMAT KEY`. */
export type ValuesPart = `${ValuesFormat} ${string}`;

export interface SourceSnapshot extends Snapshot {
  /** For each part that was asked for. Undefined if the source lacks its key. */
  values: Map<ValuesPart, string | undefined>;
  createdAt: number | undefined;
  writtenAt: number | undefined;
}

export function valuesPartOf({ key, format }: Pick<Reference, 'key' | 'format'>): ValuesPart | undefined {
  return key === undefined || !format ? undefined : `${format} ${key}`;
}

/** Reduces a source to digests. */
export async function snapshotOf(
  source: Source,
  object: Payload & KubeObject,
  parts: Iterable<ValuesPart>,
  { cluster, digester, clock }: { cluster: string; digester: Digester; clock: Clock },
): Promise<SourceSnapshot> {
  const { metadata } = object;
  const { resourceVersion, keys } = digester.snapshot(cluster, source, object);
  for (const [key, manager] of managersOfKeys(metadata)) {
    const entry = keys.get(key);
    if (entry) entry.manager = manager;
  }
  const values: SourceSnapshot['values'] = new Map();
  for (const part of parts) {
    // Parsing blocks, so other owners get their turn between two keys.
    if (values.size > 0) await clock.yield();
    const space = part.indexOf(' ');
    const [format, key] = [part.slice(0, space) as ValuesFormat, part.slice(space + 1)];
    const bytes = bytesOf(source, object, key);
    values.set(part, bytes && digester.ofValues(cluster, { ...source, key, format }, parse(bytes, format)));
  }
  return {
    resourceVersion,
    keys,
    values,
    createdAt: createdAt(metadata),
    writtenAt: lastWrittenAt(metadata),
  };
}

function parse(bytes: Buffer, format: ValuesFormat): Parsed {
  // One tool takes this for no values and the other fails, so neither deploys the ones from before.
  if (bytes.length === 0) return { canonical: canonical(emptyValues()) };
  try {
    return { canonical: canonical(parseValues(bytes, format, MOST_TOKENS.controller)) };
  } catch (error) {
    if (error instanceof Unsure) return { invalidAt: invalidLine(bytes, format, MOST_TOKENS.controller) };
    throw error;
  }
}
