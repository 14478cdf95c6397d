// What can be done to the sources of one group.
import type { Api, Manifest } from '../cluster/api.ts';
import { configMap, dataOf, secret } from '../cluster/objects.ts';
import { sleep } from '../time.ts';
import type { Group } from './estate.ts';
import { idOf } from './history.ts';
import { Random } from './random.ts';
import { KEY } from './shapes.ts';
import type { Witness } from './witness.ts';

/** Around the controller's debounce, so that some bursts are joined and some overlap a resync. */
const LONGEST_GAP = 300;

export class Script {
  readonly group: Group;
  readonly random: Random;
  state: 'idle' | 'writing' | 'waiting' = 'idle';
  changes = 0;
  readonly #api: Api;
  readonly #latest: Map<string, Manifest>;
  #serial = 0;

  constructor(api: Api, group: Group, seed: number) {
    this.#api = api;
    this.group = group;
    this.random = new Random(seed, group.name);
    this.#latest = new Map(group.sources.map((source) => [idOf(source), source]));
  }

  isAtRest(witness: Witness) {
    return this.group.owners.every((owner) =>
      owner.reads.every(({ source }) => {
        const { resourceVersion } = this.#latest.get(idOf(source))!.metadata;
        return witness.restingAt(owner)?.[idOf(source)] === Number(resourceVersion);
      }),
    );
  }

  change() {
    return this.#set(this.#source(), this.#newValue());
  }

  async burst() {
    for (let left = 2 + this.random.below(3); left > 0; left--) {
      await this.change();
      await this.#gap();
    }
  }

  async undo() {
    const source = this.#source();
    await this.#set(source, this.#newValue());
    await this.#gap();
    await this.#set(source, dataOf(source));
  }

  /** Deletes a source, and creates it with new content. */
  replace() {
    return this.#recreate(this.#newValue());
  }

  /** Deletes a source, and creates it as it was. */
  restore() {
    return this.#recreate({});
  }

  async label() {
    const labels = { serial: String(++this.#serial) };
    this.#keep(await this.#api.patch(this.#source(), { metadata: { labels } }));
  }

  otherKey() {
    return this.#set(this.#source(), { other: String(++this.#serial) });
  }

  async changeThenLabel() {
    await this.change();
    await this.#gap();
    await this.label();
  }

  #source() {
    return this.random.pick([...this.#latest.values()]);
  }

  #newValue() {
    this.changes++;
    return { [KEY]: `value: v${++this.#serial}` };
  }

  #gap() {
    return sleep(this.random.below(LONGEST_GAP));
  }

  #with(source: Manifest, data: Record<string, string>) {
    const { namespace, name } = source.metadata;
    return (source.kind === 'Secret' ? secret : configMap)(namespace!, name, { ...dataOf(source), ...data });
  }

  async #set(source: Manifest, data: Record<string, string>) {
    this.#keep(await this.#api.patch(source, { data: this.#with(source, data).data }));
  }

  async #recreate(data: Record<string, string>) {
    const source = this.#source();
    await this.#api.delete(source);
    await this.#gap();
    this.#keep(await this.#api.create(this.#with(source, data)));
  }

  #keep(source: Manifest) {
    this.#latest.set(idOf(source), source);
  }
}
