import type { Cache } from '../cache/cache.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';

/** Beyond this, one list of the whole cluster is quicker than one for each namespace. */
const MOST_NAMESPACES = 8;

/** Undefined is every namespace. */
type Namespaces = string[] | undefined;

function union(some: Namespaces, more: Namespaces): Namespaces {
  const all = some && more && [...new Set([...some, ...more.filter(Boolean)])];
  return all && all.length <= MOST_NAMESPACES ? all : undefined;
}

/**
 * Which namespaces a command reads. A question about one namespace starts with that one, so that its cost does not
 * grow with the cluster. Only the kinds of an adapter whose owners read across namespaces are always listed whole.
 */
export class Focus {
  readonly #cache: Cache;
  readonly #local: OwnerCluster | undefined;
  #owners: Namespaces;
  #sources: Namespaces;
  #allRecords = false;

  constructor(cache: Cache, options: { focus?: string[]; listsSources: boolean }) {
    this.#cache = cache;
    this.#local = cache.ownerClusters.find(({ remote }) => !remote);
    this.#owners = union(options.focus, []);
    this.#sources = options.listsSources ? this.#owners : [];
    this.#apply();
  }

  /** True if there is more to list now. */
  addOwners(namespaces: Namespaces): boolean {
    const before = this.#owners?.length;
    this.#owners = union(this.#owners, namespaces);
    this.#apply();
    return this.#owners?.length !== before;
  }

  addSources(namespaces: Namespaces): void {
    this.#sources = union(this.#sources, namespaces);
    this.#apply();
  }

  /** Owners that were found outside the focus need their records. True if there is more to list now. */
  followOwners(): boolean {
    const { objects, records } = this.#local ?? {};
    const isOutside = objects?.ownerTypes.some(({ kind, informer }) =>
      [...informer.entries()].some(([, { namespace, name }]) => {
        const [home = ''] = records?.placeOf({ group: kind.group, kind: kind.kind, namespace, name }) ?? [];
        return !records?.informer.covers(home);
      }),
    );
    return Boolean(isOutside) && this.addAllRecords();
  }

  /** True if there is more to list now. */
  addAllRecords(): boolean {
    if (this.#allRecords) return false;
    this.#allRecords = true;
    this.#apply();
    return true;
  }

  #apply(): void {
    for (const informer of Object.values(this.#cache.sources.informers)) informer.focus(this.#sources);
    if (!this.#local) return;
    const { objects, records } = this.#local;
    const whole = objects.ownerTypes
      .filter(({ kind }) => kind.crossNamespace)
      .flatMap(({ adapter }) => [...adapter.owners, ...(adapter.related ?? [])])
      .map((kind) => objects.informerOf(kind));
    for (const informer of objects.informers) if (!whole.includes(informer)) informer.focus(this.#owners);
    records.informer.focus(this.#allRecords ? undefined : this.#owners);
  }
}
