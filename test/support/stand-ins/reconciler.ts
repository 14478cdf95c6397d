// The loop of a stand-in: watches one kind, and reconciles each object serially, with retries.
import PQueue from 'p-queue';
import type { Api, Listener, Manifest, Type } from '../cluster/api.ts';
import { setTimer } from '../time.ts';

export function keyOf({ metadata }: Manifest) {
  return `${metadata.namespace}/${metadata.name}`;
}

export function specChanged(before: Manifest, after: Manifest) {
  return before.metadata.generation !== after.metadata.generation;
}

/** Watches a kind in each of the namespaces, or in all. */
export async function watchIn(api: Api, type: Type, namespaces: string[] | undefined, listener: Listener) {
  const scopes = namespaces ?? [undefined];
  const watches = await Promise.all(scopes.map((namespace) => api.watch(type, { namespace }, listener)));
  return { stop: () => watches.forEach((watch) => watch.stop()) };
}

export interface ReconcilerOptions {
  type: Type;
  /** Default: all. */
  namespaces?: string[];
  /** Gets the object as the server has it. If it throws, it is called again with back-off. */
  reconcile(object: Manifest): Promise<unknown>;
  /** Called instead for an object that is gone. */
  remove?(lastSeen: Manifest): Promise<unknown>;
  /** Which updates start a pass. Default: all. */
  wakes?(before: Manifest, after: Manifest): boolean;
}

export class Reconciler {
  /** What the watch last saw, by `keyOf`. */
  readonly objects = new Map<string, Manifest>();
  /** Why an object's last pass failed, by `keyOf`. */
  readonly errors = new Map<string, unknown>();
  readonly #api: Api;
  readonly #options: ReconcilerOptions;
  readonly #queue = new PQueue({ concurrency: 32 });
  readonly #active = new Map<string, 'queued' | 'running' | 'again'>();
  readonly #retries = new Map<string, { delay: number; cancel(): void }>();
  #watch: { stop(): void } | undefined;
  #stopped = false;

  constructor(api: Api, options: ReconcilerOptions) {
    this.#api = api;
    this.#options = options;
  }

  async start() {
    const { type, namespaces, wakes = () => true } = this.#options;
    this.#watch = await watchIn(this.#api, type, namespaces, (event, object) => {
      const before = this.objects.get(keyOf(object));
      if (event === 'DELETED') this.objects.delete(keyOf(object));
      else this.objects.set(keyOf(object), object);
      if (event !== 'MODIFIED' || !before || wakes(before, object)) this.enqueue(object);
    });
  }

  stop() {
    this.#stopped = true;
    this.#watch?.stop();
    this.#queue.clear();
  }

  enqueue(object: Manifest) {
    const key = keyOf(object);
    if (this.#active.get(key) === 'running') this.#active.set(key, 'again');
    if (this.#stopped || this.#active.has(key)) return;
    this.#active.set(key, 'queued');
    void this.#queue.add(() => this.#pass(object));
  }

  enqueueAll(filter: (object: Manifest) => boolean = () => true) {
    for (const object of this.objects.values()) if (filter(object)) this.enqueue(object);
  }

  async #pass(object: Manifest) {
    const key = keyOf(object);
    const retry = this.#retries.get(key);
    retry?.cancel();
    this.#active.set(key, 'running');
    try {
      const live = await this.#api.find(object);
      await (live ? this.#options.reconcile(live) : this.#options.remove?.(object));
      this.#retries.delete(key);
      this.errors.delete(key);
    } catch (error) {
      // As in the real tools, the wait grows until only a trigger brings a quick recovery.
      const delay = Math.min((retry?.delay ?? 25) * 2, 10_000);
      this.#retries.set(key, { delay, cancel: setTimer(delay, () => this.enqueue(object)) });
      this.errors.set(key, error);
    }
    const again = this.#active.get(key) === 'again';
    this.#active.delete(key);
    if (again) this.enqueue(object);
  }
}
