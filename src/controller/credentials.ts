// Which sources hold one credential: those that one provider key feeds, and an original with its copies.
import {
  type Original,
  type ProducerKind,
  type Production,
  type ProviderKey,
  sharesProviderKey,
  type Source,
} from '../adapter.ts';
import { type ObjectId, resourceKey, sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import type { Cache } from '../cache/cache.ts';
import type { Observer } from '../cache/observer.ts';
import { MultiMap } from './multi-map.ts';
import { unlessNotSynced } from './unless-not-synced.ts';

const LONGEST_COPY_CHAIN = 5;

/** One source's use of one provider key. */
interface Use {
  source: Source;
  providerKey: ProviderKey;
}

export interface CredentialsOptions {
  cache: Cache;
  observer: Observer;
  /** The credentials of this source may have changed. */
  onChange(source: Source): void;
}

/** All searches at one provider share an entry, as nothing tells what they find. */
function entryOf({ provider, key }: ProviderKey): string {
  return JSON.stringify([provider, key]);
}

/** Only kept under a policy. A credential is named by a text that is safe to store and to show. */
export class Credentials {
  readonly #options: CredentialsOptions;
  readonly #byProducer = new Map<string, Use[]>();
  readonly #bySource = new MultiMap<Use>();
  /** By provider entry, and then by property, which is empty for all of them. */
  readonly #byEntry = new Map<string, Map<string, Set<Use>>>();
  /** The originals that are known only by a uid or a name, as finding one takes a look at every source. */
  readonly #originals = new Map<string, { wanted: Original & Pick<Source, 'kind'>; found?: Source }>();

  constructor(options: CredentialsOptions) {
    this.#options = options;
  }

  /** Those that it shares with another source. With `keys`, only those that can be in one of these keys. */
  of(source: Source, keys: string[] | undefined): string[] {
    const credentials = new Set<string>();
    let current: Source | undefined = isReported(source) ? undefined : source;
    for (let depth = 0; current && depth < LONGEST_COPY_CHAIN; depth++) {
      if (depth > 0) credentials.add(sourceKey(current));
      for (const use of usesFeeding(this.#bySource.get(sourceKey(current)), keys))
        for (const credential of this.#sharedBy(use)) credentials.add(credential);
      current = this.#originalOf(current);
    }
    credentials.delete(sourceKey(source));
    return [...credentials].sort();
  }

  /** Takes in every producer, as is needed at the start and when one of the stores has changed. */
  addProducers(): void {
    for (const { objects } of this.#options.cache.ownerClusters)
      for (const kind of objects.producerKinds)
        for (const [, producer] of objects.informerOf(kind).entries()) this.objectChanged(producer);
  }

  objectChanged({ type, namespace, name }: ObjectId): void {
    const { cache, observer } = this.#options;
    const ownerCluster = cache.ownerClusters.find(({ objects }) =>
      objects.producerKinds.some((kind) => kind === type),
    );
    if (!ownerCluster) return;
    const producer = ownerCluster.objects.informerOf(type).get(namespace, name);
    const view = observer.viewFor(ownerCluster, undefined);
    const production =
      producer && !producer.broken
        ? unlessNotSynced(() => (type as ProducerKind).produce(producer, view))
        : undefined;
    this.#replace(resourceKey({ type, namespace, name }), production ? usesOf(production) : []);
  }

  sourceChanged(source: Source): void {
    for (const entry of this.#originals.values()) {
      if (this.#isOriginal(source, entry.wanted)) entry.found = source;
    }
  }

  #replace(producer: string, uses: Use[]): void {
    const before = this.#byProducer.get(producer) ?? [];
    // A search is a function, which cannot be compared.
    if (
      JSON.stringify(before) === JSON.stringify(uses) &&
      uses.every(({ providerKey }) => !providerKey.finds)
    )
      return;
    const affected = (all: Use[]) => all.flatMap((use) => [use, ...this.#fewAround(use)]);
    const woken = affected(before);
    for (const use of before) this.#index(use, 'delete');
    for (const use of uses) this.#index(use, 'add');
    if (uses.length > 0) this.#byProducer.set(producer, uses);
    else this.#byProducer.delete(producer);
    for (const { source } of [...woken, ...affected(uses)]) this.#options.onChange(source);
  }

  #index(use: Use, how: 'add' | 'delete'): void {
    const [entry, { property = '' }] = [entryOf(use.providerKey), use.providerKey];
    const properties = this.#byEntry.get(entry) ?? new Map<string, Set<Use>>();
    const users = properties.get(property) ?? new Set<Use>();
    users[how](use);
    this.#bySource[how](sourceKey(use.source), use);
    if (users.size > 0) properties.set(property, users);
    else properties.delete(property);
    if (properties.size > 0) this.#byEntry.set(entry, properties);
    else this.#byEntry.delete(entry);
  }

  /** The others whose credentials this use can change: only the first two users of a property change anything. */
  #fewAround({ providerKey }: Use): Use[] {
    const users = this.#byEntry.get(entryOf(providerKey))?.get(providerKey.property ?? '');
    return (users?.size ?? 0) > 2 ? [] : this.#related(providerKey).flatMap((set) => [...set]);
  }

  /** The users of each entry and property that a change at the provider can concern together with this one. */
  #related(providerKey: ProviderKey): Set<Use>[] {
    const searches = entryOf({ ...providerKey, key: undefined });
    const entries =
      providerKey.key === undefined ? [...this.#byEntry.keys()] : [entryOf(providerKey), searches];
    return entries.flatMap((entry) =>
      [...(this.#byEntry.get(entry)?.values() ?? [])]
        .map((users) =>
          entry === searches
            ? new Set([...users].filter((use) => sharesProviderKey(use.providerKey, providerKey)))
            : users,
        )
        .filter(([first]) => first && sharesProviderKey(first.providerKey, providerKey)),
    );
  }

  /** Two uses share the credential of the narrower one: a property before an entry, and an entry before a search. */
  *#sharedBy({ source, providerKey }: Use): Generator<string> {
    const breadth = ({ key, property }: ProviderKey) => Number(key === undefined) + Number(!property);
    for (const users of this.#related(providerKey)) {
      for (const other of users) {
        if (sourceKey(other.source) === sourceKey(source)) continue;
        const { provider, key, property } =
          breadth(other.providerKey) < breadth(providerKey) ? other.providerKey : providerKey;
        const name = key === undefined ? 'searches' : `key ${key}${property ? `#${property}` : ''}`;
        yield `${name} of provider ${this.#options.observer.digester.ofProvider(provider)}`;
        break;
      }
    }
  }

  #originalOf(copy: Source): Source | undefined {
    const { sources, ownerClusters } = this.#options.cache;
    const { marks } = sources.metadata(copy) ?? {};
    const copiers = marks ? ownerClusters.flatMap(({ objects }) => objects.copiers) : [];
    const original = copiers.map((copier) => copier.originalOf(copy, marks ?? {})).find(Boolean);
    if (!original) return undefined;
    const { kind } = copy;
    const { namespace, name, uid, markedWith } = original;
    if (namespace && name) return { kind, namespace, name };

    const wanted = { kind, name, uid, markedWith };
    const known = this.#originals.get(JSON.stringify(wanted));
    if (known) return known.found;
    const all = [...sources.informers[kind].entries()].map(([key]) => key.split('/'));
    const found = all
      .map(([namespace = '', name = '']) => ({ kind, namespace, name }))
      .find((each) => this.#isOriginal(each, wanted));
    this.#originals.set(JSON.stringify(wanted), { wanted, found });
    return found;
  }

  #isOriginal(
    source: Source,
    { kind, name = source.name, uid, markedWith }: Original & Pick<Source, 'kind'>,
  ): boolean {
    const metadata =
      kind === source.kind && name === source.name ? this.#options.cache.sources.metadata(source) : undefined;
    if (!metadata || (uid && uid !== metadata.uid)) return false;
    return markedWith?.some((mark) => metadata.marks?.[mark] !== undefined) ?? true;
  }
}

/** A source that is pushed to a provider holds what that entry holds. One that is pinned follows no rotation. */
function usesOf({ writes, reads = [], syncs = [], pushes = [] }: Production): Use[] {
  const pair = (sources: Source[], keys: ProviderKey[]) =>
    sources.flatMap(({ kind, namespace, name }) =>
      keys
        .filter(({ pinned }) => !pinned)
        .map((providerKey) => ({ source: { kind, namespace, name }, providerKey })),
    );
  return [...pair(writes, syncs), ...pair(reads, pushes)];
}

/** A key that holds exactly one provider key's bytes is fed by no other. */
function usesFeeding(uses: Use[], keys: string[] | undefined): Use[] {
  const verbatim = uses.filter(
    ({ providerKey: { verbatimIn } }) => verbatimIn !== undefined && keys?.includes(verbatimIn),
  );
  return keys?.every((key) => verbatim.some(({ providerKey }) => providerKey.verbatimIn === key))
    ? verbatim
    : uses;
}
