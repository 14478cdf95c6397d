// Reads on from some owners to what they render, as far down as that goes.
import type { Evidence, KubeObject } from '../adapter.ts';
import { ownerKey } from '../api/keys.ts';
import { NAMESPACE } from '../api/references.ts';
import { intact } from '../api/resource.ts';
import type { Place } from '../graph/model.ts';
import { hasCode } from '../kube/errors.ts';
import { pathOf } from '../kube/resources.ts';
import type { Inspector } from './inspector.ts';
import { LenientView } from './lenient-view.ts';
import { placeOfSource, rendersHere } from './owner-graph.ts';
import { type Owner, runsPods } from './owner.ts';
import type { Selection } from './selection.ts';

/** Beyond this, reading every namespace is quicker than asking each owner where it deploys. */
const MOST_INVENTORIES = 20;

/** Where the chain of a selection starts: at the named sources, and at the chosen owners. */
export function rootsOf(selection: Selection): Place[] {
  return [
    ...selection.targets.flatMap((target) => (target.type === 'source' ? placeOfSource(target.source) : [])),
    ...selection.owners().map(({ id }) => id),
  ];
}

/** Widens what the inspector reads, until its graph has everything below the selection. */
export async function readChain(inspector: Inspector, selection: Selection): Promise<void> {
  // Without a name or a namespace, everything has been read.
  if (selection.targets.length === 0 && !inspector.namespace) return;
  await inspector.widen(inspector.graph.below(rootsOf(selection)).owners.flatMap(namespacesStampedOn));
  const visited = new Set<string>();
  for (;;) {
    const { owners } = inspector.graph.below(rootsOf(selection));
    const renderers = owners.filter((owner) => rendersHere(owner) && !visited.has(ownerKey(owner.id)));
    if (renderers.length === 0) return;
    for (const { id } of renderers) visited.add(ownerKey(id));
    const namespaces = await namespacesRenderedBy(inspector, renderers);
    await inspector.widen(namespaces);
    const readers = inspector.owners.filter(({ id }) => namespaces?.includes(id.namespace) ?? true);
    await inspector.learnSourcesOf(readers);
  }
}

/** A release need not be in the namespace that it deploys to. What it renders names the one that it is in. */
function namespacesStampedOn({ stamps = {} }: Owner): string[] {
  return Object.entries(stamps).flatMap(([key, value]) =>
    key.endsWith('namespace') && NAMESPACE.test(value) ? value : [],
  );
}

/** Undefined for any. Only a release's manifest tells if it has left its own namespace, and that is in a Secret. */
async function namespacesRenderedBy(inspector: Inspector, renderers: Owner[]): Promise<string[] | undefined> {
  const hasInventory = ({ tracking }: Owner) => !tracking?.description.helm && !tracking?.description.renders;
  const asked = renderers.filter(hasInventory);
  if (asked.length > MOST_INVENTORIES) return undefined;
  const inventories = await Promise.all(asked.map((owner) => readEvidence(inspector, owner)));
  return [
    ...inventories
      .flatMap((evidence) => (evidence?.type === 'run' ? evidence.objects : []))
      .map(({ namespace }) => namespace),
    ...renderers.flatMap(({ id, tracking }) => {
      const { deploysTo, renders = [] } = tracking?.description ?? {};
      return [
        deploysTo?.namespace ?? id.namespace,
        ...renders.map((label) => /^\S+ ([^/]*)/.exec(label)?.[1] ?? ''),
      ];
    }),
  ];
}

/** Reads an owner from the server, which also brings the cache up to that version. Undefined if it cannot be read. */
export async function readEvidence(
  { cache, sources }: Inspector,
  owner: Owner,
): Promise<Evidence | undefined> {
  const { client, objects } = owner.ownerCluster;
  const { kind, informer } = objects.ownerType(owner.id) ?? {};
  if (!informer?.api || runsPods(owner)) return undefined;
  const { namespace, name } = owner.id;
  const object = await client
    .find<KubeObject>(pathOf(informer.api, namespace, name))
    .catch((error: unknown) => {
      if (!hasCode(error, 403)) throw error;
    });
  if (!object) return undefined;
  informer.learn(object);
  const entry = informer.get(namespace, name);
  if (!entry || entry.broken) return undefined;
  return kind?.evidence?.(
    object,
    intact(entry),
    new LenientView({ objects, sources: cache.sources }, sources),
  );
}
