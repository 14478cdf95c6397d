import type { NameFilter } from '../adapter.ts';

/** Filters come and go with annotations, so what is kept of their answers must have an end. */
const MOST_FILTERS = 10_000;

interface Listing {
  names: Set<string>;
  /** By the filter's ID, until a name comes or goes. */
  answers: Map<string, string[]>;
}

/** The names of one kind of source, by namespace. It takes no memory until somebody asks. */
export class SourceNames {
  readonly #keys: () => Iterable<[key: string, value: unknown]>;
  #listings: Map<string, Listing> | undefined;

  constructor(keys: () => Iterable<[key: string, value: unknown]>) {
    this.#keys = keys;
  }

  /** Sorted. */
  in(namespace: string, filter: NameFilter | undefined): string[] {
    if (!this.#listings) {
      this.#listings = new Map();
      for (const [key] of this.#keys()) this.update(key, true);
    }
    const listing = this.#listings.get(namespace);
    if (!listing) return [];
    if (!filter) return [...listing.names].sort();
    let answer = listing.answers.get(filter.id);
    if (!answer) {
      answer = [...listing.names].filter((name) => filter.accepts(name));
      if (listing.answers.size >= MOST_FILTERS) listing.answers.clear();
      listing.answers.set(filter.id, answer.sort());
    }
    return [...answer];
  }

  /** `key` is `namespace/name`. */
  update(key: string, exists: boolean): void {
    if (!this.#listings) return;
    const [namespace = '', name = ''] = key.split('/');
    const listing: Listing = this.#listings.get(namespace) ?? { names: new Set(), answers: new Map() };
    if (exists) listing.names.add(name);
    else listing.names.delete(name);
    listing.answers.clear();
    if (listing.names.size > 0) this.#listings.set(namespace, listing);
    else this.#listings.delete(namespace);
  }
}
