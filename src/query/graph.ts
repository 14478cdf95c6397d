import { type KnownAs, nameOf } from '../adapter.ts';
import { ownerKey, resourceKey, sourceKey } from '../api/keys.ts';
import type { Phase } from '../api/resync.ts';
import { knownAs, labelOf, type Owner, partOf, referencesOf } from '../inspect/owner.ts';

export interface Node {
  id: string;
  /** A target is what a trigger is written to, where that is not the owner. */
  type: 'source' | 'owner' | 'target';
  label: string;
  knownAs?: KnownAs;
  phase?: Phase;
}

interface Edge {
  from: string;
  to: string;
  label?: string;
  /** A change does not travel along it. */
  passive?: boolean;
}

export interface Graph {
  nodes: Node[];
  edges: Edge[];
}

/** Sources to the owners that follow them, and those to what their triggers redeploy. */
export function graphOf(owners: Owner[]): Graph {
  const nodes = new Map<string, Node>();
  const edges: Edge[] = [];
  const add = (key: string, node: Omit<Node, 'id'>) => {
    const known = nodes.get(key) ?? { id: `n${nodes.size}`, ...node };
    nodes.set(key, known);
    return known.id;
  };
  for (const owner of owners) {
    const references = referencesOf(owner);
    if (references.length === 0) continue;
    const phase = owner.record?.status.phase;
    const id = add(ownerKey(owner.id), {
      type: 'owner',
      label: labelOf(owner.id),
      knownAs: knownAs(owner),
      phase,
    });
    for (const reference of references) {
      const label = sourceKey(reference) + (owner.elsewhere ? ` in ${owner.elsewhere}` : '');
      edges.push({
        from: add(label, { type: 'source', label }),
        to: id,
        label: reference.key || reference.except ? partOf(reference) : undefined,
        passive: reference.passive || reference.ignored || undefined,
      });
    }
    const { target, reach } = owner.tracking?.description ?? {};
    if (!target) continue;
    edges.push({
      from: id,
      to: add(resourceKey(target), { type: 'target', label: nameOf(target) }),
      label: owner.forecast && !reach ? 'may redeploy' : 'redeploys',
    });
  }
  return { nodes: [...nodes.values()], edges };
}
