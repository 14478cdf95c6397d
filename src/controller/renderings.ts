// Which owner has rendered which object in one cluster, and who reads what there.
import { type Description, nameOf, type Source, type SourceKind, type View } from '../adapter.ts';
import { type ObjectId, parseOwnerKey, resourceKey, sourceKey } from '../api/keys.ts';
import { isConsumed, isReported } from '../api/references.ts';
import { asOptedIn } from '../api/resource.ts';
import type { ResyncStatus } from '../api/resync.ts';
import { dependencyKey } from '../cache/dependencies.ts';
import type { CachedObject, ObjectCache, OwnerType } from '../cache/objects.ts';
import type { SourceCache } from '../cache/sources.ts';
import type { VersionOrder } from '../cache/version-order.ts';
import { CacheView } from '../cache/view.ts';
import { ownHealthOf } from '../plan/participant.ts';
import type { Chain } from '../rollout/chain.ts';
import type { ChainOwner, Estate } from '../rollout/estate.ts';
import { NotSynced } from '../runtime/errors.ts';
import { Tagged } from './tagged.ts';
import { unlessNotSynced } from './unless-not-synced.ts';

type Marks = Readonly<Record<string, string>>;
type DependOn = (dependency: string) => void;

/** An owner claims tags, and what it renders bears one: a tool's stamp, or the object's own kind and name. */
function tagsOf(stamps: Marks = {}): string[] {
  const byTool = new Map<string, string[]>();
  for (const [key, value] of Object.entries(stamps)) {
    const tool = key.slice(0, key.indexOf('/') + 1);
    byTool.set(tool, [...(byTool.get(tool) ?? []), `${key}=${value}`]);
  }
  return [...byTool.values()].map((pairs) => pairs.sort().join());
}

export interface RenderingsOptions {
  sources: SourceCache;
  /** Without `order`, the objects are in another cluster than the sources. */
  caches: { objects: ObjectCache; order?: VersionOrder }[];
  /** Also note what untracked owners read, which only a canary needs. */
  withUntracked: boolean;
  /** Absent for a cluster in which nothing is tracked. */
  tracked?: {
    statusOf(owner: CachedObject): ResyncStatus | undefined;
    readersOf(source: Source): Iterable<string>;
  };
}

type WatchedType = RenderingsOptions['caches'][number] & { type: OwnerType };

export class Renderings {
  readonly #options: RenderingsOptions;
  readonly #claims = new Tagged();
  /** By `sourceKey`, and by `resourceKey`. */
  readonly #sources = new Tagged();
  readonly #objects = new Tagged();
  /** The `sourceKey`s that each owner reads, whether or not it is tracked. */
  readonly #reads = new Tagged();
  readonly #deployingElsewhere = new Set<string>();
  readonly #types: WatchedType[];
  readonly #stampKeys: Set<string>;

