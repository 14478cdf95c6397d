// What is listed once for each cluster, when the walk first needs it.
import type { EvidenceCluster, SourceKind } from '../adapter.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { once } from '../runtime/remembered.ts';
import type { Cluster } from './cluster.ts';
import { refOf } from './connections.ts';
import { CopyIndex } from './copies.ts';
import type { Estate } from './estate.ts';
import { localOwners, type OwnerIndex, remoteOwners } from './owners.ts';
import { listProducers, type ProducerIndex } from './producers.ts';

/** By cluster and kind. It is the one list whose size grows with the cluster, so a wait keeps it between its rounds. */
export type CopyIndexes = Map<string, Promise<CopyIndex>>;

export class Indexes {
  readonly localOwners: OwnerIndex;
  readonly #estate: Estate;
  readonly #copies: CopyIndexes;
  readonly #owners = new Map<Cluster, Promise<OwnerIndex>>();
  readonly #producers = new Map<Cluster, Promise<ProducerIndex>>();
  #managed: Promise<Cluster[]> | undefined;

  constructor(estate: Estate, copies: CopyIndexes) {
    [this.#estate, this.#copies, this.localOwners] = [estate, copies, localOwners(estate)];
  }

  owners(cluster: Cluster): Promise<OwnerIndex> {
    if (!cluster.ref) return Promise.resolve(this.localOwners);
    return once(this.#owners, cluster, () => remoteOwners(this.#estate, cluster));
  }

  producers(cluster: Cluster): Promise<ProducerIndex> {
    return once(this.#producers, cluster, () => listProducers(this.#estate, cluster));
  }

  /** `fill` lists the sources, for a search that reads them all anyway. */
  async copies(
    cluster: Cluster,
    kind: SourceKind,
    fill = (index: CopyIndex) =>
      cluster.listEverywhere(SOURCE_APIS[kind], (object) => index.add(object), { metadataOnly: true }),
    always = false,
  ): Promise<CopyIndex> {
    const copiers = this.#estate.inspector.adapters.flatMap((adapter) => adapter.copiers ?? []);
    const [index, key] = [new CopyIndex(kind, copiers), `${cluster.ref?.id ?? ''} ${kind}`];
    if (always) this.#copies.delete(key);
    else if (copiers.length === 0) return index;
    try {
      return await once(this.#copies, key, () => fill(index).then(() => index));
    } catch (error) {
      this.#copies.delete(key);
      const where = cluster.ref ? ` on cluster ${cluster.ref.name}` : '';
      this.#estate.omitFor(`copies in other ${kind}s${where}`, error);
      return index;
    }
  }

  /** The cluster that the command reads, and those that its tools manage as a whole. */
  everyCluster(): Promise<Cluster[]> {
    return (this.#managed ??= this.managed(
      this.localOwners.all.flatMap(({ sourcesIn }) => sourcesIn ?? []),
    ).then((clusters) => [this.#estate.local, ...clusters]));
  }

  /** Those of these clusters that can be reached. The others are noted. */
  async managed(clusters: EvidenceCluster[]): Promise<Cluster[]> {
    const estate = this.#estate;
    const distinct = new Map(
      clusters.filter((each) => !estate.leavesOut(each)).map((each) => [refOf(each).id, each]),
    );
    const reached = [...distinct.values()].map((cluster) =>
      estate.reach(cluster).catch(() => {
        const remedy = `Pass --cluster-context ${cluster.name}=CONTEXT, or leave it out with --clusters.`;
        estate.omit(`cluster ${cluster.name}, which cannot be read`, remedy);
        return [];
      }),
    );
    return (await Promise.all(reached)).flat();
  }
}
