// Cuts a chain into pictures that can be read, by folding alike nodes into one box.
import { once } from '../../runtime/remembered.ts';
import { type Chain, type ChainEdge, type ChainNode, distinct, groupsOf, rankOf, toneOf } from './chain.ts';

export const MOST_BOXES = 32;
const MOST_ARROWS = 64;
export const MOST_PICTURES = 60;
/** Nodes are told apart by what lies this many steps above them. */
const DEPTH = 8;

/** The nodes of a box all have one state, so that folding never hides a verdict. */
export interface Box {
  id: string;
  nodes: ChainNode[];
}

export interface Folded {
  boxes: Box[];
  arrows: ChainEdge[];
}

/** The same object in several clusters. */
export function acrossClusters({ kind, namespace, name, cluster, state, reason, named }: ChainNode): unknown {
  return [kind, namespace, name, cluster === undefined, state, reason, named];
}

const alike = ({ kind, state, reason, named }: ChainNode) => [kind, state, reason, named];
const needsAttention = (node: ChainNode) => node.named || !/^(good|plain)$/.test(toneOf(node));

/** Ever coarser. With a `depth`, nodes are folded only if what they come from is folded too. */
const FOLDINGS: { keyOf: (node: ChainNode) => unknown; depth: number }[] = [
  { keyOf: ({ id }) => id, depth: 0 },
  { keyOf: acrossClusters, depth: 0 },
  {
    keyOf: (node) =>
      needsAttention(node) || node.role === 'provider-key' ? acrossClusters(node) : alike(node),
    depth: DEPTH,
  },
  { keyOf: alike, depth: DEPTH },
  { keyOf: alike, depth: 1 },
  { keyOf: ({ kind, state, named }) => [kind, state, named], depth: 0 },
  { keyOf: ({ role, state }) => [role, state], depth: 0 },
];

/** One picture for each part that is not linked to the rest, the worst first. The last takes what is left. */
export function picturesOf(chain: Chain): Folded[] {
  const parts = partsOf(withoutIdle(chain));
  const rest = parts.splice(MOST_PICTURES - 1);
  if (rest.length > 0)
    parts.push({ nodes: rest.flatMap(({ nodes }) => nodes), edges: rest.flatMap(({ edges }) => edges) });
  return parts.map(foldUntilReadable);
}

/** A release renders many Secrets and ConfigMaps that nothing reads. They are left to the table. */
function withoutIdle({ nodes, edges }: Chain): Chain {
  const read = new Set(edges.map(({ from }) => from));
  const rendered = new Set(edges.filter(({ type }) => type === 'renders').map(({ to }) => to));
  const kept = nodes.filter(
    ({ id, role, state, named }) => role !== 'source' || read.has(id) || !rendered.has(id) || state || named,
  );
  const ids = new Set(kept.map(({ id }) => id));
  return { nodes: kept, edges: edges.filter(({ from, to }) => ids.has(from) && ids.has(to)) };
}

/** What one object is part of in each cluster counts as one part, linked or not. */
function partsOf({ nodes, edges }: Chain): Chain[] {
  const neighbours = new Map<string, string[]>();
  const join = (a: string, b: string) => {
    once(neighbours, a, () => []).push(b);
    once(neighbours, b, () => []).push(a);
  };
  for (const { from, to } of edges) join(from, to);
  for (const { id, kind, namespace, name } of nodes) join(id, JSON.stringify([kind, namespace, name]));
  const partOf = new Map<string, Chain>();
  const parts: Chain[] = [];
  for (const start of nodes.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    if (partOf.has(start.id)) continue;
    const part: Chain = { nodes: [], edges: [] };
    parts.push(part);
    const reached = new Set([start.id]);
    for (const id of reached) {
      partOf.set(id, part);
      for (const next of neighbours.get(id) ?? []) reached.add(next);
    }
  }
  for (const node of nodes) partOf.get(node.id)?.nodes.push(node);
  for (const edge of edges) partOf.get(edge.from)?.edges.push(edge);
  return parts;
}

function foldUntilReadable(part: Chain): Folded {
  let folded: Folded = { boxes: [], arrows: [] };
  for (const { keyOf, depth } of FOLDINGS) {
    folded = fold(part, keyOf, depth);
    if (folded.boxes.length <= MOST_BOXES && folded.arrows.length <= MOST_ARROWS) break;
  }
  return folded;
}

function fold({ nodes, edges }: Chain, keyOf: (node: ChainNode) => unknown, depth: number): Folded {
  const parents = new Map<string, string[]>();
  for (const { from, to } of edges) once(parents, to, () => []).push(from);
  const boxOf = new Map<string, string>();
  const group = (by: (node: ChainNode) => unknown) => {
    const boxes = groupsOf(nodes, by).map((members, index) => ({ id: `b${index}`, nodes: members }));
    for (const box of boxes) for (const { id } of box.nodes) boxOf.set(id, box.id);
    return boxes;
  };
  let boxes = group(keyOf);
  for (let step = 0; step < depth && boxes.length <= MOST_BOXES; step++)
    boxes = group(({ id }) => [
      boxOf.get(id),
      distinct((parents.get(id) ?? []).map((parent) => boxOf.get(parent))).sort(),
    ]);
  const arrows = new Map<string, ChainEdge>();
  for (const edge of edges) {
    const [from = '', to = ''] = [boxOf.get(edge.from), boxOf.get(edge.to)];
    // An arrow is dashed only if every link that it stands for is.
    if (from !== to && (!edge.dashed || !arrows.has(`${from} ${to}`)))
      arrows.set(`${from} ${to}`, { ...edge, from, to });
  }
  return { boxes, arrows: [...arrows.values()] };
}