  constructor(options: RenderingsOptions) {
    this.#options = options;
    this.#types = options.caches.flatMap((cache) =>
      [...cache.objects.ownerTypes, ...cache.objects.observedTypes].map((type) => ({ ...cache, type })),
    );
    this.#stampKeys = new Set(options.caches.flatMap(({ objects }) => objects.stampKeys));
  }

  /** Undefined for an owner that has gone. */
  claim(owner: string, description: Pick<Description, 'stamp' | 'renders' | 'deploysTo'> | undefined): void {
    const { stamp, renders = [], deploysTo } = description ?? {};
    this.#claims.set(owner, deploysTo?.elsewhere ? [] : [...tagsOf(stamp), ...renders]);
    if (deploysTo?.elsewhere) this.#deployingElsewhere.add(owner);
    else this.#deployingElsewhere.delete(owner);
  }

  sourceChanged(source: Source): void {
    const marks = Object.entries(this.#options.sources.metadata(source)?.marks ?? {});
    this.#sources.set(
      sourceKey(source),
      tagsOf(Object.fromEntries(marks.filter(([key]) => this.#stampKeys.has(key)))),
    );
  }

  objectChanged(object: ObjectId): void {
    const key = resourceKey(object);
    const found = this.#find(key);
    this.#objects.set(key, tagsOf(found?.object.stamps));
    if (!this.#options.withUntracked) return;
    const description = found && unlessNotSynced(() => this.#describe(found.object, found));
    const references = description?.cluster || description?.unwatched ? [] : (description?.references ?? []);
    this.#reads.set(key, [...new Set(references.filter(isConsumed).map(sourceKey))]);
    // Where owners are tracked, each plan tells what its owner renders.
    if (!this.#options.tracked) this.claim(key, description);
  }

  /** Takes in what the caches have listed. */
  addAll(): void {
    for (const [kind, informer] of Object.entries(this.#options.sources.informers)) {
      for (const [key] of informer.entries()) {
        const [namespace = '', name = ''] = key.split('/');
        this.sourceChanged({ kind: kind as SourceKind, namespace, name });
      }
    }
    for (const { type } of this.#types)
      for (const [, object] of type.informer.entries()) this.objectChanged(object);
  }

  /** `dependOn` is told of all that is read through it. */
  estateFor(dependOn: DependOn): Estate {
    return {
      renderedBy: (owner) => this.#renderedBy(owner, dependOn),
      renderersOf: (object) => {
        const [tagged, key] =
          typeof object === 'string' ? [this.#objects, object] : [this.#sources, sourceKey(object)];
        const tags = [sourceLikeKey(object), ...(tagged.tags.get(key) ?? [])];
        return tags.flatMap((tag) => this.#claims.holders.get(tag));
      },
      readersOf: (source) => {
        const follows = (key: string) =>
          this.#statusOf(key)?.references.some((reference) => sourceKey(reference) === sourceKey(source));
        const following = [...(this.#options.tracked?.readersOf(source) ?? [])].filter(follows);
        return [...following, ...this.#reads.holders.get(sourceKey(source))];
      },
      owner: (key) => this.#owner(key, dependOn),
      deploysElsewhere: (owner) => this.#deployingElsewhere.has(owner),
      unlistedKinds: () => {
        const kinds = this.#types.map(({ type }) => type);
        if (!kinds.some(({ kind, informer }) => kind.isRolledOut && informer.api && !informer.forbidden))
          return ['workloads'];
        return kinds.filter(({ informer }) => informer.forbidden).map(({ kind }) => `${kind.kind}s`);
      },
    };
  }

  /** Brings the caches up to date with these objects, one after the other. */
  async read(objects: Chain['objects'], signal: AbortSignal): Promise<void> {
    for (const object of objects) {
      const found = 'type' in object ? this.#find(resourceKey(object)) : undefined;
      const api = found?.type.informer.api;
      if (api) await found.order?.isShared(api);
      const informer = 'type' in object ? found?.type.informer : this.#options.sources.informers[object.kind];
      await informer?.read(object.namespace, object.name, signal);
    }
  }

  #renderedBy(owner: string, dependOn: DependOn): ReturnType<Estate['renderedBy']> {
    const tags = this.#claims.tags.get(owner) ?? [];
    const named = tags.flatMap((tag) => parseSourceLikeKey(tag) ?? []);
    const stamped = tags
      .flatMap((tag) => this.#sources.holders.get(tag))
      .flatMap((key) => parseSourceLikeKey(key) ?? []);
    const sources = [...stamped, ...named]
      .filter((each): each is Source => !isReported(each))
      .flatMap((source) => {
        dependOn(dependencyKey.source('', source));
        const resourceVersion = this.#options.sources.metadata(source)?.resourceVersion;
        return resourceVersion ? [{ ...source, resourceVersion }] : [];
      });
    const listed = named.flatMap(({ kind, ...place }) =>
      this.#types
        .filter(({ type }) => type.kind.kind === kind)
        .map(({ type }) => resourceKey({ ...place, type: type.kind })),
    );
    return { sources, owners: [...tags.flatMap((tag) => this.#objects.holders.get(tag)), ...listed] };
  }

  #owner(key: string, dependOn: DependOn): ChainOwner | undefined {
    dependOn(key);
    dependOn(dependencyKey.record(key));
    const found = this.#find(key);
    if (!found) return undefined;
    const { object, type, order } = found;
    const { template, checksums = [], references = [] } = this.#describe(object, found) ?? {};
    const { api } = type.informer;
    return {
      key,
      name: nameOf(object),
      resource: object,
      health: ownHealthOf(object, type.kind),
      status: this.#statusOf(key),
      ordered: api !== undefined && order !== undefined && order.known(api) !== false,
      reads: template ? references.map(sourceKey) : (this.#reads.tags.get(key) ?? []),
      pods: template && { ...template, hasChecksum: checksums.length > 0 },
    };
  }

  /** As if it had opted in, so that all it reads is listed. */
  #describe(owner: CachedObject, { objects, type }: WatchedType): Description | undefined {
    if (owner.broken) return undefined;
    const cached = new CacheView({ objects, sources: this.#options.sources });
    // An adapter that is off has none of its related kinds watched.
    const view: View = {
      get: (other, ...id) => (objects.watches(other) ? cached.get(other, ...id) : undefined),
      find: (other, indexKey) => (objects.watches(other) ? cached.find(other, indexKey) : []),
      marks: (...source) => cached.marks(...source),
      sourceNames: (...query) => cached.sourceNames(...query),
    };
    try {
      return type.kind.describe(asOptedIn(owner), view);
    } catch (error) {
      // An adapter that throws fails its own owner, when that is planned.
      if (error instanceof NotSynced) throw error;
      return undefined;
    }
  }

  #statusOf(key: string): ResyncStatus | undefined {
    const found = this.#find(key);
    return found && this.#options.tracked?.statusOf(found.object);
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
