import { once, setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { KubeObject } from '../../adapter.ts';
import { backoff } from '../../runtime/backoff.ts';
import type { Clock } from '../../runtime/clock.ts';
import { messageOf } from '../../runtime/errors.ts';
import type { KubeClient } from '../client.ts';
import { hasCode } from '../errors.ts';
import { type ApiResource, pathOf } from '../resources.ts';
import { Reflector, type RelistReason, type Sink } from './reflector.ts';
import { objectKey, type Reduction, Store, type Versioned } from './store.ts';
import { findOfAnySize } from './too-large.ts';

/** What every informer of one cluster shares. */
export interface ClusterAccess {
  client: KubeClient;
  clock: Clock;
  log: Logger;
  /** A collection is listed again, after its first time. */
  onRelist?: (reason: RelistReason) => void;
}

export interface InformerOptions<T> extends Reduction<T>, ClusterAccess {
  /** The kind, for logs. */
  name: string;
  /** Undefined while the kind is not served. */
  locate(): Promise<ApiResource | undefined>;
  /** One watch for each. Default: one for the whole cluster. */
  namespaces?: string[];
  metadataOnly?: boolean;
  labelSelector?: string;
  /** If it may not be listed, that is no problem, and this sentence says what is lost. */
  whenForbidden?: string;
  /** Something was listed for the first time, or began or ceased to fail. */
  onHealth(): void;
}

export interface RunOptions {
  /** For a command: it lists in large pages, and counts as synced before its watch has opened. */
  hurried?: boolean;
}

interface Partition<T extends Versioned> {
  store: Store<T>;
  synced: boolean;
  problem?: string;
  forbidden?: boolean;
}

const DISCOVERY_INTERVAL = 5000;

/** Every object of one kind, reduced. It follows the kind as its CRD comes, changes version and goes. */
export class Informer<T extends Versioned> {
  readonly #options: InformerOptions<T>;
  /** By namespace; the empty name stands for the whole cluster. */
  readonly #partitions = new Map<string, Partition<T>>();
  #api: ApiResource | undefined;
  #focus: string[] | undefined;
  /** Aborting it ends the present watches. */
  #round: AbortController | undefined;
  #refocused = false;

  constructor(options: InformerOptions<T>) {
    this.#options = options;
  }

  get name(): string {
    return this.#options.name;
  }

  get api(): ApiResource | undefined {
    return this.#api;
  }

  /** Its focus leaves nothing to read. */
  get idle(): boolean {
    return this.#namespaces?.length === 0;
  }

  /** Reads only these of its namespaces from now on, or all of them again. A cluster-scoped kind is read whole. */
  focus(namespaces: string[] | undefined): void {
    this.#focus = namespaces;
    if (!this.#api || !this.#partition()) return;
    this.#refocused = true;
    this.#round?.abort();
  }

  /** Whether `get` can be believed: for one namespace, or for all. */
  isSynced(namespace?: string): boolean {
    if (this.#partitions.size === 0) return false;
    if (namespace !== undefined) return this.#partitionOf(namespace)?.synced ?? true;
    return [...this.#partitions.values()].every((partition) => partition.synced);
  }

  /** The list of each namespace has either ended or failed. */
  get settled(): boolean {
    const partitions = [...this.#partitions.values()];
    return (
      (this.idle || partitions.length > 0) && partitions.every(({ synced, problem }) => synced || problem)
    );
  }

  /** Why changes are not arriving, if they are not. */
  get problem(): string | undefined {
    return [...this.#partitions.values()].find((partition) => partition.problem)?.problem;
  }

  /** It may not be listed somewhere, and `whenForbidden` has let it go on without that. */
  get forbidden(): boolean {
    return [...this.#partitions.values()].some(({ forbidden }) => forbidden);
  }

  /** Every write in the namespace up to this version has been seen. Undefined while its watch fails. */
  versionIn(namespace: string): string | undefined {
    const partition = this.#partitionOf(namespace);
    return partition?.synced && !partition.problem ? partition.store.version : undefined;
  }

  covers(namespace: string): boolean {
    return this.#namespaces?.includes(namespace) ?? true;
  }

  get(namespace: string, name: string): T | undefined {
    return this.#partitionOf(namespace)?.store.get(objectKey(namespace, name));
  }

  isAheadOfWatch(namespace: string, name: string): boolean {
    return this.#partitionOf(namespace)?.store.isAhead(objectKey(namespace, name)) ?? false;
  }

  *entries(): Generator<[string, T]> {
    for (const { store } of this.#partitions.values()) yield* store.entries();
  }

  /** Reads one object from the server. `get` then returns that version or a later one. */
  async read(namespace: string, name: string, signal?: AbortSignal): Promise<T | undefined> {
    const store = this.#partitionOf(namespace)?.store;
    if (!store || !this.#api) return undefined;
    const known = this.get(namespace, name);
    const object = await findOfAnySize(this.#options.client, pathOf(this.#api, namespace, name), signal);
    if (object) store.learn(object);
    else this.learnMissing(namespace, name, known);
    return this.get(namespace, name);
  }

  /** Takes in the answer to a write that required the version of `previous`. */
  learn(object: KubeObject, previous?: T): void {
    this.#partitionOf(object.metadata.namespace ?? '')?.store.learn(object, previous);
  }

  /** Takes in that the object is gone, unless something newer than `known` has arrived. */
  learnMissing(namespace: string, name: string, known: T | undefined): void {
    this.#partitionOf(namespace)?.store.learnMissing(objectKey(namespace, name), known);
  }

  async run(signal: AbortSignal, options: RunOptions = {}): Promise<void> {
    const { clock } = this.#options;
    for (let failures = 0; !signal.aborted;) {
      try {
        const api = await this.#options.locate();
        this.#prepare(api);
        if (api) await this.#follow(api, signal, options);
        else await this.#empty();
        failures = 0;
        await clock.sleep(api ? DISCOVERY_INTERVAL / 5 : DISCOVERY_INTERVAL, signal);
      } catch (error) {
        if (signal.aborted) return;
        if (this.#partitions.size === 0) this.#prepare(undefined);
        for (const partition of this.#partitions.values()) this.#fail(partition, error);
        await clock.sleep(backoff(clock, ++failures, { longest: DISCOVERY_INTERVAL }, error), signal);
      }
    }
  }

  get #namespaces(): string[] | undefined {
    const { namespaces } = this.#options;
    return this.#focus?.filter((name) => namespaces?.includes(name) ?? true) ?? namespaces;
  }

  #partitionOf(namespace: string): Partition<T> | undefined {
    return this.#partitions.get('') ?? this.#partitions.get(namespace);
  }

  #prepare(api: ApiResource | undefined): void {
    const arrived = api !== undefined && this.#api === undefined;
    if (api?.apiVersion !== this.#api?.apiVersion) {
      const fields = { kind: this.name, apiVersion: (api ?? this.#api)?.apiVersion };
      this.#options.log.info(fields, api ? 'watching' : 'kind is no longer served');
    }
    this.#api = api;
    if (!arrived && this.#partitions.size > 0) return;
    this.#partitions.clear();
    this.#partition();
  }

  /** Makes one partition for each namespace that is to be read. True if that has changed anything. */
  #partition(): boolean {
    const wanted = (this.#api?.namespaced && this.#namespaces) || [''];
    const dropped = [...this.#partitions].filter(([namespace]) => !wanted.includes(namespace));
    const added = wanted.filter((namespace) => !this.#partitions.has(namespace));
    for (const [namespace, { store }] of dropped) {
      store.clear();
      this.#partitions.delete(namespace);
    }
    for (const namespace of added)
      this.#partitions.set(namespace, { store: new Store(this.#options), synced: false });
    return dropped.length + added.length > 0;
  }

  async #empty(): Promise<void> {
    for (const partition of this.#partitions.values()) {
      await partition.store.replace(() => Promise.resolve('0'));
      this.#recover(partition);
    }
  }

  /** Returns when one watch finds that the kind is no longer served in this version. */
  async #follow(api: ApiResource, signal: AbortSignal, { hurried }: RunOptions): Promise<void> {
    const { client, clock, metadataOnly, labelSelector } = this.#options;
    do {
      this.#refocused = false;
      const round = (this.#round = new AbortController());
      const end = () => round.abort();
      setMaxListeners(0, signal, round.signal);
      signal.addEventListener('abort', end);
      if (signal.aborted) end();
      const watches = [...this.#partitions].map(([namespace, partition]) => {
        const collection = {
          client,
          path: pathOf(api, namespace),
          metadataOnly,
          labelSelector,
          bulk: hurried,
        };
        return new Reflector(collection, this.#sink(partition, hurried), clock, round.signal)
          .run()
          .finally(end);
      });
      await (watches.length > 0 || signal.aborted ? Promise.all(watches) : once(round.signal, 'abort'));
      signal.removeEventListener('abort', end);
    } while (this.#refocused && !signal.aborted);
  }

  #sink(partition: Partition<T>, hurried = false): Sink {
    const { store } = partition;
    return {
      replace: async (list) => {
        const version = await store.replace(list);
        if (hurried && !partition.synced) this.#recover(partition);
        return version;
      },
      changed: (object) => store.changed(object),
      deleted: (object) => store.deleted(object),
      relisting: (reason) => {
        const level = reason === 'rewound' ? 'warn' : 'debug';
        this.#options.log[level]({ kind: this.name, reason }, 'listing again');
        this.#options.onRelist?.(reason);
      },
      connected: () => {
        partition.forbidden = false;
        this.#recover(partition);
      },
      failed: (error) => this.#fail(partition, error),
    };
  }

  #recover(partition: Partition<T>): void {
    if (partition.synced && !partition.problem) return;
    if (partition.problem) this.#options.log.info({ kind: this.name }, 'watch restored');
    partition.synced = true;
    partition.problem = undefined;
    this.#options.onHealth();
  }

  #fail(partition: Partition<T>, error: unknown): void {
    const { whenForbidden, log } = this.#options;
    if (whenForbidden && hasCode(error, 403)) {
      if (!this.forbidden) log.warn({ kind: this.name, detail: whenForbidden }, 'going on without a kind');
      partition.forbidden = true;
      return this.#recover(partition);
    }
    const problem = messageOf(error);
    const known = partition.problem;
    partition.problem = problem;
    // A new kind answers 429 for a moment, and a removed one 404.
    const level = problem === known || hasCode(error, 404, 429) ? 'debug' : 'warn';
    this.#options.log[level]({ kind: this.name, error: problem }, 'watch failed');
    if (!known) this.#options.onHealth();
  }
}
