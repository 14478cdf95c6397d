import type { Reference, Source, SourceKind } from '../adapter.ts';

const KINDS = new Map<string, SourceKind>([
  ['secret', 'Secret'],
  ['secrets', 'Secret'],
  ['configmap', 'ConfigMap'],
  ['configmaps', 'ConfigMap'],
  ['cm', 'ConfigMap'],
  ['cms', 'ConfigMap'],
]);
export const NAMESPACE = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const NAME = /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/;
const KEY = /^[-._a-zA-Z0-9]{1,253}$/;

export interface WrittenReference extends Source {
  key?: string;
}

export function sourceKindOf(text: string): SourceKind | undefined {
  return KINDS.get(text.toLowerCase());
}

/** It is no Secret or ConfigMap, so only its adapter knows anything of it. */
export function isReported({ kind }: { kind: string }): boolean {
  return kind !== 'Secret' && kind !== 'ConfigMap';
}

/** False for the credentials that an owner only signs in with. */
export function isConsumed(reference: Reference): boolean {
  return !reference.passive || reference.format !== undefined;
}

/** Whether such a source could exist. */
export function isValid({ kind, namespace, name }: Source): boolean {
  return sourceKindOf(kind) === kind && NAMESPACE.test(namespace) && NAME.test(name);
}

/** Reads `KIND/[NAMESPACE/]NAME[#KEY]` entries, split by commas or white space. */
export function parseReferences(
  text: string,
  namespace: string,
): { valid: WrittenReference[]; invalid: string[] } {
  const valid: WrittenReference[] = [];
  const invalid: string[] = [];
  for (const entry of text.split(/[\s,]+/).filter(Boolean)) {
    const reference = parseEntry(entry, namespace);
    if (reference) valid.push(reference);
    else invalid.push(entry);
  }
  return { valid, invalid };
}

function parseEntry(entry: string, defaultNamespace: string): WrittenReference | undefined {
  const [path = '', key, ...excess] = entry.split('#');
  const [kindText = '', ...names] = path.split('/');
  const kind = sourceKindOf(kindText);
  if (!kind || excess.length > 0 || names.length > 2 || (key !== undefined && !KEY.test(key)))
    return undefined;
  const source = { kind, namespace: names.at(-2) ?? defaultNamespace, name: names.at(-1) ?? '' };
  return isValid(source) ? { ...source, ...(key && { key }) } : undefined;
}
