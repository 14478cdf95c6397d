import { createHash } from 'node:crypto';

/** A named stream of numbers, so that one part's draws do not shift another's. */
export class Random {
  readonly #name: string;
  #draws = 0;

  constructor(seed: number, stream: string) {
    this.#name = `${seed} ${stream}`;
  }

  fraction() {
    return createHash('sha256').update(`${this.#name} ${this.#draws++}`).digest().readUInt32BE() / 2 ** 32;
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
