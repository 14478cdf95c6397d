// Tells a wait when another round is worth it, by watching what the last one rested on.
import { setMaxListeners } from 'node:events';
import type { KubeObject } from '../adapter.ts';
import type { Cluster } from '../collect/cluster.ts';
import type { Estate } from '../collect/estate.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { parseReleaseSecretName } from '../helm/release.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { currentVersion } from '../kube/informer/pager.ts';
import { watchEvents } from '../kube/informer/watch-events.ts';
import { type ApiResource, pathOf } from '../kube/resources.ts';

/** Events come in bursts, and one round serves a whole burst. */
const BURST = 150;
/** Some findings end with time alone. */
const LONGEST_PAUSE = 15_000;
/** Where a watch is refused or fails, looking again takes its place. */
const RETRY = 2000;

export class ChangeFeed {
  readonly #inspector: Inspector;
  readonly #stopping = new AbortController();
  readonly #watched = new Set<string>();
  readonly #unsubscribe: () => void;
  /** The namespaces, and the sources as `namespace/name`, that the last round rested on. */
  #relevant = new Set<string>();
  #changed = new AbortController();

  constructor(inspector: Inspector) {
    this.#inspector = inspector;
    setMaxListeners(0, this.#stopping.signal);
    const inGraph = ({ namespace }: { namespace: string }) =>
      (!namespace || this.#relevant.has(namespace)) && this.announce();
    this.#unsubscribe = inspector.cache.subscribe({
      onChange: () => undefined,
      onHealth: () => this.announce(),
      onResource: inGraph,
      onRecord: (before, after) => inGraph((after ?? before)?.owner ?? { namespace: '' }),
    });
  }

  announce(): void {
    this.#changed.abort();
  }

  /** Whatever changes from here on counts for the next `changed`. */
  beginRound(): void {
    this.#changed = new AbortController();
  }

  follow({ clusters, graph }: Estate): void {
    const nodes = [...graph.nodes.values()];
    this.#relevant = new Set(nodes.flatMap(({ namespace, name }) => [namespace, `${namespace}/${name}`]));
    for (const cluster of clusters) {
      for (const [api, namespaces] of cluster.relevant) {
        const all = [...namespaces];
        for (const namespace of cluster.prefersOneList(all) ? [''] : all)
          void this.#watch(cluster, api, namespace);
      }
    }
  }

  /** Resolves after a change, and no later than after `limit`. It rests for at least `rest`. */
  async changed(rest: number, limit: number, signal?: AbortSignal): Promise<void> {
    const { clock } = this.#inspector;
    const pause = Math.min(Math.max(rest, BURST), limit);
    await clock.sleep(pause, signal);
    if (this.#changed.signal.aborted) return;
    await clock.sleep(
      Math.min(LONGEST_PAUSE, limit - pause),
      AbortSignal.any([this.#changed.signal, ...(signal ? [signal] : [])]),
    );
  }

  close(): void {
    this.#stopping.abort();
    this.#unsubscribe();
  }

  async #watch({ connection: { client, ref } }: Cluster, api: ApiResource, namespace: string): Promise<void> {
    const [path, { signal }] = [pathOf(api, namespace), this.#stopping];
    const key = `${ref?.id ?? ''} ${path}`;
    if (this.#watched.has(key)) return;
    this.#watched.add(key);
    try {
      const collection = { client, path, metadataOnly: true };
      const resourceVersion = await currentVersion(collection, signal);
      // Something may have changed between the round's read and this version.
      this.announce();
      for await (const object of watchEvents(collection, resourceVersion, signal))
        if (this.#matters(api, object)) this.announce();
    } catch {
      // The next round meets the same trouble, and reports it.
      await this.#inspector.clock.sleep(RETRY, signal);
    }
    this.#watched.delete(key);
    this.announce();
  }

  #matters(api: ApiResource, { metadata: { namespace = '', name } }: KubeObject): boolean {
    const isNamed = Object.values(SOURCE_APIS).includes(api) && !parseReleaseSecretName(name);
    return !namespace || this.#relevant.has(isNamed ? `${namespace}/${name}` : namespace);
  }
}
