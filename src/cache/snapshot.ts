import type { KubeObject, Reference, Source, ValuesFormat } from '../adapter.ts';
import { bytesOf, type Digester, type Parsed, type Payload, type Snapshot } from '../api/digest.ts';
import type { Filling } from '../api/filling.ts';
import { invalidLine } from '../helm/invalid.ts';
import { MOST_TOKENS, parseValues } from '../helm/parse.ts';
import { canonical, emptyValues, Unsure, type Values } from '../helm/values.ts';
import { createdAt, lastWrittenAt, managersOfKeys } from '../kube/managed-fields.ts';
import type { Clock } from '../runtime/clock.ts';
import { fillingOfKey, fillingsOfValues } from './fillings.ts';

/** A key that is read as Helm values, as `FORMAT KEY`. */
export type ValuesPart = `${ValuesFormat} ${string}`;

export interface SourceSnapshot extends Snapshot {
  /** For each part that was asked for. Undefined if the source lacks its key. */
  values: Map<ValuesPart, string | undefined>;
  /** Of each key, and for a Secret of the values of each part that was asked for. */
  fillings: Map<string, Filling[]>;
  /** See `Digester.ofContent`. */
  content: string;
  immutable: boolean;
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
  const fillings: SourceSnapshot['fillings'] = new Map();
  for (const key of keys.keys()) {
    const bytes = bytesOf(source, object, key);
    if (bytes) fillings.set(key, [fillingOfKey(source, key, bytes)]);
  }
  for (const part of parts) {
    // Parsing blocks, so other owners get their turn between two keys.
    if (values.size > 0) await clock.yield();
    const space = part.indexOf(' ');
    const [format, key] = [part.slice(0, space) as ValuesFormat, part.slice(space + 1)];
    const bytes = bytesOf(source, object, key);
    const parsed = bytes && parse(bytes, format);
    values.set(part, parsed && digester.ofValues(cluster, { ...source, key, format }, parsed));
    if (parsed?.values && source.kind === 'Secret')
      fillings.set(
        part,
        fillingsOfValues(key, parsed.values, (path) => digester.ofPath(cluster, source, key, path)),
      );
  }
  return {
    resourceVersion,
    keys,
    values,
    fillings,
    content: digester.ofContent(source, object),
    immutable: object.immutable ?? false,
    createdAt: createdAt(metadata),
    writtenAt: lastWrittenAt(metadata),
  };
}

function parse(bytes: Buffer, format: ValuesFormat): Parsed & { values?: Values } {
  // One tool takes this for no values and the other fails, so neither deploys the ones from before.
  if (bytes.length === 0) return { canonical: canonical(emptyValues()) };
  try {
    const values = parseValues(bytes, format, MOST_TOKENS.controller);
    return { canonical: canonical(values), values };
  } catch (error) {
    if (error instanceof Unsure) return { invalidAt: invalidLine(bytes, format, MOST_TOKENS.controller) };
    throw error;
  }
}
