import type { Reference, ValuesLayer } from '../adapter.ts';
import { bytesOf, isBinary, keysOf } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import { applyLayer, type Layer } from '../helm/compose.ts';
import { emptyValues, isValues, Unsure, type Values } from '../helm/values.ts';
import type { Clock } from '../runtime/clock.ts';
import { CannotTell, FINDINGS } from './finding.ts';
import type { Reader } from './reader.ts';

export interface Composing {
  /** Of the cluster that holds the sources, and of the one that holds the owner. */
  sources: Reader;
  home: Reader;
  fresh: boolean;
  mostTokens: number;
  clock: Clock;
}

export interface Expected {
  values: Values;
  /** The resourceVersion of each source, by `sourceKey`. It is empty for one that is missing. */
  versions: Map<string, string>;
  /** Why the inline values are left out, if they are. */
  partial?: CannotTell;
}

/** The values that a deploy would supply now. Throws `CannotTell`. */
export async function expectedValues(layers: ValuesLayer[], composing: Composing): Promise<Expected> {
  const expected: Expected = { values: emptyValues(), versions: new Map() };
  for (const layer of layers) {
    const read = await readLayer(layer, expected, composing);
    if (!read) continue;
    try {
      expected.values = applyLayer(expected.values, read, composing.mostTokens);
    } catch (error) {
      if (!(error instanceof Unsure)) throw error;
      const what =
        'source' in layer
          ? `Key "${layer.source.key}" of ${sourceKey(layer.source)}`
          : 'The inline map of values';
      throw new CannotTell(
        FINDINGS.valuesUnsure,
        `${what} ${error.message}, so it is not certain how the tool reads it.`,
        'Write it as plain YAML.',
      );
    }
    // Parsing blocks, so other work gets its turn between two sources.
    if ('bytes' in read) await composing.clock.yield();
  }
  return expected;
}

async function readLayer(
  layer: ValuesLayer,
  expected: Expected,
  composing: Composing,
): Promise<Layer | undefined> {
  if ('inline' in layer) return isValues(layer.inline) ? { values: layer.inline } : undefined;
  if ('source' in layer) {
    const bytes = await readKey(layer.source, expected.versions, composing);
    return bytes && { ...layer, bytes, format: layer.source.format };
  }
  try {
    return { values: await readInline(layer, composing) };
  } catch (error) {
    if (!(error instanceof CannotTell)) throw error;
    expected.partial = error;
    return undefined;
  }
}

async function readKey(source: Reference, versions: Expected['versions'], { sources, fresh }: Composing) {
  const { key = '', optional } = source;
  // One version of it serves every layer.
  const object = await sources.source(source, { fresh: fresh && !versions.has(sourceKey(source)) });
  versions.set(sourceKey(source), object?.metadata.resourceVersion ?? '');
  const bytes = object && !isBinary(object, key) ? bytesOf(source, object, key) : undefined;
  if (bytes || optional) return bytes;
  const message = `${sourceKey(source)} ${object ? `has no key "${key}"` : 'does not exist'}, so a deploy would fail.`;
  throw new CannotTell(FINDINGS.sourceMissing, message, 'Create it, or remove the reference.');
}

async function readInline(
  { secret, read }: Extract<ValuesLayer, { secret: unknown }>,
  { home, fresh }: Composing,
): Promise<Values> {
  const source = { ...secret, kind: 'Secret' } as const;
  const object = await home.source(source, { fresh });
  let values: unknown;
  try {
    values =
      object &&
      read(
        Object.fromEntries(
          keysOf(object).map((key) => [key, bytesOf(source, object, key) ?? Buffer.alloc(0)]),
        ),
      );
  } catch {
    // A parser's error would quote the values.
  }
  if (isValues(values)) return values;
  const message = `Its inline values are kept in ${sourceKey(source)}, which ${object ? 'does not match it' : 'does not exist'}.`;
  throw new CannotTell(FINDINGS.inlineUnreadable, message, 'Try again once the tool has written it.');
}
