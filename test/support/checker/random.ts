import { createHash } from 'node:crypto';

/** A named stream of numbers, so that one part's draws do not shift another's. */
export class Random {
  #state: number;

  constructor(seed: number, stream: string) {
    this.#state = createHash('sha256').update(`${seed} ${stream}`).digest().readUInt32BE();
  }

  /** A counter, scrambled: cheap enough for every request of a simulation. */
  fraction() {
    let bits = (this.#state = (this.#state + 0x9e3779b9) >>> 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  below(limit: number) {
    return Math.floor(this.fraction() * limit);
  }

  chance(probability: number) {
    return this.fraction() < probability;
  }

  pick<T>(choices: T[]) {
    return choices[this.below(choices.length)];
  }

  shuffled<T>(items: T[]) {
    const ranked = items.map((item) => ({ item, rank: this.fraction() }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}
