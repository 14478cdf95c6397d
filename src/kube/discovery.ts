import { LRUCache } from 'lru-cache';
import type { Clock } from '../runtime/clock.ts';
import type { KubeClient } from './client.ts';
import { hasCode } from './errors.ts';
import { type ApiResource, versionPath } from './resources.ts';

interface Listing {
  groups?: { name: string; versions: { version: string }[] }[];
  resources?: { name: string; kind: string; namespaced: boolean }[];
}

const SHARED_FOR = 1000;
/** Two attempts at a silent server then end within 30 s. */
const SILENCE_LIMIT = 10_000;

/** Finds the version in which a kind is served. It asks the discovery API, as Roles cannot list CRDs. */
export class Discovery {
  readonly #listings: LRUCache<string, Listing>;

  constructor(client: KubeClient, clock: Clock) {
    this.#listings = new LRUCache({
      max: 100,
      ttl: SHARED_FOR,
      ttlResolution: 0,
      perf: { now: () => clock.monotonic() },
      fetchMethod: (path) =>
        client.get<Listing>(path, { timeout: SILENCE_LIMIT }).catch((error: unknown) => {
          if (path !== '/apis' && hasCode(error, 404)) return {};
          throw error;
        }),
    });
  }

  async locate(wanted: {
    group: string;
    kind: string;
    versions?: string[];
  }): Promise<ApiResource | undefined> {
    const served = await this.#versionsOf(wanted.group);
    for (const version of wanted.versions?.filter((known) => served.includes(known)) ?? served) {
      const apiVersion = wanted.group ? `${wanted.group}/${version}` : version;
      const { resources } = await this.#listings.forceFetch(versionPath(apiVersion));
      const found = resources?.find(({ kind, name }) => kind === wanted.kind && !name.includes('/'));
      if (found) return { apiVersion, plural: found.name, namespaced: found.namespaced };
    }
    return undefined;
  }

  /** The server lists the preferred version first. */
  async #versionsOf(group: string): Promise<string[]> {
    if (!group) return ['v1'];
    const { groups } = await this.#listings.forceFetch('/apis');
    return groups?.find(({ name }) => name === group)?.versions.map(({ version }) => version) ?? [];
  }
}
