import type { Logger } from 'pino';
import type { Adapter, Resource } from '../adapter.ts';
import type { Client } from '../kube/client.ts';
import { Discovery } from '../kube/discovery.ts';
import { SetupError } from '../kube/errors.ts';
import type { Versioned } from '../kube/mirror.ts';
import type { Store } from '../kube/store.ts';
import { type SourceListener, SourceWatch, type SourceWatchOptions } from '../sources/watch.ts';
import { IGNORE_ANNOTATION } from './annotations.ts';
import { Catalog, type OwnerType } from './catalog.ts';
import type { OwnerId } from './record.ts';
import { Records, type StoredRecord } from './records.ts';
import { Scope, type ScopeOptions } from './scope.ts';

/** A cluster that holds owners and their records. */
export interface Site {
  client: Client;
  discovery: Discovery;
  catalog: Catalog;
  records: Records;
  scope: Scope;
  /** It is not the cluster that we run in, which holds the sources. */
  remote: boolean;
}

export interface CacheListener extends SourceListener {
  onResource(resource: Resource, indexKeys: string[]): void;
  onRecord(before: StoredRecord | undefined, after: StoredRecord | undefined): void;
}

export interface CachesOptions {
  adapters: Adapter[];
  client: Client;
  /** Opens the cluster of an adapter's `ownersKubeconfig`. */
  connect(kubeconfig: string): { client: Client; namespace: string };
  scope: ScopeOptions;
  dryRun: boolean;
  log: Logger;
}

/** Every watch but those of downstream sources. It only reads, so a standby and the CLI run it too. */
export class Caches {
  readonly sources: SourceWatch;
  readonly sourceOptions: SourceWatchOptions;
  readonly sites: Site[] = [];
  /** Whoever acts on changes at present. */
  listener: CacheListener | undefined;
  readonly #options: CachesOptions;

  constructor(options: CachesOptions) {
    this.#options = options;
    const { adapters, client, scope, log } = options;
    const twin = adapters.find(({ name }, i) => adapters.findIndex((other) => other.name === name) < i);
    if (twin) throw new SetupError(`two adapters are named ${twin.name}: rename one of them`);
    this.sourceOptions = {
      cluster: '',
      client,
      log,
      namespaces: scope.namespaces,
      marks: [IGNORE_ANNOTATION, ...adapters.flatMap((adapter) => adapter.sourceMarks ?? [])],
      listener: {
        onChange: (...change) => this.listener?.onChange(...change),
        onHealth: (cluster) => this.listener?.onHealth(cluster),
      },
    };
    this.sources = new SourceWatch(this.sourceOptions);
    const local = adapters.filter((adapter) => !adapter.ownersKubeconfig);
    if (local.length > 0) this.sites.push(this.#site(local, client, scope, false));
    for (const adapter of adapters) {
      if (!adapter.ownersKubeconfig) continue;
      const { client, namespace } = options.connect(adapter.ownersKubeconfig);
      const only = { namespaces: [namespace], excludeNamespaces: [], controllerNamespace: namespace };
      this.sites.push(this.#site([adapter], client, only, true));
    }
  }

  /** Every list has either ended or failed. */
  get settled(): boolean {
    return this.#stores.every((store) => store.settled);
  }

  /** Why changes could go unseen at this moment. */
  problems(): string[] {
    return this.#stores
      .filter((store) => store.problem ?? !store.isSynced())
      .map((store) => `${store.name}: ${store.problem ?? 'still being listed'}`);
  }

  placeOf(owner: Pick<OwnerId, 'group' | 'kind'>): { site: Site; type: OwnerType } | undefined {
    for (const site of this.sites) {
      const type = site.catalog.ownerType(owner);
      if (type) return { site, type };
    }
    return undefined;
  }

  /** The owner that a record stands for, if an adapter here knows its kind. */
  ownerOf({ owner }: StoredRecord): OwnerId | undefined {
    const api = this.placeOf(owner)?.type.store.api;
    return api && (api.namespaced ? owner : { ...owner, namespace: '' });
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#stores.map((store) => store.run(signal)));
  }

  get #stores(): Pick<Store<Versioned>, 'name' | 'problem' | 'settled' | 'isSynced' | 'run'>[] {
    return [
      ...Object.values(this.sources.stores),
      ...this.sites.flatMap(({ catalog, records, scope }) => [
        ...catalog.stores,
        records.store,
        ...(scope.store ? [scope.store] : []),
      ]),
    ];
  }

  #site(adapters: Adapter[], client: Client, scopeOptions: ScopeOptions, remote: boolean): Site {
    const { log, dryRun } = this.#options;
    const discovery = new Discovery(client);
    const onHealth = () => this.listener?.onHealth('');
    const common = { ...scopeOptions, client, discovery, log, onHealth };
    return {
      client,
      discovery,
      remote,
      scope: new Scope(scopeOptions, client, log, onHealth),
      catalog: new Catalog({
        ...common,
        adapters,
        onChange: (...change) => this.listener?.onResource(...change),
      }),
      records: new Records({
        ...common,
        dryRun,
        onChange: (...change) => this.listener?.onRecord(...change),
      }),
    };
  }
}
