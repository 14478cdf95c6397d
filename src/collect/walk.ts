// Follows content down: from a source to whatever reads it, and on through what that renders, writes or pushes.
import PQueue from 'p-queue';
import type { ProviderKey, Source } from '../adapter.ts';
import { ownerKey, resourceKey, sourceKey } from '../api/keys.ts';
import { type Edge, type GraphNode, titleOfNode } from '../graph/model.ts';
import { knownAs } from '../inspect/owner.ts';
import { once } from '../runtime/remembered.ts';
import { type CopyEvidence, judgeCopy } from '../verify/copy.ts';
import { FINDINGS } from '../verify/finding.ts';
import type { Cluster } from './cluster.ts';
import { refOf } from './connections.ts';
import type { Estate, SourceEntry } from './estate.ts';
import type { Indexes } from './indexes.ts';
import { type Visit, visitOwner } from './owner-visit.ts';
import type { FoundOwner } from './owners.ts';
import type { FoundProducer } from './producers.ts';
import { followRendered } from './rendered.ts';

/** Each waits for a few answers in a row, so this many keep a distant server busy. */
const OWNERS_AT_ONCE = 32;

export interface WalkOptions {
  /** Stale needs a second look that agrees. */
  confirm?: boolean;
  /** The old value is searched for, which also finds the copies that an operator makes. */
  byValue?: boolean;
  onProgress?: (text: string) => void;
}

export function keysIn(references: (Source & { key?: string })[], source: Source): Edge['keys'] {
  const keys = references.filter((each) => sourceKey(each) === sourceKey(source)).map(({ key }) => key);
  return keys.length > 0 && keys.every((key) => key !== undefined) ? [...new Set(keys)] : undefined;
}

export class Walk {
  readonly estate: Estate;
  readonly indexes: Indexes;
  readonly options: WalkOptions;
  readonly #queue = new PQueue({ concurrency: OWNERS_AT_ONCE });
  readonly #followed = new Set<string>();
  readonly #visits = new Map<string, Promise<Visit>>();
  #visited = 0;

  constructor(estate: Estate, indexes: Indexes, options: WalkOptions) {
    [this.estate, this.indexes, this.options] = [estate, indexes, options];
  }

