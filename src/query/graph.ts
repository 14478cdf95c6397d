import { type KnownAs, nameOf } from '../adapter.ts';
import { ownerKey, resourceKey, sourceKey } from '../api/keys.ts';
import type { Phase } from '../api/resync.ts';
import { collect, type CollectOptions, type Collected } from '../collect/collect.ts';
import { type Access, Connections } from '../collect/connections.ts';
import { resolveTargets } from '../collect/targets.ts';
import type { Graph } from '../graph/graph.ts';
import { type EdgeType, type GraphNode, type KnownBy, type Role, titleOfNode } from '../graph/model.ts';
import { readChain } from '../inspect/chain.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { knownAs, labelOf, type Owner, partOf, referencesOf } from '../inspect/owner.ts';
import { select } from '../inspect/selection.ts';
import type { Named } from '../inspect/target.ts';
import { abridged } from '../runtime/abridged.ts';
import { once } from '../runtime/remembered.ts';
import { FINDINGS } from '../verify/finding.ts';

export interface Node {
  id: string;
  /** A tracked workload is an `owner`. A `target` is what a trigger is written to, where that is not the owner. */
  type: Role | 'target';
  label: string;
  kind: string;
  namespace: string;
  name: string;
  cluster?: string;
  knownAs?: KnownAs;
  phase?: Phase;
}

interface Edge {
  from: string;
  to: string;
  type: EdgeType | 'redeploys';
  knownBy: KnownBy;
  label?: string;
  /** A change triggers nothing along it. */
  passive?: boolean;
}

export interface GraphReport {
  nodes: Node[];
  edges: Edge[];
}

/** The chain that the named objects are part of, from the provider keys to the workloads, with what the controller tracks. */
export async function graph(
  inspector: Inspector,
  names: Named[],
  { access, ...options }: CollectOptions & { access: Access },
): Promise<{ report: GraphReport; collected: Collected; notes: string[] }> {
  const connections = new Connections(inspector, access);
  const { targets } = await resolveTargets(inspector, connections, names);
  const selection = await select(inspector, targets);
  await readChain(inspector, selection);
  const collecting = collect(inspector, connections, targets, { ...options, everyReader: true });
  const collected = await collecting.finally(() => connections.close());
  const { estate } = collected;
  // What an owner renders is missing from the graph if its evidence could not be read.
  for (const [id, { reason }] of estate.findings) {
    const node = estate.graph.nodes.get(id);
    if (node && reason === FINDINGS.notRead) inspector.missed.add(`what ${titleOfNode(node)} leads to`);
  }
  addRenderers(estate.graph, inspector.graph.graph);
  const drawing = new Drawing(inspector.owners);
  for (const owner of selection.owners()) drawing.addTracked(owner);
  drawing.addGraph(estate.graph);
  const omitted = [...estate.omissions.values()].filter(({ blocking }) => blocking);
  const notes = [
    ...inspector.notes,
    ...omitted.map(({ what }) => `The graph leaves out ${what}.`),
    ...(estate.lacked.size > 0 ? [`These rights were lacking: ${abridged([...estate.lacked], 10)}.`] : []),
  ];
  return { report: drawing.report, collected, notes };
}

/** The walk goes down from sources, and so misses a release that reads none although its pods do. */
function addRenderers(whole: Graph, marked: Graph): void {
  const above = marked.above([...whole.nodes.keys()], ({ type }) => type === 'renders');
  for (const edge of [...above].flatMap((id) => marked.edgesTo(id))) {
    const [from, to] = [marked.nodes.get(edge.from), marked.nodes.get(edge.to)];
    if (from && to && edge.type === 'renders')
      whole.link(whole.add(from, from.role), whole.add(to, to.role), {
        type: edge.type,
        knownBy: edge.knownBy,
      });
  }
}

/** Numbers the nodes, and lays the owners' own references over the graph, which may lack them for want of rights. */
class Drawing {
  readonly #nodes = new Map<string, Node>();
  readonly #edges: Edge[] = [];
  readonly #linked = new Set<string>();
  readonly #added = new Set<Owner>();
  readonly #owners: Map<string, Owner>;

