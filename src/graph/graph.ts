import { type Edge, type GraphNode, idOf, type Place, type Role } from './model.ts';

type Follows = (edge: Edge) => boolean;

const NO_EDGES: ReadonlyMap<string, Edge> = new Map();

/** Nodes and edges, and walks up and down them. It may have cycles, as a PushSecret can feed its own source. */
export class Graph {
  readonly nodes = new Map<string, GraphNode>();
  readonly #out = new Map<string, Map<string, Edge>>();
  readonly #in = new Map<string, Map<string, Edge>>();

  get edges(): Edge[] {
    return [...this.#out.values()].flatMap((edges) => [...edges.values()]);
  }

  /** Gives the node that is there already, if there is one. */
  add(place: Place & Partial<Pick<GraphNode, 'id' | 'knownAs'>>, role: Role): GraphNode {
    const { cluster, group, kind, namespace, name, knownAs, id = idOf(place) } = place;
    const node = this.nodes.get(id) ?? { id, role, cluster, group, kind, namespace, name, knownAs };
    this.nodes.set(id, node);
    return node;
  }

  /** Two nodes have one edge in each direction. A second link only adds its keys. */
  link(from: GraphNode, to: GraphNode, how: Omit<Edge, 'from' | 'to'>): void {
    if (from === to) return;
    const known = this.#out.get(from.id)?.get(to.id);
    const keys = known ? known.keys && how.keys && [...new Set([...known.keys, ...how.keys])] : how.keys;
    const edge = { from: from.id, to: to.id, ...(known ?? how), keys };
    this.#out.set(from.id, (this.#out.get(from.id) ?? new Map<string, Edge>()).set(to.id, edge));
    this.#in.set(to.id, (this.#in.get(to.id) ?? new Map<string, Edge>()).set(from.id, edge));
  }

  edgesFrom(id: string): Edge[] {
    return [...(this.#out.get(id) ?? NO_EDGES).values()];
  }

  edgesTo(id: string): Edge[] {
    return [...(this.#in.get(id) ?? NO_EDGES).values()];
  }

  /** These nodes, and all that their content reaches. */
  below(ids: Iterable<string>, follows?: Follows): Set<string> {
    return reach(this.#out, ids, follows);
  }

  /** These nodes, and all whose content reaches them. */
  above(ids: Iterable<string>, follows?: Follows): Set<string> {
    return reach(this.#in, ids, follows);
  }
}

function reach(
  neighbours: Map<string, Map<string, Edge>>,
  ids: Iterable<string>,
  follows: Follows = () => true,
): Set<string> {
  const reached = new Set(ids);
  for (const id of reached)
    for (const [next, edge] of neighbours.get(id) ?? NO_EDGES) if (follows(edge)) reached.add(next);
  return reached;
}
