/** Which owners read what: the reverse index from a source, or any other object, to owner keys. */
export class ReverseIndex {
  /** Most things have one reader, and a Set for each would double the index's size. */
  readonly #readers = new Map<string, string | Set<string>>();
  readonly #read = new Map<string, string[]>();

  readersOf(thing: string): Iterable<string> {
    const readers = this.#readers.get(thing);
    return typeof readers === 'string' ? [readers] : (readers ?? []);
  }

  add(owner: string, thing: string): void {
    const readers = this.#readers.get(thing);
    if (readers === owner || (typeof readers === 'object' && readers.has(owner))) return;
    if (readers === undefined) this.#readers.set(thing, owner);
    else if (typeof readers === 'string') this.#readers.set(thing, new Set([readers, owner]));
    else readers.add(owner);
    this.#read.set(owner, (this.#read.get(owner) ?? []).concat(thing));
  }

  /** Forgets everything that the owner has read, except `things`. */
  keep(owner: string, things: ReadonlySet<string>): void {
    const read = this.#read.get(owner) ?? [];
    const dropped = read.filter((thing) => !things.has(thing));
    if (dropped.length === 0) return;
    for (const thing of dropped) {
      const readers = this.#readers.get(thing);
      if (typeof readers === 'object') readers.delete(owner);
      if (typeof readers !== 'object' || readers.size === 0) this.#readers.delete(thing);
    }
    const kept = read.filter((thing) => things.has(thing));
    if (kept.length > 0) this.#read.set(owner, kept);
    else this.#read.delete(owner);
  }
}