  constructor(owners: Owner[]) {
    this.#owners = new Map(owners.map((owner) => [ownerKey(owner.id), owner]));
  }

  get report(): GraphReport {
    return { nodes: [...this.#nodes.values()], edges: this.#edges };
  }

  /** `drawn` chooses among its sources. */
  addTracked(owner: Owner, drawn: (label: string) => boolean = () => true): void {
    const references = referencesOf(owner);
    if (references.length === 0 || this.#added.has(owner)) return;
    this.#added.add(owner);
    const id = this.#add(ownerKey(owner.id), {
      ...{ type: 'owner', label: labelOf(owner.id), knownAs: knownAs(owner) },
      ...placeOf(owner.id),
      phase: owner.record?.status.phase,
    });
    for (const reference of references) {
      const label = sourceKey(reference) + (owner.elsewhere ? ` in ${owner.elsewhere}` : '');
      if (!drawn(label)) continue;
      this.#link({
        ...{
          from: this.#add(label, { type: 'source', label, ...placeOf(reference, owner.elsewhere) }),
          to: id,
          type: 'reads',
          knownBy: 'spec',
        },
        label: reference.key || reference.except ? partOf(reference) : undefined,
        passive: reference.passive || reference.ignored || undefined,
      });
    }
    const { target, reach } = owner.tracking?.description ?? {};
    if (!target) return;
    const to = this.#add(resourceKey(target), {
      type: 'target',
      label: nameOf(target),
      ...placeOf({ ...target, kind: target.type.kind }),
    });
    const label = owner.forecast && !reach ? 'may redeploy' : 'redeploys';
    this.#link({ from: id, to, type: 'redeploys', knownBy: 'spec', label });
  }

  addGraph({ nodes, edges }: Graph): void {
    const labels = new Set([...nodes.values()].map(labelOfNode));
    const ownerAt = (node: GraphNode) => (node.cluster ? undefined : this.#owners.get(ownerKey(node)));
    const ids = new Map<string, string>();
    for (const node of [...nodes.values()].sort((a, b) => a.id.localeCompare(b.id))) {
      const [owner, label] = [ownerAt(node), labelOfNode(node)];
      if (owner) this.addTracked(owner, (source) => labels.has(source));
      const key =
        node.role === 'source'
          ? label
          : node.cluster || node.role === 'provider-key'
            ? node.id
            : ownerKey(node);
      ids.set(
        node.id,
        this.#add(key, {
          type: node.role,
          label,
          ...placeOf(node, node.cluster?.name),
          knownAs: node.knownAs,
        }),
      );
    }
    for (const { from, to, type, knownBy, keys } of edges.toSorted((a, b) =>
      (a.from + a.to).localeCompare(b.from + b.to),
    )) {
      const [start = '', end = ''] = [ids.get(from), ids.get(to)];
      if (this.#linked.has(`${start} ${end}`)) continue;
      const reader = nodes.get(to)?.role;
      const passive = (type === 'reads' && reader !== 'producer') || undefined;
      this.#link({
        from: start,
        to: end,
        type,
        knownBy,
        label: keys?.join(', ') ?? (type === 'reads' ? undefined : type),
        passive,
      });
    }
  }

  #add(key: string, node: Omit<Node, 'id'>): string {
    return once(this.#nodes, key, () => ({ id: `n${this.#nodes.size}`, ...node })).id;
  }

  #link(edge: Edge): void {
    this.#linked.add(`${edge.from} ${edge.to}`);
    this.#edges.push(edge);
  }
}

function placeOf({ kind, namespace, name }: Pick<Node, 'kind' | 'namespace' | 'name'>, cluster?: string) {
  return { kind, namespace, name, cluster };
}

function labelOfNode(node: GraphNode): string {
  return labelOf(node) + (node.cluster ? ` in cluster ${node.cluster.name}` : '');
}
