import type { KubeObject, Source } from '../adapter.ts';
import type { Caches } from '../engine/caches.ts';
import { compareVersions, METADATA, pathOf } from '../kube/api.ts';
import { hasCode, SetupError } from '../kube/errors.ts';
import { SOURCE_APIS, sourceKey } from '../sources/watch.ts';
import { type Followed, type Owner, referencesOf } from './owner.ts';

/** The controller stops before it reads the sources or the trigger annotation, so waiting is no use. */
const STUCK = ['AdapterError', 'TooLarge', 'TooManyReferences', 'KubeconfigRefused'];

/** Tells whether records have caught up with their sources, from resourceVersions alone. */
export class Progress {
  readonly #caches: Caches;
  /** The versions when they were first asked for. Later ones do not count, or a busy source would never do. */
  readonly #goals = new Map<string, string>();
  readonly #matters: (source: Source) => boolean;

  constructor(caches: Caches, matters: (source: Source) => boolean = () => true) {
    this.#caches = caches;
    this.#matters = matters;
  }

  /** Asks for the metadata of sources that cannot be listed. A pipeline often has only `get`. */
  async learnVersions(owners: Owner[]): Promise<void> {
    const { client } = this.#caches.sourceOptions;
    for (const source of owners.flatMap(comparable).filter(this.#matters)) {
      if (this.#goals.has(sourceKey(source)) || this.#current(source) !== undefined) continue;
      try {
        const path = pathOf(SOURCE_APIS[source.kind], source.namespace, source.name);
        const found = await client.find<KubeObject>(path, { accept: METADATA });
        this.#goals.set(sourceKey(source), found?.metadata.resourceVersion ?? '');
      } catch (error) {
        if (!hasCode(error, 403)) throw error;
        throw new SetupError(
          `cannot tell whether the controller has seen the last write to ${sourceKey(source)}: grant get on it, or name the source to wait for, as in "status --wait secret/NAME"`,
        );
      }
    }
  }

  /** The sources that were written after the record was. */
  unseen(owner: Owner): string[] {
    const behind = comparable(owner).filter(
      (reference) => this.#matters(reference) && !this.#hasSeen(reference),
    );
    return [...new Set(behind.map(sourceKey))];
  }

  #hasSeen(reference: Followed): boolean {
    const current = this.#current(reference);
    const goal = this.#goals.get(sourceKey(reference)) ?? current;
    if (goal === undefined) return true;
    this.#goals.set(sourceKey(reference), goal);
    const seen = reference.seenVersion ?? '';
    if (seen === goal || seen === current) return true;
    return seen !== '' && goal !== '' && compareVersions(seen, goal) > 0;
  }

  /** Empty if the source is missing, undefined if that cannot be told. */
  #current(source: Source): string | undefined {
    const store = this.#caches.sources.stores[source.kind];
    if (!store.covers(source.namespace) || !store.isSynced(source.namespace)) return undefined;
    return this.#caches.sources.metadata(source)?.resourceVersion ?? '';
  }
}

function comparable(owner: Owner): Followed[] {
  const reason = owner.record?.status.reason ?? '';
  if (owner.elsewhere || STUCK.includes(reason) || reason === 'SourceUnreadable') return [];
  return referencesOf(owner).filter(({ seenVersion }) => seenVersion !== undefined);
}

/** A person has asked for a resync, and the controller has yet to take that up. */
export function awaitsTrigger({ record }: Owner): boolean {
  if (record?.trigger === undefined || STUCK.includes(record.status.reason)) return false;
  return record.trigger !== record.status.handledTrigger;
}

export function isUnderWay({ record }: Owner): boolean {
  return record?.status.phase === 'Pending' || record?.status.phase === 'Resyncing';
}

export function isTroubled({ record }: Owner): boolean {
  return record?.status.phase === 'Failed' || record?.status.phase === 'Blocked';
}
