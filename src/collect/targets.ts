// The names that an audit takes: those of every command, and producers.
import type { ProducerKind, Source } from '../adapter.ts';
import { ownerKey, resourceKey, sourceKey } from '../api/keys.ts';
import { sourceKindOf } from '../api/references.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Named, resolve, type Target } from '../inspect/target.ts';
import { SetupError } from '../runtime/errors.ts';
import type { Connections } from './connections.ts';
import { Estate } from './estate.ts';
import { listProducers } from './producers.ts';

/** `producers` has the `ownerKey` of each that was named. It stands for the sources that it writes, or else pushes. */
export async function resolveTargets(
  inspector: Inspector,
  connections: Connections,
  names: Named[],
): Promise<{ targets: Target[]; producers: string[] }> {
  const producers: string[] = [];
  const all = names.map(async (named) => {
    const kind = sourceKindOf(named.kind) ? undefined : producerKindNamed(inspector, named.kind);
    if (!kind) return resolve(inspector, named);
    const found = await sourcesOf(new Estate(inspector, connections), kind, named);
    producers.push(...found.producers);
    return found.sources.map((source): Target => ({ type: 'source', source }));
  });
  return { targets: (await Promise.all(all)).flat(), producers };
}

function producerKindNamed({ adapters }: Inspector, word: string): ProducerKind | undefined {
  return adapters
    .flatMap(({ producers = [] }) => producers)
    .find(({ group, kind, shortNames = [] }) =>
      [kind, `${kind}s`, ...shortNames].some((name) =>
        `${name.toLowerCase()}.${group}.`.startsWith(`${word}.`),
      ),
    );
}

async function sourcesOf(
  estate: Estate,
  kind: ProducerKind,
  { name, namespace = estate.inspector.namespace }: Named,
) {
  const { all } = await listProducers(estate, estate.local);
  const named = all.filter(
    ({ id, kind: own }) =>
      own === kind && id.name === name && (!id.namespace || (namespace ?? id.namespace) === id.namespace),
  );
  const what = `${kind.kind} "${name}"`;
  if (named.length === 0) {
    const cause =
      estate.lacked.size > 0 ? `ask for ${[...estate.lacked].join(', ')}` : 'check the name and -n';
    throw new SetupError(`found no ${what}${namespace ? ` in namespace ${namespace}` : ''}: ${cause}`);
  }
  const producers = named.map(({ id }) => ownerKey(id));
  const children = all.filter(
    ({ production: { parent } }) => parent && producers.includes(resourceKey(parent)),
  );
  const sources = [...named, ...children]
    .flatMap(({ production: { pushes, reads = [], writes } }) => (pushes ? reads : writes))
    .map(({ kind, namespace, name }): Source => ({ kind, namespace, name }));
  if (sources.length === 0) throw new SetupError(`${what} writes no Secret or ConfigMap: name a source`);
  return { producers, sources: [...new Map(sources.map((source) => [sourceKey(source), source])).values()] };
}
