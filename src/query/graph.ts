import { type KnownAs, nameOf } from '../adapter.ts';
import { ownerKey, resourceKey, sourceKey } from '../api/keys.ts';
import type { Phase } from '../api/resync.ts';
import { knownAs, labelOf, type Owner, partOf, referencesOf, titleOf } from './owner.ts';

interface Node {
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

const COLOURS: Partial<Record<Phase, string>> = {
  Pending: '#b8860b',
  Resyncing: '#1e6fd9',
  Blocked: '#cc2222',
  Failed: '#cc2222',
};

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

export function toMermaid({ nodes, edges }: Graph): string[] {
  const quote = (text: string) =>
    `"${text.replace(/[^\w ./,()-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
  const shape = (node: Node) => {
    const text = quote(captionOf(node));
    return { source: `([${text}])`, owner: `[${text}]`, target: `{{${text}}}` }[node.type];
  };
  return [
    'flowchart LR',
    ...nodes.map((node) => `  ${node.id}${shape(node)}`),
    ...edges.map(
      ({ from, to, label, passive }) =>
        `  ${from} ${passive ? '-.->' : '-->'}${label ? `|${quote(label)}|` : ''} ${to}`,
    ),
    ...nodes.flatMap(({ id, phase }) =>
      phase && COLOURS[phase] ? `  style ${id} stroke:${COLOURS[phase]},stroke-width:2px` : [],
    ),
  ];
}

export function toDot({ nodes, edges }: Graph): string[] {
  const attributes = (pairs: Record<string, string | undefined>) => {
    const set = Object.entries(pairs).flatMap(([name, value]) =>
      value ? `${name}="${value.replace(/["\\]/g, '\\$&')}"` : [],
    );
    return set.length > 0 ? ` [${set.join(', ')}]` : '';
  };
  const shapes = { source: 'ellipse', owner: 'box', target: 'hexagon' };
  return [
    'digraph resync {',
    '  rankdir=LR;',
    ...nodes.map(
      (node) =>
        `  ${node.id}${attributes({ label: captionOf(node), shape: shapes[node.type], color: node.phase && COLOURS[node.phase] })};`,
    ),
    ...edges.map(
      ({ from, to, label, passive }) =>
        `  ${from} -> ${to}${attributes({ label, style: passive ? 'dashed' : undefined })};`,
    ),
    '}',
  ];
}

function captionOf({ label, knownAs: known, phase }: Node): string {
  const title = known ? titleOf(known, known) : label;
  return phase && phase !== 'Current' ? `${title} (${phase})` : title;
}
