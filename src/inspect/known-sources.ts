import type { KubeObject, Source, SourceKind } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import type { Cache } from '../cache/cache.ts';
import { metadataOf, SOURCE_APIS, type SourceMetadata } from '../cache/sources.ts';
import { hasCode } from '../kube/errors.ts';
import { METADATA, METADATA_LIST, pathOf } from '../kube/resources.ts';

/** The server's limit on the streams of one connection is 100. Beyond this, listing their namespaces is quicker. */
const MOST_BY_NAME = 64;
const SHORTEST_REFRESH = 1000;

interface Asked {
  source: Source;
  at: number;
  answer: Promise<void>;
  /** Undefined until the answer is in, and where the user may not ask. */
  exists?: boolean;
  metadata?: SourceMetadata;
  refused?: boolean;
}

/** The metadata of the sources that a command needs: from the cache where it lists them, and else asked for by name. */
export class KnownSources {
  readonly #cache: Cache;
  readonly #onChange: () => void;
  readonly #list: (namespaces: string[]) => Promise<void>;
  readonly #asked = new Map<string, Asked>();

  constructor(cache: Cache, onChange: () => void, list: (namespaces: string[]) => Promise<void>) {
    this.#cache = cache;
    this.#onChange = onChange;
    this.#list = list;
  }

  /** Undefined where that is not known. */
  exists(source: Source): boolean | undefined {
    if (this.#isListed(source)) return this.#cache.sources.metadata(source) !== undefined;
    return this.#asked.get(sourceKey(source))?.exists;
  }

  metadata(source: Source): SourceMetadata | undefined {
    if (this.#isListed(source)) return this.#cache.sources.metadata(source);
    return this.#asked.get(sourceKey(source))?.metadata;
  }

  /** Empty if the source is missing, and undefined if that is not known. */
  versionOf(source: Source): string | undefined {
    return this.exists(source) === undefined ? undefined : (this.metadata(source)?.resourceVersion ?? '');
  }

  /** The names of those that were asked for by name, and exist. */
  namedIn(kind: SourceKind, namespace: string): string[] {
    return [...this.#asked.values()].flatMap(({ source }) =>
      source.kind === kind && source.namespace === namespace && this.exists(source) ? source.name : [],
    );
  }

  /** Those that have a label or an annotation that an adapter knows. */
  *marked(): Generator<Source> {
    for (const kind of ['Secret', 'ConfigMap'] as const) {
      for (const [key, { marks }] of this.#cache.sources.informers[kind].entries()) {
        const [namespace = '', name = ''] = key.split('/');
        if (marks) yield { kind, namespace, name };
      }
    }
    for (const { source, metadata } of this.#asked.values())
      if (metadata?.marks && !this.#isListed(source)) yield source;
  }

  /** The kinds of which the user may neither list nor get one that was asked for. */
  get refusedKinds(): SourceKind[] {
    return [...this.#asked.values()].flatMap(({ source, refused }) => (refused ? source.kind : []));
  }

  /** Lists and watches every source in these namespaces. */
  async list(namespaces: string[]): Promise<void> {
    if (namespaces.length > 0) await this.#list(namespaces);
  }

  /** Reads those that have not been read yet. */
  async learn(sources: Source[]): Promise<void> {
    const unknown = this.#unlisted(sources).filter((source) => !this.#asked.has(sourceKey(source)));
    if (unknown.length > MOST_BY_NAME) await this.list(unknown.map(({ namespace }) => namespace));
    await this.#askOlderThan(Infinity, sources);
  }

  /** Reads again those that no watch keeps up to date, unless they have just been read. */
  refresh(sources: Source[]): Promise<void> {
    return this.#askOlderThan(SHORTEST_REFRESH, sources);
  }

  /** As the server has it now. Undefined if it is missing, or may not be read. */
  async latest(source: Source): Promise<SourceMetadata | undefined> {
    return (await this.#read(source)).metadata;
  }

  #isListed(source: Source): boolean {
    return this.#cache.sources.whyUnwatched(source) === undefined;
  }

  #unlisted(sources: Source[]): Source[] {
    const unlisted = sources.filter((source) => !isReported(source) && !this.#isListed(source));
    return [...new Map(unlisted.map((source) => [sourceKey(source), source])).values()];
  }

  async #askOlderThan(age: number, sources: Source[]): Promise<void> {
    const now = this.#cache.sourceOptions.clock.monotonic();
    const answers = this.#unlisted(sources).map(({ kind, namespace, name }) => {
      const source = { kind, namespace, name };
      const known = this.#asked.get(sourceKey(source));
      if (known && now - known.at <= age) return known.answer;
      const answer = this.#read(source).then((found) => {
        const before = asked.metadata?.resourceVersion ?? asked.exists;
        Object.assign(asked, found);
        if ((asked.metadata?.resourceVersion ?? asked.exists) !== before) this.#onChange();
      });
      const asked: Asked = { ...known, source, at: now, answer };
      this.#asked.set(sourceKey(source), asked);
      return answer;
    });
    await Promise.all(answers);
  }

  /** A list of one name needs the same right as the others do. A pipeline often may only get sources. */
  async #read({ kind, namespace, name }: Source): Promise<Pick<Asked, 'exists' | 'metadata' | 'refused'>> {
    const { client, marks } = this.#cache.sourceOptions;
    const get = () =>
      client.find<KubeObject>(pathOf(SOURCE_APIS[kind], namespace, name), { accept: METADATA });
    const list = async () => {
      const call = { query: { fieldSelector: nameSelector(name) }, accept: METADATA_LIST };
      const { page } = await client.list<{ items?: KubeObject[] }>(
        pathOf(SOURCE_APIS[kind], namespace),
        call,
      );
      return page.items?.find(({ metadata }) => metadata.name === name);
    };
    for (const read of [list, get]) {
      try {
        const object = await read();
        return { exists: object !== undefined, metadata: object && metadataOf(object, marks) };
      } catch (error) {
        if (!hasCode(error, 403)) throw error;
      }
    }
    return { refused: true };
  }
}

/** The field selector for the objects of one name. */
export function nameSelector(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
}
