import PQueue from 'p-queue';
import type { Source } from '../adapter.ts';
import { Needle } from '../search/forms.ts';
import { withOldParts } from '../search/old-value.ts';
import { distinct, isSearchable, partsOf } from '../search/parts.ts';
import { type Holder, linkHolders, searchCluster } from './by-value.ts';
import type { Cluster } from './cluster.ts';
import type { SourceEntry } from './estate.ts';
import type { Walk } from './walk.ts';

/** Each holds a page of Secrets in memory. */
const CLUSTERS_AT_ONCE = 4;

/** By the cluster's ID. */
export type Holders = Map<string, Holder[]>;

export interface SearchOptions {
  /** Searches by value: for these old ones, and for what the named sources hold now in these keys. */
  search?: { old: (Buffer | Needle)[]; keys?: string[] };
}

/** Each cluster is searched once, also one that the walk comes to later. */
export class Searches {
  readonly dormant: (Holder & { cluster: Cluster })[] = [];
  readonly #walk: Walk;
  readonly #sources: Source[];
  readonly #options: SearchOptions;
  readonly #holders: Holders | undefined;
  readonly #linked = new Set<Cluster>();

  constructor(walk: Walk, sources: Source[], options: SearchOptions, carried: { holders?: Holders }) {
    [this.#walk, this.#sources, this.#options] = [walk, sources, options];
    this.#holders = options.search && (carried.holders ??= new Map());
  }

  async run(): Promise<void> {
    const { estate, indexes } = this.#walk;
    const { search } = this.#options;
    const holders = this.#holders;
    if (!search || !holders) return;
    const clusters = new Set([...(await indexes.everyCluster()), ...estate.clusters]);
    const missing = [...clusters].filter(({ ref }) => !holders.has(ref?.id ?? '') && !estate.leavesOut(ref));
    if (missing.length === 0) return;
    const values = await Promise.all(this.#sources.map((source) => estate.local.values(source, search.keys)));
    const present = distinct(values.flat().flatMap(partsOf))
      .filter(isSearchable)
      .map((value) => new Needle(value));
    const old = search.old.flatMap((value) =>
      value instanceof Needle ? value : withOldParts(value, values.flat()).map((part) => new Needle(part)),
    );
    await new PQueue({ concurrency: CLUSTERS_AT_ONCE }).addAll(
      missing.map((cluster) => async () => {
        holders.set(cluster.ref?.id ?? '', await searchCluster(this.#walk, cluster, { old, present }));
      }),
    );
  }

  /** False if there was nothing more to link. */
  async link(root: SourceEntry): Promise<boolean> {
    await this.run();
    const clusters = [...(this.#holders ? this.#walk.estate.clusters : [])].filter(
      (each) => !this.#linked.has(each),
    );
    for (const cluster of clusters) {
      const holders = this.#holders?.get(cluster.ref?.id ?? '') ?? [];
      this.#linked.add(cluster);
      this.dormant.push(
        ...holders.filter(({ dormant, hasOld }) => dormant && hasOld).map((each) => ({ ...each, cluster })),
      );
      await linkHolders(this.#walk, cluster, root, holders);
    }
    return clusters.length > 0;
  }
}
