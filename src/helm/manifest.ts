import { MOST_TOKENS, parseValues } from './parse.ts';
import type { Release } from './release.ts';
import { isValues, Unsure, type Values } from './values.ts';

/** One object of a release's manifest. */
export interface Rendered {
  kind: string;
  namespace: string;
  name: string;
  /** The whole of it, which takes far longer than the rest. Throws `Unsure`. */
  parse(): Values;
}

/** `unreadable` counts the documents that may be of those kinds, and cannot be parsed. */
export function renderedBy(release: Release, kinds: RegExp): { objects: Rendered[]; unreadable: number } {
  const objects: Rendered[] = [];
  let unreadable = 0;
  for (const text of release.manifests.flatMap((manifest) => manifest.split(/^---.*\n/m))) {
    try {
      objects.push(...objectsIn(text, kinds, release.namespace));
    } catch (error) {
      if (!(error instanceof Unsure)) throw error;
      unreadable++;
    }
  }
  return { objects, unreadable };
}

function parse(text: string): Values {
  return parseValues(Buffer.from(text), 'yaml', MOST_TOKENS.command);
}

/** Manifests run to megabytes, so only the lines that name an object are parsed, where they can be picked out. */
function objectsIn(text: string, kinds: RegExp, namespace: string): Rendered[] {
  const kind = /^kind: *["']?(\w+)/m.exec(text)?.[1];
  if (kind && !kind.endsWith('List')) {
    if (!kinds.test(kind)) return [];
    const metadata = /^metadata:.*\n(?:(?:[ #].*)?\n)*/m.exec(`${text}\n`)?.[0] ?? '';
    return identified({ kind, ...parse(metadata) }, () => parse(text), namespace);
  }
  if (!text.includes('kind')) return [];
  const object = parse(text);
  return (Array.isArray(object.items) ? object.items.filter(isValues) : [object])
    .flatMap((item) => identified(item, () => item, namespace))
    .filter((item) => kinds.test(item.kind));
}

function identified({ kind, metadata }: Values, whole: () => Values, fallback: string): Rendered[] {
  if (typeof kind !== 'string' || !isValues(metadata) || typeof metadata.name !== 'string') return [];
  const namespace = (typeof metadata.namespace === 'string' && metadata.namespace) || fallback;
  return [{ kind, namespace, name: metadata.name, parse: whole }];
}
