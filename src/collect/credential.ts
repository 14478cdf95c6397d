// Users rotate a credential, and not a Secret. This goes up from a source to all the others that hold the same one.
import type { ProviderKey, Source } from '../adapter.ts';
import { parseOwnerKey, resourceKey, sourceKey } from '../api/keys.ts';
import { FINDINGS } from '../verify/finding.ts';
import type { Cluster } from './cluster.ts';
import type { SourceEntry } from './estate.ts';
import type { FoundProducer } from './producers.ts';
import { keysIn, type Walk } from './walk.ts';

const ROTATE_IT_TOO = 'Rotate it too, or pass --copies-differ if each cluster has a value of its own.';

export class CredentialWalk {
  readonly #walk: Walk;
  readonly #climbed = new Set<string>();

  constructor(walk: Walk) {
    this.#walk = walk;
  }

  /** `keys` are those of the source that are meant. Default: all. */
  source(cluster: Cluster, source: Source, keys?: string[]): SourceEntry {
    const { estate, indexes } = this.#walk;
    const entry = Object.assign(this.#walk.source(cluster, source), { holdsCredential: true });
    if (!this.#isNew(entry.node.id)) return entry;
    estate.spawn(entry.node, async () => {
      for (const producer of (await indexes.producers(cluster)).writersOf(source))
        this.producer(producer, keys);
    });
    estate.spawn(entry.node, async () => {
      const around = (await indexes.copies(cluster, source.kind)).around(source);
      const listed = indexes.localOwners.naming(source).filter(({ sourcesIn }) => !sourcesIn && !cluster.ref);
      for (const { copy, original } of [...around, ...listed.flatMap(({ copies }) => copies)])
        if (sourceKey(copy) === sourceKey(source)) this.source(cluster, original, keys);
    });
    return entry;
  }

  producer(producer: FoundProducer, keys?: string[]): void {
    const { estate, indexes } = this.#walk;
    const { cluster, production } = producer;
    const node = this.#walk.producer(producer);
    if (!this.#isNew(node.id)) return;
    for (const input of production.reads ?? []) {
      // A ConfigMap gives the template's text, and its other readers have nothing to do with the credential.
      const entry = input.kind === 'Secret' ? this.source(cluster, input) : estate.addSource(cluster, input);
      estate.graph.link(entry.node, node, {
        type: 'reads',
        knownBy: 'spec',
        keys: keysIn(production.reads ?? [], input),
      });
    }
    for (const key of (production.syncs ?? []).flatMap((each) => narrowed(each, keys))) {
      estate.spawn(node, () => this.#walk.syncersOf(key));
      estate.spawn(node, async () => {
        for (const each of new Set([...(await indexes.everyCluster()), cluster]))
          for (const pusher of (await indexes.producers(each)).sharing(key, 'pushes'))
            this.producer(pusher.producer);
      });
    }
  }

  /** Shows what each producer is made by, without following that to its other children. */
  async addParents(): Promise<void> {
    const { estate, indexes } = this.#walk;
    for (const [id, { cluster, production }] of [...estate.producers]) {
      const parent =
        production.parent &&
        (await indexes.producers(cluster)).get(parseOwnerKey(resourceKey(production.parent)));
      const child = estate.graph.nodes.get(id);
      if (!parent || !child) continue;
      const node = estate.graph.add({ ...parent.id, cluster: cluster.ref }, 'producer');
      estate.producers.set(node.id, parent);
      estate.graph.link(node, child, { type: 'renders', knownBy: 'mark' });
    }
  }

  /** A named source also stands for those of its name in the clusters that something deploys to its namespace in. */
  async namesakesOf(
    named: SourceEntry,
    keys: string[] | undefined,
    mayDiffer: boolean,
  ): Promise<SourceEntry[]> {
    const { estate, indexes } = this.#walk;
    const { source } = named;
    const reads = (references: Source[]) => references.some((each) => sourceKey(each) === sourceKey(source));
    const readers = indexes.localOwners.naming(source).filter(({ references }) => reads(references));
    const neighbours = indexes.localOwners.all.filter(({ deploysTo }) => deploysTo === source.namespace);
    const remote = [...readers, ...neighbours].flatMap(({ sourcesIn }) => sourcesIn ?? []);
    const found = await Promise.all(
      (await indexes.managed(remote)).map(async (cluster) => ({
        cluster,
        live: await cluster.source(source),
      })),
    );
    const namesakes = found
      .filter(({ live }) => live)
      .sort((a, b) => (b.live?.at ?? 0) - (a.live?.at ?? 0))
      .map(({ cluster }) => this.source(cluster, source, keys));
    // An owner that cannot be reached, or whose source is missing, still has a verdict.
    for (const owner of readers.filter(({ sourcesIn }) => sourcesIn && !estate.leavesOut(sourcesIn))) {
      const cluster = await estate.reach(owner.sourcesIn).catch(() => undefined);
      if (!namesakes.some((each) => each.cluster === cluster))
        estate.graph.link(named.node, this.#walk.owner(owner).node, { type: 'reads', knownBy: 'name' });
    }
    // With none here, the others must have what was written last.
    const original = (await named.cluster.source(source)) ? named : namesakes[0];
    for (const entry of namesakes) {
      estate.graph.link(named.node, entry.node, { type: 'copies', knownBy: 'name' });
      const how = { knownBy: 'name', reason: FINDINGS.copyDiffers, remedy: ROTATE_IT_TOO } as const;
      if (original && entry !== original && !mayDiffer)
        await this.#walk.copy(original, entry, { ...how, common: { only: keys } });
    }
    return namesakes;
  }

  #isNew(id: string): boolean {
    return this.#climbed.size < this.#climbed.add(id).size;
  }
}

function narrowed(entry: ProviderKey, keys: string[] | undefined): ProviderKey[] {
  if (keys && entry.spread) return keys.map((property) => ({ ...entry, property }));
  return keys && entry.verbatimIn && !keys.includes(entry.verbatimIn) ? [] : [entry];
}
