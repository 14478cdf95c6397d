// The clusters of one estate, their time, and what the tools in them share.
import { Random } from '../checker/random.ts';
import type { Manifest } from '../cluster/api.ts';
import { ProcessClock } from '../sim/process-clock.ts';
import { VirtualClock } from '../sim/virtual-clock.ts';
import { Store } from './api/store.ts';
import type { ClusterName, Estate, Part, Source } from './estate.ts';
import { contentOf, keyIn, refTo } from './manifests.ts';
import { newValue, unwrap } from './values.ts';

export class World {
  readonly estate: Estate;
  readonly time = new VirtualClock();
  /** Everything in the clusters runs on this one, so freezing it stops the world. */
  readonly clock: ProcessClock;
  readonly random: Random;
  readonly stores = new Map<ClusterName, Store>();
  /** What a person would write today. */
  value: string;
  /** The value that is to be revoked, once there is one. */
  oldValue = '';
  /** Every value that there has been. */
  readonly values: string[] = [];
  changedAt = 0;
  /** When the last successful sync or deploy of a part began. */
  readonly lastRead = new Map<Part, number>();
  /** How long a draining pod or a Job goes on, unless it is ended. */
  lingering = 3_600_000;
  readonly #queued = new Map<unknown, 'waiting' | 'running' | 'again'>();
  readonly #onSettled: (() => void)[] = [];
  readonly #valuesRandom: Random;

  constructor(estate: Estate) {
    this.estate = estate;
    this.random = new Random(estate.seed, 'world');
    this.#valuesRandom = new Random(estate.seed, 'values');
    this.clock = new ProcessClock(this.time, this.random);
    this.value = this.newValue();
    const names = estate.parts.map((part) => (part.type === 'owner' ? part.target : part.cluster));
    for (const name of new Set<ClusterName>(['home', ...names]))
      this.stores.set(name, new Store(name, () => this.now));
  }

  get now() {
    return this.time.now();
  }

  get home() {
    return this.stores.get('home')!;
  }

  storeOf({ cluster }: Pick<Part, 'cluster'>) {
    return this.stores.get(cluster)!;
  }

  live(source: Source) {
    return this.storeOf(source).live(refTo(source));
  }

  /** The credential as a tool would find it in a source. */
  valueIn(source: Source) {
    const live = this.live(source);
    return live && unwrap(contentOf(live)[keyIn(source)]);
  }

  /** A tool tries again while a source is missing. */
  async untilPresent(source: Source | undefined) {
    while (source && !this.live(source)) await this.clock.sleep(750);
  }

  writtenAt(source: Source) {
    return this.storeOf(source).timeOf(this.live(source)?.metadata.resourceVersion);
  }

  newValue() {
    this.values.push(newValue(this.#valuesRandom));
    return this.values.at(-1)!;
  }

  changeTo(value: string) {
    [this.oldValue, this.value, this.changedAt] = [this.value, value, this.now];
  }

  /** The time of a few requests. */
  moment() {
    return this.clock.sleep(3 + this.random.below(40));
  }

  /** As in a controller's work queue: `work` runs soon, never twice at once, and again if it is asked for meanwhile. */
  enqueue(key: unknown, work: () => unknown) {
    const state = this.#queued.get(key);
    if (state) return void (state === 'running' && this.#queued.set(key, 'again'));
    this.#queued.set(key, 'waiting');
    const run = async () => {
      this.#queued.set(key, 'running');
      await work();
      const again = this.#queued.get(key) === 'again';
      this.#queued.delete(key);
      if (again) this.enqueue(key, work);
      if (this.#queued.size === 0) for (const wake of this.#onSettled.splice(0)) wake();
    };
    this.clock.setTimer(3 + this.random.below(40), () => void run());
  }

  /** Enqueues `work` whenever the object is written, if `matters`. */
  onWrite(
    store: Store,
    object: Manifest,
    key: unknown,
    work: () => unknown,
    matters = (_old: any, _new: any) => true,
  ) {
    const { name, namespace } = object.metadata;
    store.on(object.kind, ({ before, after }) => {
      const { metadata } = (after ?? before)!;
      if (metadata.name === name && metadata.namespace === namespace && matters(before, after))
        this.enqueue(key, work);
    });
  }

  get isSettled() {
    return this.#queued.size === 0;
  }

  /** Waits until no tool has work. Draining pods, Jobs and intervals are not waited for. */
  async settle() {
    if (this.#queued.size > 0) await new Promise<void>((resolve) => this.#onSettled.push(resolve));
  }
}
