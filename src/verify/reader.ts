import { LRUCache } from 'lru-cache';
import type { EvidenceCluster, KubeObject, Source } from '../adapter.ts';
import type { Payload } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { decodeRelease, type Release, releaseSecretName } from '../helm/release.ts';
import { Unsure } from '../helm/values.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode, TooLargeError } from '../kube/errors.ts';
import { type ApiResource, METADATA, pathOf, SECRETS } from '../kube/resources.ts';
import { CannotTell, FINDINGS } from './finding.ts';

/** A source has at most 1 MiB. */
const SOURCES_KEPT = 32;

export type SourceObject = KubeObject & Payload & { immutable?: boolean };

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
  /** The revisions that a watch has seen, if there is one. */
  revisionsOf?: (release: ReleaseName) => number[] | undefined;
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
  readonly #sources = new LRUCache<string, Promise<SourceObject | undefined>>({ max: SOURCES_KEPT });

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
    return this.ask('get', api, namespace, (): Promise<T | undefined> =>
      client.find<T>(pathOf(api, namespace, name), { accept, signal }),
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

  /** Many owners read the same source in a row, and share one answer unless they ask for a `fresh` one. */
  source(source: Source, fresh = false): Promise<SourceObject | undefined> {
    const key = sourceKey(source);
    const answer =
      (fresh ? undefined : this.#sources.get(key)) ??
      this.get<SourceObject>(SOURCE_APIS[source.kind], source.namespace, source.name);
    this.#sources.set(key, answer);
    return answer;
  }

  /** The highest revision, from one that is known to have existed. A list would cost a scan of the namespace. */
  async highestRevision(release: ReleaseName, known: number, fresh: boolean): Promise<number> {
    const watched = this.options.revisionsOf?.(release);
    let highest = Math.max(known, ...(watched ?? []));
    if (watched && !fresh) return highest;
    while (await this.get(SECRETS, release.namespace, releaseSecretName(release.name, highest + 1), METADATA))
      highest++;
    return highest;
  }

  /** Undefined if Helm no longer keeps it. */
  async release({ namespace, name }: ReleaseName, revision: number): Promise<Release | undefined> {
    const secret = await this.get<SourceObject>(SECRETS, namespace, releaseSecretName(name, revision));
    try {
      return secret && decodeRelease(secret.data?.release ?? '');
    } catch (error) {
      if (!(error instanceof Unsure)) throw error;
      throw new CannotTell(
        FINDINGS.releaseUnreadable,
        `Revision ${revision} of Helm release ${namespace}/${name} ${error.message}.`,
      );
    }
  }
}
