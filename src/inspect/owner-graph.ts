// The graph as far as specs, marks and inventories show it. It needs the content of no Secret.
import type { Source } from '../adapter.ts';
import { isReported } from '../api/references.ts';
import { Graph } from '../graph/graph.ts';
import { idOf, type Place } from '../graph/model.ts';
import type { KnownSources } from './known-sources.ts';
import { knownAs, labelOf, type Owner, runsPods, sourcesOf } from './owner.ts';

type Marks = Readonly<Record<string, string>> | undefined;

/** `cluster` is the owner's `elsewhere`. */
export function placeOfSource({ kind, namespace, name }: Source, cluster?: string): Place {
  return { group: '', kind, namespace, name, cluster: cluster ? { id: cluster, name: cluster } : undefined };
}

/** Who reads and who renders what, among the owners that a command has read. */
export class OwnerGraph {
  readonly graph = new Graph();
  readonly #owners = new Map<string, Owner>();
  readonly #sources = new Map<string, Source>();
  /** By the keys of a stamp, and then by its values. */
  readonly #stamped = new Map<string, Map<string, Owner>>();
  /** By the label of what an inventory lists. */
  readonly #listed = new Map<string, Owner[]>();

  constructor(owners: Owner[], sources: KnownSources) {
    for (const owner of owners) this.#addOwner(owner);
    for (const owner of owners) this.#linkRenderers(owner.id, owner.stamps);
    for (const source of this.#sources.values())
      this.#linkRenderers(placeOfSource(source), sources.metadata(source)?.marks);
  }

  /** The owners that have rendered this object, if it has these labels and annotations. */
  renderersOf(object: Omit<Place, 'group'>, marks: Marks): Owner[] {
    const stamped = [...this.#stamped].flatMap(
      ([keys, owners]) => owners.get(valuesOf(keys.split(','), marks)) ?? [],
    );
    return [...new Set([...stamped, ...(this.#listed.get(labelOf(object)) ?? [])])];
  }

  /** The owners that the graph shows to have rendered this. */
  renderersAt(place: Place): Owner[] {
    const edges = this.graph.edgesTo(idOf(place)).filter(({ type }) => type === 'renders');
    return edges.flatMap(({ from }) => this.#owners.get(from) ?? []);
  }

  /** These, and all that their content reaches. Sources are those of the cluster that the command reads. */
  below(places: Place[], passes: (owner: Owner) => boolean = () => true) {
    const ids = this.graph.below(places.map(idOf), ({ from }) => {
      const owner = this.#owners.get(from);
      return !owner || passes(owner);
    });
    return {
      owners: [...ids].flatMap((id) => this.#owners.get(id) ?? []),
      sources: [...ids].flatMap((id) => this.#sources.get(id) ?? []),
    };
  }

  #addOwner(owner: Owner): void {
    const node = this.graph.add(
      { ...owner.id, knownAs: knownAs(owner) },
      runsPods(owner) ? 'workload' : 'owner',
    );
    this.#owners.set(node.id, owner);
    for (const { kind, namespace, name, key } of readBy(owner)) {
      const source = this.graph.add(placeOfSource({ kind, namespace, name }, owner.elsewhere), 'source');
      if (!owner.elsewhere) this.#sources.set(source.id, { kind, namespace, name });
      this.graph.link(source, node, { type: 'reads', knownBy: 'spec', keys: key ? [key] : undefined });
    }
    if (!rendersHere(owner)) return;
    const { stamp, renders = [] } = owner.tracking?.description ?? {};
    for (const label of renders) this.#listed.set(label, [...(this.#listed.get(label) ?? []), owner]);
    if (!stamp) return;
    const keys = Object.keys(stamp);
    const known = this.#stamped.get(keys.join()) ?? new Map<string, Owner>();
    this.#stamped.set(keys.join(), known.set(valuesOf(keys, stamp), owner));
  }

  #linkRenderers(place: Place, marks: Marks): void {
    const node = this.graph.nodes.get(idOf(place));
    for (const { id, tracking } of this.renderersOf(place, marks)) {
      const from = this.graph.nodes.get(idOf(id));
      const knownBy = tracking?.description.stamp ? 'mark' : 'inventory';
      if (from && node) this.graph.link(from, node, { type: 'renders', knownBy });
    }
  }
}

function valuesOf(keys: string[], marks: Marks): string {
  return JSON.stringify(keys.map((key) => marks?.[key]));
}

/** Whether it deploys objects that can be recognised in the cluster that the command reads. */
export function rendersHere({ tracking, elsewhere }: Owner): boolean {
  const { stamp, renders, deploysTo } = tracking?.description ?? {};
  return Boolean(stamp ?? renders) && !elsewhere && !deploysTo?.elsewhere;
}

/** Every Secret and ConfigMap that it reads, whether or not it follows them. */
export function readBy(owner: Owner): (Source & { key?: string })[] {
  return [...sourcesOf(owner), ...owner.readable()].filter((source) => !isReported(source));
}
