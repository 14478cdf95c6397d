// One cluster, as one round of an audit reads it. Each object and each list is asked for once.
import type { Kind, KubeObject, Resource, Source, View } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { type CachedObject, reduceObject } from '../cache/objects.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import type { ClusterRef } from '../graph/model.ts';
import { type Collection, listAll } from '../kube/informer/pager.ts';
import { type ApiResource, pathOf } from '../kube/resources.ts';
import { once } from '../runtime/remembered.ts';
import { type Applied, appliedOf } from '../verify/applied.ts';
import { dataIn, Reader } from '../verify/reader.ts';
import { type SourceVersion, versionOf } from '../verify/source-version.ts';
import type { Connection } from './connections.ts';

/** Beyond this, one request for the whole cluster is quicker. */
const MOST_NAMESPACES = 12;

export type LiveSource = SourceVersion & Applied;
export type ListOptions = Pick<Collection, 'metadataOnly' | 'labelSelector'>;

export class Cluster {
  readonly ref: ClusterRef | undefined;
  readonly connection: Connection;
  readonly reader: Reader;
  /** Lists of "everywhere" cover only these. Undefined for all. */
  readonly namespaces: string[] | undefined;
  /** For each resource, the namespaces that findings rest on, so that a wait can watch them. */
  readonly relevant = new Map<ApiResource, Set<string>>();
  readonly #sources = new Map<string, Promise<LiveSource | undefined>>();
  readonly #lists = new Map<Kind, Promise<CachedObject[]>>();
  readonly #indexes = new Map<Kind, Map<string, Resource[]>>();

  constructor(connection: Connection, onForbidden: (permission: string) => void, namespaces?: string[]) {
    [this.ref, this.connection, this.namespaces] = [connection.ref, connection, namespaces];
    this.reader = new Reader({ client: connection.client, cluster: this.ref?.name ?? '', onForbidden });
  }

  prefersOneList(namespaces: string[]): boolean {
    return namespaces.length > MOST_NAMESPACES && !this.namespaces;
  }

  dependOn(api: ApiResource, namespace: string): void {
    once(this.relevant, api, () => new Set<string>()).add(namespace);
  }

  /** Undefined if it does not exist. */
  source(source: Source): Promise<LiveSource | undefined> {
    this.dependOn(SOURCE_APIS[source.kind], source.namespace);
    return once(this.#sources, sourceKey(source), async () => {
      const object = await this.reader.source(source);
      return object && { ...appliedOf(object), ...versionOf(source.kind, object) };
    });
  }

  /** The bytes of these keys, or of all. None if it does not exist. */
  async values(source: Source, keys?: string[]): Promise<Buffer[]> {
    const data = dataIn(source, await this.reader.source(source));
    return [...data].flatMap(([key, bytes]) => ((keys?.includes(key) ?? true) ? [bytes] : []));
  }

  /** Throws `CannotTell`. */
  async list<T extends KubeObject>(
    api: ApiResource,
    namespace: string,
    visit: (object: T) => void,
    options?: ListOptions,
  ): Promise<void> {
    const collection = {
      client: this.connection.client,
      path: pathOf(api, namespace),
      bulk: true,
      ...options,
    };
    await this.reader.ask('list', api, namespace, () => listAll(collection, (object) => visit(object as T)));
  }

  async listEverywhere<T extends KubeObject>(
    api: ApiResource,
    visit: (object: T) => void,
    options?: ListOptions,
  ): Promise<void> {
    const namespaces = (api.namespaced ? this.namespaces : undefined) ?? [''];
    await Promise.all(namespaces.map((namespace) => this.list(api, namespace, visit, options)));
  }

  /** Every object of an adapter's kind, which `view` shows from then on. Throws `CannotTell`. */
  resources(kind: Kind): Promise<CachedObject[]> {
    return once(this.#lists, kind, async () => {
      const api = await this.connection.locate(kind);
      const [all, index] = [[] as CachedObject[], new Map<string, Resource[]>()];
      if (!api) return all;
      await this.listEverywhere(api, (object) => {
        const entry = reduceObject(kind, api.apiVersion, object, undefined, 0);
        all.push(entry);
        const keys = entry.broken ? [] : [`\0${entry.namespace}/${entry.name}`, ...(entry.indexKeys ?? [])];
        for (const key of keys) once(index, key, () => []).push(entry);
      });
      this.#indexes.set(kind, index);
      return all;
    });
  }

  readonly view: View = {
    get: (kind, namespace, name) => this.view.find(kind, `\0${namespace}/${name}`)[0],
    find: <State>(kind: Kind<State>, key: string) =>
      (this.#indexes.get(kind)?.get(key) ?? []) as Resource<State>[],
    marks: () => ({}),
    sourceNames: () => [],
  };
}
