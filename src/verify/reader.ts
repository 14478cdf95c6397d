import { LRUCache } from 'lru-cache';
import type { EvidenceCluster, KubeObject, Source } from '../adapter.ts';
import type { Payload } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { decodeRelease, type Release, releaseSecretName } from '../helm/release.ts';
import { Unsure } from '../helm/values.ts';
import { findNotOlderThan } from '../kube/cached-read.ts';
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

/** What a watch of the cluster's Secrets has seen. Each answer is undefined where it has not listed them. */
export interface WatchedSecrets {
  highestRevision(release: ReleaseName): number | undefined;
  resourceVersion(namespace: string, name: string): string | undefined;
}

export interface ReaderOptions {
  client: KubeClient;
  /** Empty for the cluster that the controller or the command is in. */
  cluster: string;
  /** Nothing outside these is read. Default: all. */
  namespaces?: string[];
  watched?: WatchedSecrets;
  /** This check began with consistent lists, so owners and values that are no older than those are recent enough. */
  justListed?: boolean;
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
    { accept, notOlderThan }: { accept?: string; notOlderThan?: string } = {},
  ): Promise<T | undefined> {
    const { client, signal } = this.options;
    return this.ask('get', api, namespace, (): Promise<T | undefined> =>
      findNotOlderThan<T>(client, pathOf(api, namespace, name), notOlderThan, { signal, accept }),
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
  source(source: Source, { fresh = false, mayBeCached = false } = {}): Promise<SourceObject | undefined> {
    const key = sourceKey(source);
    const answer = (fresh ? undefined : this.#sources.get(key)) ?? this.#read(source, mayBeCached);
    this.#sources.set(key, answer);
    return answer;
  }

  /** A source that is compared with a release. */
  values(source: Source, fresh: boolean): Promise<SourceObject | undefined> {
    return this.source(source, { fresh, mayBeCached: !fresh && this.options.justListed });
  }

  /** The highest revision, from one that is known to have existed. A list would cost a scan of the namespace. */
  async highestRevision(release: ReleaseName, known: number, fresh: boolean): Promise<number> {
    const watched = this.options.watched?.highestRevision(release);
    let highest = Math.max(known, watched ?? 0);
    if (watched !== undefined && !fresh) return highest;
    const find = (revision: number) =>
      this.get(SECRETS, release.namespace, releaseSecretName(release.name, revision), { accept: METADATA });
    while (await find(highest + 1)) highest++;
    return highest;
  }

  /** Undefined if Helm no longer keeps it. */
  async release(
    { namespace, name }: ReleaseName,
    revision: number,
    fresh = false,
  ): Promise<Release | undefined> {
    const secretName = releaseSecretName(name, revision);
    const secret = await this.#read({ kind: 'Secret', namespace, name: secretName }, !fresh);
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

  #read({ kind, namespace, name }: Source, mayBeCached: boolean): Promise<SourceObject | undefined> {
    const watched = mayBeCached && kind === 'Secret' ? this.options.watched : undefined;
    return this.get(SOURCE_APIS[kind], namespace, name, {
      notOlderThan: watched?.resourceVersion(namespace, name),
    });
  }
}
