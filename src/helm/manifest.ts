import { MOST_TOKENS, parseValues } from './parse.ts';
import type { Release } from './release.ts';
import { isValues, Unsure, type Values } from './values.ts';

/** Helm stores no more objects than this in its megabyte, and each costs time and memory to name. */
const MOST_DOCUMENTS = 50_000;

/** One object of a release's manifest. It holds values. */
export interface Rendered {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  /** Helm applies a hook only at the events that it names, so the live object may be of an earlier revision. */
  hook: boolean;
  /** The document that it is in. */
  text: string;
  /** The whole of it, which takes far longer than the rest. Throws `Unsure`. */
  parse(): Values;
}

/** `unreadable` counts the documents that do not tell what they are. */
export function renderedBy(release: Release): { objects: Rendered[]; unreadable: number } {
  const objects: Rendered[] = [];
  let unreadable = 0;
  for (const [index, manifest] of release.manifests.entries()) {
    const documents = manifest.replaceAll('\r\n', '\n').split(/^---(?=\s|$)/m, MOST_DOCUMENTS + 1);
    if (documents.length > MOST_DOCUMENTS) return { objects, unreadable: unreadable + 1 };
    for (const text of documents) {
      const found = orUnsure(() => objectsIn(text, release.namespace));
      for (const object of found ?? []) objects.push({ ...object, hook: index > 0, text });
      if (!found) unreadable++;
    }
  }
  return { objects, unreadable };
}

export function orUnsure<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Unsure)) throw error;
    return undefined;
  }
}

function parse(text: string): Values {
  return parseValues(Buffer.from(text), 'yaml', MOST_TOKENS.command);
}

type Identified = Omit<Rendered, 'hook' | 'text'>;

function objectsIn(text: string, namespace: string): Identified[] {
  if (!/^[ \t]*[^\s#]/m.test(text)) return [];
  const quick = orUnsure(() => headOf(text));
  const named = quick && identified(quick, () => parse(text), namespace);
  if (named && !named.kind.endsWith('List')) return [named];
  return flattened(parse(text), namespace);
}

/** The object, or the items of a list at any depth. */
function flattened(object: Values, namespace: string): Identified[] {
  const { apiVersion = null, kind, metadata, items } = object;
  if (Array.isArray(items)) {
    // The items of a SecretList need not repeat their type.
    const type = { apiVersion, kind: typeof kind === 'string' ? kind.replace(/List$/, '') : null };
    return items.filter(isValues).flatMap((item) => flattened({ ...type, ...item }, namespace));
  }
  const found = identified(object, () => object, namespace);
  if (found) return [found];
  // Helm passes over a document without a kind. One with `generateName` is a hook that the server names.
  if (!kind || kind === 'List' || (isValues(metadata) && metadata.generateName)) return [];
  throw new Unsure('names no object');
}

/** Manifests run to megabytes, so only the lines that name an object are read, where they can be picked out. */
function headOf(text: string): Values | undefined {
  const field = (name: string) => new RegExp(`^${name}: *["']?([\\w./-]+)`, 'm').exec(text)?.[1];
  const [apiVersion, kind, start] = [field('apiVersion'), field('kind'), text.search(/^metadata:/m)];
  if (!apiVersion || !kind || start < 0) return undefined;
  const rest = text.slice(start);
  const end = rest.search(/\n[^ #\n]/);
  return { apiVersion, kind, ...parse(end < 0 ? rest : rest.slice(0, end + 1)) };
}

function identified(head: Values, whole: () => Values, fallback: string): Identified | undefined {
  const { apiVersion, kind, metadata } = head;
  if (typeof kind !== 'string' || !isValues(metadata) || typeof metadata.name !== 'string') return undefined;
  const namespace = (typeof metadata.namespace === 'string' && metadata.namespace) || fallback;
  const group = typeof apiVersion === 'string' ? apiVersion.replace(/\/?[^/]*$/, '') : '';
  return { group, kind, namespace, name: metadata.name, parse: whole };
}
