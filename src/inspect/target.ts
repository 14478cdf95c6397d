import type { Kind, Source, SourceKind } from '../adapter.ts';
import { ownerKey, sourceKey } from '../api/keys.ts';
import { sourceKindOf } from '../api/references.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { hasCode } from '../kube/errors.ts';
import { listAll } from '../kube/informer/pager.ts';
import { type ApiResource, groupOf, pathOf, versionPath } from '../kube/resources.ts';
import { SetupError } from '../runtime/errors.ts';
import type { Inspector } from './inspector.ts';
import { nameSelector } from './known-sources.ts';
import { knownAs, labelOf, type Owner, referencesOf, sourcesOf } from './owner.ts';

/** An argument, as it was typed. */
export interface Named {
  kind: string;
  namespace?: string;
  name: string;
}

export type Target =
  | { type: 'source'; source: Source }
  /** An owner, or what owners are made from, such as a GitRepo. `key` is its `ownerKey`. */
  | {
      type: 'object';
      key: string;
      label: string;
      /** It was found by the namespace that its owners deploy to, and stands for those alone. */
      deploysTo?: string;
    };

/** Reads `KIND/NAME` and `KIND/NAMESPACE/NAME` arguments, or `KIND NAME...` as kubectl does. */
export function parseNames(args: string[]): Named[] {
  const [first = '', ...names] = args;
  const spaced = names.length > 0 && args.every((argument) => !argument.includes('/'));
  return (spaced ? names.map((name) => `${first}/${name}`) : args).map((argument) => {
    const parts = argument.split('/');
    const [kind = '', ...rest] = parts;
    if (rest.length < 1 || rest.length > 2 || parts.includes('')) {
      throw new SetupError(
        `"${argument}" names no object: write KIND/NAME, such as secret/db or helmrelease/web`,
      );
    }
    return { kind: kind.toLowerCase(), namespace: rest.at(-2), name: rest.at(-1) ?? '' };
  });
}

/** What a name stands for: one thing, or under `-A` one in each namespace that has it. */
export async function resolve(inspector: Inspector, named: Named): Promise<Target[]> {
  const namespace = named.namespace ?? inspector.namespace;
  const sourceKind = sourceKindOf(named.kind);
  if (sourceKind) return resolveSource(inspector, sourceKind, namespace, named.name);

  const kinds = await kindsNamed(inspector, named.kind);
  // What is not in focus may be known by the namespace that it deploys to, or be worth a hint.
  if (objectsNamed(inspector, kinds, named.name).length === 0) await inspector.widen();
  const everywhere = objectsNamed(inspector, kinds, named.name);
  const found = everywhere.filter(
    (object) => !namespace || !object.namespace || object.namespace === namespace,
  );
  if (found.length > 0) return found.map(({ key, label }) => ({ type: 'object', key, label }));
  const deploying = everywhere
    .map(({ key, label }): Target => ({ type: 'object', key, label, deploysTo: namespace }))
    .filter((target) => ownersOf(inspector.owners, target).length > 0);
  if (deploying.length > 0) return deploying;

  const what = `${kinds[0]?.kind ?? named.kind} "${named.name}"`;
  const problem = kinds.find(({ problem }) => problem)?.problem;
  if (problem) throw new SetupError(`cannot look for ${what} (${problem}): ask for list and watch on it`);
  const [other] = everywhere;
  const hint = other
    ? `there is one in ${other.namespace}, so add -n ${other.namespace}`
    : 'check the name and -n';
  throw new SetupError(
    `found no ${what} in ${namespace ? `namespace ${namespace}` : 'any namespace that was read'}: ${hint}`,
  );
}

/** A source that is missing can still be asked about: owners may be waiting for it. */
async function resolveSource(
  inspector: Inspector,
  kind: SourceKind,
  namespace: string | undefined,
  name: string,
): Promise<Target[]> {
  if (namespace) return [{ type: 'source', source: { kind, namespace, name } }];
  const referenced = inspector.owners
    .flatMap(sourcesOf)
    .flatMap((source) => (source.kind === kind && source.name === name ? source.namespace : []));
  const namespaces = [
    ...new Set([...referenced, ...(await namespacesHolding(inspector, kind, name))]),
  ].sort();
  if (namespaces.length === 0)
    throw new SetupError(`found no ${kind} "${name}" in any namespace that was read: check the name`);
  return namespaces.map((where) => ({ type: 'source', source: { kind, namespace: where, name } }));
}

