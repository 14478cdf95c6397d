// Which owner has rendered which object, in the cluster that the controller runs in. Only kept under a policy.
import { type Description, nameOf, type Source, type View } from '../adapter.ts';
import { type ObjectId, parseOwnerKey, resourceKey, sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import type { ResyncStatus } from '../api/resync.ts';
import type { Cache } from '../cache/cache.ts';
import { type DependencyIndex, dependencyKey } from '../cache/dependencies.ts';
import type { CachedObject, OwnerType } from '../cache/objects.ts';
import type { Observer } from '../cache/observer.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';
import type { CacheView } from '../cache/view.ts';
import type { OwnerMemory } from '../plan/action.ts';
import { latestStatus } from '../plan/identify.ts';
import { ownHealthOf } from '../plan/participant.ts';
import type { Chain, ChainOwner, Estate } from '../rollout/chain.ts';
import { MultiMap } from './multi-map.ts';

type Marks = Readonly<Record<string, string>>;

/** An owner claims tags, and what it renders bears one: a tool's stamp, or the object's own kind and name. */
function tagsOf(stamps: Marks = {}): string[] {
  const byTool = new Map<string, string[]>();
  for (const [key, value] of Object.entries(stamps)) {
    const tool = key.slice(0, key.indexOf('/') + 1);
    byTool.set(tool, [...(byTool.get(tool) ?? []), `${key}=${value}`]);
  }
  return [...byTool.values()].map((pairs) => pairs.sort().join());
}

/** Both directions of one relation. */
class Tagged {
  readonly holders = new MultiMap<string>();
  readonly tags = new Map<string, string[]>();

  set(holder: string, tags: string[]): void {
    for (const tag of this.tags.get(holder) ?? []) this.holders.delete(tag, holder);
    for (const tag of tags) this.holders.add(tag, holder);
    if (tags.length > 0) this.tags.set(holder, tags);
    else this.tags.delete(holder);
  }
}

export interface RenderingsOptions {
  cache: Cache;
  observer: Observer;
  index: DependencyIndex;
  memories: ReadonlyMap<string, OwnerMemory>;
}

export class Renderings {
  readonly #options: RenderingsOptions;
  readonly #claims = new Tagged();
  /** By `sourceKey`, and by `resourceKey`. */
  readonly #sources = new Tagged();
  readonly #objects = new Tagged();
  readonly #types: { ownerCluster: OwnerCluster; type: OwnerType }[];
  readonly #stampKeys: Set<string>;

  constructor(options: RenderingsOptions) {
    this.#options = options;
    this.#types = options.cache.ownerClusters.flatMap((ownerCluster) => {
      const { ownerTypes, observedTypes } = ownerCluster.objects;
      return [...ownerTypes, ...observedTypes].map((type) => ({ ownerCluster, type }));
    });
    this.#stampKeys = new Set(this.#types.flatMap(({ type }) => type.adapter.stampKeys ?? []));
  }

  /** Undefined for an owner that has gone. */
  claim(owner: string, description: Description | undefined): void {
    const { stamp, renders = [], deploysTo } = description ?? {};
    this.#claims.set(owner, deploysTo?.elsewhere ? [] : [...tagsOf(stamp), ...renders]);
  }

  sourceChanged(source: Source): void {
    const marks = Object.entries(this.#options.cache.sources.metadata(source)?.marks ?? {});
    this.#sources.set(
      sourceKey(source),
      tagsOf(Object.fromEntries(marks.filter(([key]) => this.#stampKeys.has(key)))),
    );
  }

  objectChanged(object: ObjectId): void {
    const key = resourceKey(object);
    this.#objects.set(key, tagsOf(this.#find(key)?.object.stamps));
  }

  /** Takes in the objects that were listed before this term began. */
  addObjects(): void {
    for (const { type } of this.#types)
      for (const [, object] of type.informer.entries()) this.objectChanged(object);
  }

  /** What is read through it wakes the owner that `view` belongs to. */
  estateFor(view: CacheView): Estate {
    const { index } = this.#options;
    return {
      renderedBy: (owner) => this.#renderedBy(owner, view),
      renderersOf: (object) => {
        const [tagged, key] =
          typeof object === 'string' ? [this.#objects, object] : [this.#sources, sourceKey(object)];
        const tags = [sourceLikeKey(object), ...(tagged.tags.get(key) ?? [])];
        return tags.flatMap((tag) => this.#claims.holders.get(tag));
      },
      readersOf: (source) =>
        [...index.readersOf(dependencyKey.source('', source))].filter((key) =>
          this.#statusOf(key)?.references.some((reference) => sourceKey(reference) === sourceKey(source)),
        ),
      owner: (key) => this.#owner(key, view),
      seesWorkloads: () =>
        this.#types.some(
          ({ type }) => type.kind.isRolledOut && type.informer.api && !type.informer.forbidden,
        ),
    };
  }

  /** Brings the caches up to date with these objects, one after the other. */
  async read(objects: Chain['objects'], signal: AbortSignal): Promise<void> {
    const { cache, observer } = this.#options;
    for (const object of objects) {
      const type = 'type' in object ? this.#find(resourceKey(object))?.type : undefined;
      if (type) await observer.probeOrder(type);
      const informer = 'type' in object ? type?.informer : cache.sources.informers[object.kind];
      await informer?.read(object.namespace, object.name, signal);
    }
  }

  #renderedBy(owner: string, view: CacheView): ReturnType<Estate['renderedBy']> {
    const tags = this.#claims.tags.get(owner) ?? [];
    const named = tags.flatMap((tag) => parseSourceLikeKey(tag) ?? []);
    const stamped = tags
      .flatMap((tag) => this.#sources.holders.get(tag))
      .flatMap((key) => parseSourceLikeKey(key) ?? []);
    const sources = [...stamped, ...named]
      .filter((each): each is Source => !isReported(each))
      .flatMap((source) => {
        view.dependOn(dependencyKey.source('', source));
        const resourceVersion = this.#options.cache.sources.metadata(source)?.resourceVersion;
        return resourceVersion ? [{ ...source, resourceVersion }] : [];
      });
    const listed = named.flatMap(({ kind, ...place }) =>
      this.#types
        .filter(({ type }) => type.kind.kind === kind)
        .map(({ type }) => resourceKey({ ...place, type: type.kind })),
    );
    return { sources, owners: [...tags.flatMap((tag) => this.#objects.holders.get(tag)), ...listed] };
  }

  #owner(key: string, view: CacheView): ChainOwner | undefined {
    view.dependOn(key);
    view.dependOn(dependencyKey.record(key));
    const found = this.#find(key);
    if (!found) return undefined;
    const { object, type, ownerCluster } = found;
    return {
      key,
      name: nameOf(object),
      resource: object,
      health: ownHealthOf(object, type.kind),
      status: this.#statusOf(key),
      ordered: !ownerCluster.remote && this.#options.observer.isOrdered(type) !== false,
      pods: type.kind.isRolledOut && this.#podsOf(object, type, ownerCluster),
    };
  }

  #podsOf(workload: CachedObject, { kind }: OwnerType, ownerCluster: OwnerCluster): ChainOwner['pods'] {
    if (workload.broken) return undefined;
    const cached = this.#options.observer.viewFor(ownerCluster, undefined);
    // An adapter that is off has none of its related kinds watched.
    const view: View = {
      get: (other, ...id) => (ownerCluster.objects.watches(other) ? cached.get(other, ...id) : undefined),
      find: (other, indexKey) => (ownerCluster.objects.watches(other) ? cached.find(other, indexKey) : []),
      marks: (source) => cached.marks(source),
      sourceNames: (...query) => cached.sourceNames(...query),
    };
    // As if it had opted in, so that all it reads is listed.
    const eager = { ...workload, annotations: { ...workload.annotations, enabled: 'true' } };
    const { references, template, checksums = [] } = kind.describe(eager, view);
    return template && { ...template, reads: references.map(sourceKey), hasChecksum: checksums.length > 0 };
  }

  #statusOf(key: string): ResyncStatus | undefined {
    const found = this.#find(key);
    if (
      !found?.ownerCluster.objects.ownerType(found.type.kind) ||
      !found.ownerCluster.scope.includes(found.object.namespace)
    )
      return undefined;
    return latestStatus(
      found.object,
      found.ownerCluster.records.get(parseOwnerKey(key)),
      this.#options.memories.get(key),
    );
  }

  #find(key: string) {
    const { group, kind, namespace, name } = parseOwnerKey(key);
    const place = this.#types.find(({ type }) => type.kind.group === group && type.kind.kind === kind);
    const object = place?.type.informer.get(namespace, name);
    return place && object && { ...place, object };
  }
}

/** `Kind namespace/name`, as in `Description.renders`. */
function sourceLikeKey(object: Source | string): string {
  const { kind, namespace, name } = typeof object === 'string' ? parseOwnerKey(object) : object;
  return `${kind} ${namespace}/${name}`;
}

function parseSourceLikeKey(text: string): { kind: string; namespace: string; name: string } | undefined {
  const [, kind, namespace = '', name = ''] = /^(\w+) ([^/]*)\/(.+)$/.exec(text) ?? [];
  return kind ? { kind, namespace, name } : undefined;
}
