// Everything that names a source: owners, workloads of any kind, pods, producers, and the other built-in kinds.
import type { KubeObject, Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import type { Estate } from '../collect/estate.ts';
import { listContents, type NamespaceContents } from '../collect/namespace-contents.ts';
import { READER_KINDS } from '../collect/other-readers.ts';
import { readBy } from '../inspect/owner-graph.ts';
import { labelOf } from '../inspect/owner.ts';
import { once } from '../runtime/remembered.ts';
import { keyOf, type ObjectName } from '../verify/rendering.ts';
import type { Provenance } from './provenance.ts';

/** By `sourceKey`, the labels of its readers. */
export type Readers = Map<string, Set<string>>;

export async function readersIn({ estate, producers }: Provenance, namespaces: string[]): Promise<Readers> {
  const readers: Readers = new Map();
  const add = (source: Source, reader: Omit<ObjectName, 'group'>) =>
    once(readers, sourceKey(source), () => new Set<string>()).add(labelOf(reader));
  const { inspector, local } = estate;
  const others = READER_KINDS.map(async (reader) => {
    const visit = (object: KubeObject) => {
      const { namespace: own = '', name } = object.metadata;
      for (const { name: secret, namespace = own } of reader.secretsOf(object))
        if (secret)
          add({ kind: 'Secret', namespace, name: secret }, { kind: reader.kind, namespace: own, name });
    };
    const places = reader.api.namespaced && !local.prefersOneList(namespaces) ? namespaces : [''];
    await Promise.all(places.map((place) => local.list(reader.api, place, visit))).catch((error: unknown) =>
      estate.omitFor(`${reader.kind} objects that name a Secret`, error, reader.api.namespaced),
    );
  });
  const [contents] = await Promise.all([listContents(estate, local, namespaces), ...others]);
  noteUnlisted(estate, contents.values());
  for (const [namespace, inside] of contents) {
    for (const { reader, uses } of workloadsIn(namespace, inside))
      for (const use of uses) add({ ...use, namespace: use.namespace ?? namespace }, reader);
  }
  for (const owner of inspector.owners.filter(({ elsewhere }) => !elsewhere))
    for (const source of readBy(owner)) add(source, owner.id);
  for (const { id, production } of producers.all)
    for (const source of production.reads ?? []) add(source, id);
  return readers;
}

export function noteUnlisted(estate: Estate, contents: Iterable<NamespaceContents>): void {
  const kinds = new Set([...contents].flatMap(({ unlisted }) => [...unlisted.keys()]));
  if (kinds.size > 0) estate.omit(`these kinds, which cannot be listed: ${[...kinds].join(', ')}`);
}

/** Each template and pod, under the topmost object that makes it. Old ReplicaSets and ended Jobs read nothing. */
export function workloadsIn(namespace: string, { controllers, pods }: NamespaceContents) {
  const topOf = (own: ObjectName, parents: ObjectName[], depth = 0): ObjectName => {
    const [parent] = parents;
    if (!parent || depth > 4) return own;
    return topOf(parent, controllers.get(keyOf(parent))?.parents ?? [], depth + 1);
  };
  const live = [...controllers.values()].filter(
    ({ kind, ended, parents }) =>
      !ended && !(parents.length > 0 && ['ReplicaSet', 'ControllerRevision'].includes(kind)),
  );
  return [
    ...live.map((each) => ({
      reader: each.kind === 'Job' ? topOf(each, each.parents) : each,
      uses: each.template?.uses ?? [],
    })),
    ...pods.map(({ name, parents, uses }) => ({
      reader: topOf({ group: '', kind: 'Pod', namespace, name }, parents),
      uses,
    })),
  ];
}
