import type { KubeObject, Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import type { Cache } from '../cache/cache.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { hasCode } from '../kube/errors.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { METADATA, pathOf } from '../kube/resources.ts';
import { SetupError } from '../runtime/errors.ts';
import { type Followed, type Owner, referencesOf } from './owner.ts';

/** Tells whether records have caught up with their sources, from resourceVersions alone. */
export class Progress {
  readonly #cache: Cache;
  /** The versions when they were first asked for. Later ones do not count, or a busy source would never do. */
  readonly #goals = new Map<string, string>();
  readonly #expected = new Set<string>();
  readonly #matters: (source: Source) => boolean;

  constructor(cache: Cache, matters: (source: Source) => boolean = () => true) {
    this.#cache = cache;
    this.#matters = (source) => matters(source) || this.#expected.has(sourceKey(source));
  }

  /** Waits for these versions too, by `sourceKey`, whatever was waited for before. */
  expect(versions: Map<string, string>): void {
    for (const [source, version] of versions) {
      this.#goals.set(source, version);
      this.#expected.add(source);
    }
  }

  /** Asks for the metadata of sources that cannot be listed. A pipeline often has only `get`. */
  async learnVersions(owners: Owner[]): Promise<void> {
    const { client } = this.#cache.sourceOptions;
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
    // A version that was read directly may be ahead of the watch.
    const current = this.#expected.has(sourceKey(reference)) ? undefined : this.#current(reference);
    const goal = this.#goals.get(sourceKey(reference)) ?? current;
    if (goal === undefined) return true;
    this.#goals.set(sourceKey(reference), goal);
    const seen = reference.seenVersion ?? '';
    if (seen === goal || seen === current) return true;
    return seen !== '' && goal !== '' && compareVersions(seen, goal) > 0;
  }

  /** Empty if the source is missing, undefined if that cannot be told. */
  #current(source: Source): string | undefined {
    if (this.#cache.sources.whyUnwatched(source)) return undefined;
    return this.#cache.sources.metadata(source)?.resourceVersion ?? '';
  }
}

function comparable(owner: Owner): Followed[] {
  const stage = owner.record?.status.stage;
  // The controller does not get to the sources, so waiting is no use.
  if (owner.elsewhere || stage === 'unobserved' || stage === 'source-unreadable') return [];
  return referencesOf(owner).filter(
    (reference) => reference.seenVersion !== undefined && !isReported(reference),
  );
}

/** A person has asked for a resync or approved one, and the controller has yet to take that up. */
export function awaitsPickUp({ record }: Owner): boolean {
  if (!record || record.status.stage === 'unobserved') return false;
  const { trigger, approval, status } = record;
  return (
    (trigger ?? status.handledTrigger) !== status.handledTrigger ||
    (approval ?? status.handledApproval) !== status.handledApproval
  );
}

export function isUnderWay({ record }: Owner): boolean {
  return record?.status.phase === 'Pending' || record?.status.phase === 'Resyncing';
}

export function isTroubled({ record, refusal }: Owner): boolean {
  return refusal !== undefined || record?.status.phase === 'Failed' || record?.status.phase === 'Blocked';
}