  source(cluster: Cluster, source: Source): SourceEntry {
    const entry = this.estate.addSource(cluster, source);
    if (this.#isNew(entry.node.id)) {
      this.estate.spawn(entry.node, () => this.#toOwners(entry));
      this.estate.spawn(entry.node, () => this.#toProducers(entry));
      this.estate.spawn(entry.node, () => this.#toCopies(entry));
    }
    return entry;
  }

  owner(found: FoundOwner): { node: GraphNode; visit: Promise<Visit> } {
    const { estate, options } = this;
    const { id, home, owner } = found;
    const node = estate.graph.add({ ...id, cluster: home.ref, knownAs: owner && knownAs(owner) }, 'owner');
    const visit = once(this.#visits, node.id, () => {
      const answer = this.#queue.add(() => visitOwner(estate, found, options.confirm ?? false));
      if (owner) estate.owners.set(node.id, owner);
      estate.spawn(node, async () => {
        estate.report(node, (await answer).finding);
        options.onProgress?.(`${++this.#visited} of ${this.#visits.size} releases checked`);
        await followRendered(this, node, found, await answer);
      });
      return answer;
    });
    return { node, visit };
  }

  producer(producer: FoundProducer): GraphNode {
    const { estate } = this;
    const { id, cluster, api, production } = producer;
    const node = estate.graph.add({ ...id, cluster: cluster.ref }, 'producer');
    if (!this.#isNew(node.id)) return node;
    estate.producers.set(node.id, producer);
    cluster.dependOn(api, id.namespace);
    for (const source of production.writes)
      estate.graph.link(node, this.source(cluster, source).node, { type: 'writes', knownBy: 'spec' });
    estate.spawn(node, () => this.#throughProducer(node, producer));
    return node;
  }

  providerKey({ store, provider, key }: ProviderKey): GraphNode {
    const name = `${key ?? '*'} in ${store}`;
    const place = {
      id: JSON.stringify([provider, key]),
      group: '',
      kind: 'Provider key',
      namespace: '',
      name,
    };
    return this.estate.graph.add(place, 'provider-key');
  }

  /** Every producer, in any cluster, that reads what a change of this entry concerns. */
  async syncersOf(wanted: ProviderKey): Promise<void> {
    if (
      !this.#isNew(
        JSON.stringify([wanted.provider, wanted.key, wanted.property, wanted.finds && wanted.store]),
      )
    )
      return;
    const from = this.providerKey(wanted);
    const clusters = await this.indexes.everyCluster();
    const indexes = await Promise.all(
      [...new Set([...clusters, ...this.estate.clusters])].map((each) => this.indexes.producers(each)),
    );
    for (const { producer, key } of indexes.flatMap((index) => index.sharing(wanted, 'syncs'))) {
      producer.credentialKeys.add(key);
      const keys = key.property === undefined ? undefined : [key.property];
      this.estate.graph.link(from, this.producer(producer), { type: 'syncs', knownBy: 'spec', keys });
      for (const source of producer.production.writes)
        this.source(producer.cluster, source).holdsCredential = true;
    }
  }

  /** Links a copy, and judges it by its content. */
  async copy(
    original: SourceEntry,
    copy: SourceEntry,
    how: Pick<Edge, 'knownBy' | 'keys'> & Pick<CopyEvidence, 'remedy' | 'common'> & { reason?: string },
  ): Promise<void> {
    const { knownBy, keys, reason = FINDINGS.copyBehind } = how;
    this.estate.graph.link(original.node, copy.node, { type: 'copies', knownBy, keys });
    const [from, to] = await Promise.all(
      [original, copy].map(({ cluster, source }) => cluster.source(source)),
    );
    const of = titleOfNode(original.node);
    this.estate.report(copy.node, judgeCopy({ ...how, original: from, copy: to, of, reason }));
  }

  #isNew(id: string): boolean {
    return this.#followed.size < this.#followed.add(id).size;
  }

  async #toOwners(entry: SourceEntry): Promise<void> {
    const { cluster, source, node } = entry;
    const isHere = ({ sourcesIn, home }: FoundOwner) =>
      (sourcesIn ? refOf(sourcesIn).id : home.ref?.id) === cluster.ref?.id;
    const names = (other: Source) => sourceKey(other) === sourceKey(source);
    const own = cluster.ref ? (await this.indexes.owners(cluster)).naming(source) : [];
    for (const found of [...this.indexes.localOwners.naming(source), ...own]) {
      if (this.estate.leavesOut(found.sourcesIn)) continue;
      if (isHere(found) && (found.references.some(names) || found.copies.some(({ copy }) => names(copy)))) {
        const keys = keysIn(found.references, source);
        this.estate.graph.link(node, this.owner(found).node, { type: 'reads', knownBy: 'spec', keys });
      }
      for (const { copy } of cluster.ref ? [] : found.copies.filter(({ original }) => names(original)))
        this.estate.spawn(this.owner(found).node, () => this.#toOwnersCopy(entry, found, copy));
    }
  }

  /** The tool keeps a copy beside the owner, and its agent makes the last one from that. */
  async #toOwnersCopy(original: SourceEntry, found: FoundOwner, copy: Source): Promise<void> {
    const how = { knownBy: 'spec', remedy: 'Wait for its tool to copy it again.' } as const;
    const target = await this.estate.reach(found.sourcesIn).catch((error: unknown) => {
      this.estate.graph.link(original.node, this.owner(found).node, { type: 'reads', knownBy: 'spec' });
      throw error;
    });
    await this.copy(original, this.source(target, copy), how);
    const beside = { ...copy, namespace: found.id.namespace };
    if (await found.home.source(beside).catch(() => undefined))
      await this.copy(original, this.estate.addSource(found.home, beside), how);
  }

  async #toProducers({ cluster, source, node }: SourceEntry): Promise<void> {
    const index = await this.indexes.producers(cluster);
    const selects = index.all.some(({ production }) => production.readsLabelled);
    const labels = selects ? (await cluster.source(source))?.marks : undefined;
    for (const producer of index.readersOf(source, labels ?? {})) {
      const keys = keysIn(producer.production.reads ?? [], source);
      this.estate.graph.link(node, this.producer(producer), { type: 'reads', knownBy: 'spec', keys });
    }
  }

  async #toCopies(entry: SourceEntry): Promise<void> {
    const { cluster, source } = entry;
    for (const { copy, original, copier, keys } of (await this.indexes.copies(cluster, source.kind)).around(
      source,
    )) {
      if (sourceKey(original) !== sourceKey(source)) continue;
      const to = this.source(cluster, copy);
      this.estate.spawn(to.node, () =>
        this.copy(entry, to, { knownBy: 'mark', keys, remedy: copier.remedy }),
      );
    }
  }

  async #throughProducer(node: GraphNode, { id, cluster, production }: FoundProducer): Promise<void> {
    const { graph } = this.estate;
    for (const key of production.pushes ?? []) {
      graph.link(node, this.providerKey(key), { type: 'pushes', knownBy: 'spec' });
      await this.syncersOf(key);
    }
    const { all } = production.provisions ? await this.indexes.producers(cluster) : { all: [] };
    for (const child of all.filter(
      (each) => each.production.parent && resourceKey(each.production.parent) === ownerKey(id),
    ))
      graph.link(node, this.producer(child), { type: 'renders', knownBy: 'mark' });
  }
}
