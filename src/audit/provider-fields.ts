// Where two producers both hold a provider's bytes, comparing those says more than any time.
import { type ProviderKey, sharesProviderKey } from '../adapter.ts';

import type { FoundProducer } from '../collect/producers.ts';
import { once } from '../runtime/remembered.ts';
import { Needle, needlesIn } from '../search/forms.ts';
import { isSearchable } from '../search/parts.ts';
import { dataIn } from '../verify/reader.ts';
import { shortHash } from '../verify/source-version.ts';

/** A field of an entry at a provider, and what one producer has of it. */
interface Field extends ProviderKey {
  hash: string;
}

export interface Fields {
  entries: ProviderKey[];
  known: Map<string, Field>;
  /** The entries of which `known` has everything. */
  whole: Set<ProviderKey>;
}

const idOf = ({ provider, key, property }: ProviderKey) => JSON.stringify([provider, key, property]);

async function dataOf({ cluster, production }: FoundProducer): Promise<Map<string, Buffer>> {
  const [source] = production.pushes ? (production.reads ?? []) : production.writes;
  if (!source) return new Map();
  return dataIn(source, await cluster.reader.source(source).catch(() => undefined));
}

/** A template hides which of its bytes are the provider's. They are known again if another producer has them plainly. */
export async function fieldsOf(producers: FoundProducer[]): Promise<Map<FoundProducer, Fields>> {
  const candidates = new Map<string, Map<string, Field & { needle: Needle }>>();
  const read = await Promise.all(
    producers.map(async (producer) => ({ producer, data: await dataOf(producer) })),
  );
  const all = read.map(({ producer, data }) => {
    const entries = producer.production.pushes ?? [...producer.credentialKeys];
    const fields: Fields = { entries, known: new Map(), whole: new Set() };
    for (const entry of entries) {
      const plain = [...data].filter(([key]) => entry.spread ?? key === entry.verbatimIn);
      if (plain.length > 0) fields.whole.add(entry);
      for (const [key, bytes] of plain) {
        const field = { ...entry, property: entry.spread ? key : entry.property, hash: shortHash(bytes) };
        fields.known.set(idOf(field), field);
        const values = once(candidates, idOf(field), () => new Map());
        if (isSearchable(bytes)) once(values, field.hash, () => ({ ...field, needle: new Needle(bytes) }));
      }
    }
    return { producer, data, fields };
  });
  for (const { producer, data, fields } of all.filter(
    ({ fields }) => fields.whole.size < fields.entries.length,
  )) {
    const text = Buffer.concat([...data.values()].flatMap((bytes) => [bytes, Buffer.from('\n')]));
    for (const [id, values] of producer.production.pushes ? [] : candidates) {
      const options = [...values.values()].filter((field) =>
        fields.entries.some((entry) => sharesProviderKey(entry, field)),
      );
      const found = fields.known.has(id)
        ? undefined
        : needlesIn(
            text,
            options.map(({ needle }) => needle),
          );
      const [field] = found?.size === 1 ? options.filter(({ needle }) => found.has(needle)) : [];
      if (!field) continue;
      fields.known.set(id, field);
      for (const entry of fields.entries.filter((each) => idOf(each) === id)) fields.whole.add(entry);
    }
  }
  return new Map(all.map(({ producer, fields }) => [producer, fields]));
}

export function sharedEntries(own: Fields, other: Fields): ProviderKey[] {
  return own.entries.filter((entry) => other.entries.some((each) => sharesProviderKey(entry, each)));
}

/** Whether both have the same bytes of all that they share. Undefined if that cannot be told. */
export function agree(a: Fields, b: Fields): boolean | undefined {
  if ([...a.known].some(([id, { hash }]) => (b.known.get(id)?.hash ?? hash) !== hash)) return false;
  const isCovered = (own: Fields, other: Fields) => {
    const shared = sharedEntries(own, other);
    const fields = [...own.known].filter(([, field]) =>
      shared.some((entry) => sharesProviderKey(entry, field)),
    );
    return shared.every((entry) => own.whole.has(entry)) && fields.every(([id]) => other.known.has(id));
  };
  return isCovered(a, b) || isCovered(b, a) || undefined;
}

/** Producers with the same signature are alike to all others. */
export function signatureOf({ entries, known, whole }: Fields): string {
  return JSON.stringify([entries.map(idOf), [...known].map(([id, { hash }]) => id + hash), whole.size]);
}