/** Where a source of this name exists, as far as the user may list. */
export async function namespacesHolding(
  { cache, client }: Inspector,
  kind: SourceKind,
  name: string,
): Promise<string[]> {
  const found: string[] = [];
  const fieldSelector = nameSelector(name);
  const lists = (cache.sourceOptions.namespaces ?? ['']).map((namespace) =>
    listAll(
      { client, path: pathOf(SOURCE_APIS[kind], namespace), metadataOnly: true, fieldSelector },
      ({ metadata }) => metadata.name === name && found.push(metadata.namespace ?? ''),
    ).catch((error: unknown) => {
      if (!hasCode(error, 403)) throw error;
    }),
  );
  await Promise.all(lists);
  return found.sort();
}

/** The owners that a target stands for: itself, those made from it, or those that follow it. */
export function ownersOf(owners: Owner[], target: Target): Owner[] {
  if (target.type === 'object') {
    const own = owners.filter(({ id }) => ownerKey(id) === target.key);
    const all = own.length > 0 ? own : madeFrom(owners, target.key);
    return all.filter((owner) => !target.deploysTo || knownAs(owner)?.namespace === target.deploysTo);
  }
  const key = sourceKey(target.source);
  return owners.filter(
    (owner) => !owner.elsewhere && referencesOf(owner).some((source) => sourceKey(source) === key),
  );
}

/** The owners that their tool has made from this object, such as a GitRepo. */
export function madeFrom(owners: Owner[], key: string): Owner[] {
  return owners.filter(({ related }) => related.has(key));
}

export function labelOfTarget(target: Target): string {
  return target.type === 'source' ? sourceKey(target.source) : target.label;
}

interface KnownKind extends Pick<Kind, 'group' | 'kind'> {
  api?: ApiResource;
  problem?: string;
}

async function kindsNamed(inspector: Inspector, word: string): Promise<KnownKind[]> {
  const known = knownKinds(inspector);
  const answersTo = ({ group }: KnownKind, names: string[]) =>
    names.some((name) => `${name}.${group}.`.startsWith(`${word}.`));
  const direct = known.filter((kind) =>
    answersTo(kind, [kind.kind.toLowerCase(), kind.api?.plural ?? `${kind.kind.toLowerCase()}s`]),
  );
  if (direct.length > 0) return direct;
  for (const kind of known) if (answersTo(kind, await shortNames(inspector, kind.api))) return [kind];
  const kinds = [...new Set(['Secret', 'ConfigMap', ...known.map(({ kind }) => kind)])].join(', ');
  throw new SetupError(
    `no adapter here knows the kind "${word}": use one of ${kinds}, or declare a custom adapter`,
  );
}

function knownKinds({ cache, owners }: Inspector): KnownKind[] {
  const watched = cache.ownerClusters
    .flatMap(({ objects }) => objects.informers)
    .flatMap(({ name, api, problem }) =>
      api ? { group: groupOf(api.apiVersion), kind: name, api, problem } : [],
    );
  const recorded = new Map(owners.map(({ id: { group, kind } }) => [`${group}/${kind}`, { group, kind }]));
  return [...watched, ...recorded.values()];
}

async function shortNames({ cache }: Inspector, api: ApiResource | undefined): Promise<string[]> {
  if (!api) return [];
  type Listing = { resources?: { name: string; shortNames?: string[] }[] };
  const listing = await cache.sourceOptions.client
    .get<Listing>(versionPath(api.apiVersion))
    .catch(() => undefined);
  return listing?.resources?.find(({ name }) => name === api.plural)?.shortNames ?? [];
}

function objectsNamed({ cache, owners }: Inspector, kinds: KnownKind[], name: string) {
  const entries = cache.ownerClusters
    .flatMap(({ objects }) => objects.informers)
    .flatMap((informer) => [...informer.entries()]);
  const ids = [
    ...owners.map(({ id }) => id),
    ...entries.map(([, { type, namespace, name }]) => ({
      group: type.group,
      kind: type.kind,
      namespace,
      name,
    })),
  ].filter(
    (id) => id.name === name && kinds.some(({ group, kind }) => group === id.group && kind === id.kind),
  );
  return [
    ...new Map(ids.map((id) => [ownerKey(id), { ...id, key: ownerKey(id), label: labelOf(id) }])).values(),
  ];
}
