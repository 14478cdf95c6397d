import { LRUCache } from 'lru-cache';
import type { EvidenceCluster, KubeObject, Source } from '../adapter.ts';
import { bytesOf, keysOf, type Payload } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { decodeRelease, type Release, releaseSecretName } from '../helm/release.ts';
import { Unsure } from '../helm/values.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode, TooLargeError } from '../kube/errors.ts';
import { type ApiResource, METADATA, pathOf, SECRETS } from '../kube/resources.ts';
import { CannotTell, FINDINGS } from './finding.ts';
import { type Write, writeOf } from './last-write.ts';

const BYTES_KEPT = 48 * 2 ** 20;

export type SourceObject = KubeObject & Payload & { immutable?: boolean };

/** With the last write to its Secret, which Helm makes when the deploy has ended. */
export type StoredRelease = Release & { stored: Write };

export interface ReleaseName {
  namespace: string;
  name: string;
}

export interface ReaderOptions {
  client: KubeClient;
  /** Empty for the cluster that the controller or the command is in. */
  cluster: string;
  /** Nothing outside these is read. Default: all. */
  namespaces?: string[];
  /** Told of each permission that was lacking, as in "get on secrets". */
  onForbidden?: (permission: string) => void;
  signal?: AbortSignal;
}

/** The readers of one check. `of` throws `CannotTell` for a cluster that cannot be reached. */
export interface Readers {
  /** Of the cluster that holds the owner. */
  home: Reader;
  of(cluster: EvidenceCluster | undefined): Promise<Reader>;
}

/** Reads the evidence in one cluster. It holds values, so it lives no longer than the checks that share it. */
export class Reader {
  readonly options: ReaderOptions;
  readonly #asked = new Map<string, Promise<SourceObject | undefined>>();
  readonly #sources = new LRUCache<string, { object?: SourceObject }>({
    maxSize: BYTES_KEPT,
    sizeCalculation: ({ object }) => sizeOf(object),
  });

  constructor(options: ReaderOptions) {
    this.options = options;
  }

  /** Undefined if it does not exist. */
  get<T extends KubeObject>(
    api: ApiResource,
    namespace: string,
    name: string,
    accept?: string,
  ): Promise<T | undefined> {
    const { client, signal } = this.options;
    return this.ask('get', api, namespace, () =>
      client.find<T>(pathOf(api, namespace, name), { signal, accept }),
    );
  }

  /** Turns what a person must put right into `CannotTell`. */
  async ask<T>(verb: string, api: ApiResource, namespace: string, request: () => Promise<T>): Promise<T> {
    const { cluster, namespaces, onForbidden } = this.options;
    const where = `${namespace ? ` in namespace ${namespace}` : ''}${cluster && ` of cluster ${cluster}`}`;
    if (namespaces && namespace && !namespaces.includes(namespace))
      throw new CannotTell(FINDINGS.notRead, `Nothing${where} is read.`, 'Add it to --namespaces.');
    try {
      return await request();
    } catch (error) {
      if (error instanceof TooLargeError)
        throw new CannotTell(FINDINGS.notRead, `One of the ${api.plural}${where} is too large to read.`);
      if (!hasCode(error, 403)) throw error;
      onForbidden?.(`${verb} on ${api.plural}${where}`);
      throw new CannotTell(
        FINDINGS.forbidden,
        `The ${api.plural}${where} cannot be read.`,
        `Grant ${verb} on them.`,
      );
    }
  }

  /** Many owners read the same source, and share one answer unless they ask for a `fresh` one. */
  async source(source: Source, { fresh = false } = {}): Promise<SourceObject | undefined> {
    const key = sourceKey(source);
    const kept = fresh ? undefined : this.#sources.get(key);
    if (kept) return kept.object;
    const answer =
      (fresh ? undefined : this.#asked.get(key)) ??
      this.get<SourceObject>(SOURCE_APIS[source.kind], source.namespace, source.name);
    // A refusal stays here, so that it is not asked for again.
    this.#asked.set(key, answer);
    const object = await answer;
    this.#sources.set(key, { object });
    this.#asked.delete(key);
    return object;
  }

  /** The highest revision, from one that is known to have existed. A list would cost a scan of the namespace. */
  async highestRevision({ namespace, name }: ReleaseName, known: number): Promise<number> {
    let highest = known;
    while (await this.get(SECRETS, namespace, releaseSecretName(name, highest + 1), METADATA)) highest++;
    return highest;
  }

  /** Undefined if Helm no longer keeps it. */
  async release({ namespace, name }: ReleaseName, revision: number): Promise<StoredRelease | undefined> {
    const secret = await this.get<SourceObject>(SECRETS, namespace, releaseSecretName(name, revision));
    try {
      return secret && { ...decodeRelease(secret.data?.release ?? ''), stored: writeOf(secret) };
    } catch (error) {
      if (!(error instanceof Unsure)) throw error;
      throw new CannotTell(
        FINDINGS.releaseUnreadable,
        `Revision ${revision} of Helm release ${namespace}/${name} ${error.message}.`,
      );
    }
  }
}

/** The bytes of each key. None for a source that does not exist. */
export function dataIn(source: Pick<Source, 'kind'>, object: SourceObject | undefined): Map<string, Buffer> {
  return new Map(
    object ? keysOf(object).map((key) => [key, bytesOf(source, object, key) ?? Buffer.alloc(0)]) : [],
  );
}

function sizeOf(object: SourceObject | undefined): number {
  const texts = Object.values({ ...object?.data, ...object?.binaryData, ...object?.metadata.annotations });
  return texts.reduce((sum, text) => sum + text.length, 1024);
}
