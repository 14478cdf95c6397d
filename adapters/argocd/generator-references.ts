/** Finds the Secrets and ConfigMaps that an ApplicationSet's generators read. */
import type { SourceKind } from '../../src/adapter.ts';
import { canExist } from './names.ts';

export interface GeneratorSource {
  kind: SourceKind;
  name: string;
  key?: string;
  /** It is in Argo CD's namespace rather than the ApplicationSet's. */
  central?: boolean;
}

/** The CRD has no schema for the innermost generators, so any value may be anywhere. */
function at(value: unknown, ...path: string[]): unknown {
  return path.reduce(
    (parent, key) =>
      typeof parent === 'object' && parent ? (parent as Record<string, unknown>)[key] : undefined,
    value,
  );
}

function source(kind: SourceKind, name: unknown, rest: { key?: unknown; central?: true }): GeneratorSource[] {
  if (typeof name !== 'string' || !name) return [];
  return [{ ...rest, kind, name, key: typeof rest.key === 'string' ? rest.key : undefined }];
}

const SECRET_FIELDS = [
  ['tokenRef'],
  ['accessTokenRef'],
  ['appPasswordRef'],
  ['basicAuth', 'passwordRef'],
  ['bearerToken', 'tokenRef'],
];

function providerSources(provider: unknown): GeneratorSource[] {
  return [
    ...SECRET_FIELDS.map((path) => at(provider, ...path)).flatMap((ref) =>
      source('Secret', at(ref, 'secretName'), { key: at(ref, 'key') }),
    ),
    ...source('ConfigMap', at(provider, 'caRef', 'configMapName'), { key: at(provider, 'caRef', 'key') }),
    ...source('Secret', at(provider, 'appSecretName'), { central: true }),
  ];
}

/** Argo CD nests generators two deep and ignores any below that. */
function walk(generators: unknown, depth: number): GeneratorSource[] {
  if (!Array.isArray(generators) || depth > 2) return [];
  return generators.flatMap((generator: unknown) => [
    ...source('ConfigMap', at(generator, 'plugin', 'configMapRef', 'name'), { central: true }),
    ...source('ConfigMap', at(generator, 'clusterDecisionResource', 'configMapRef'), { central: true }),
    ...['scmProvider', 'pullRequest'].flatMap((type) =>
      Object.values(at(generator, type) ?? {}).flatMap(providerSources),
    ),
    ...['matrix', 'merge'].flatMap((type) => walk(at(generator, type, 'generators'), depth + 1)),
  ]);
}

/** `unresolved`: some name is a template, which a matrix fills from its other generator. */
export function generatorSources(generators: unknown): { sources: GeneratorSource[]; unresolved: boolean } {
  const all = walk(generators, 0);
  const sources = all.filter(canExist);
  return { sources, unresolved: sources.length < all.length };
}
