import type { Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { awaitsChain } from '../rollout/entries.ts';
import { SetupError } from '../runtime/errors.ts';
import type { KnownSources } from './known-sources.ts';
import { type Followed, type Owner, referencesOf } from './owner.ts';

/** Tells whether records have caught up with their sources, from resourceVersions alone. */
export class Progress {
  readonly #sources: KnownSources;
  /** The versions when they were first asked for. Later ones do not count, or a busy source would never do. */
  readonly #goals = new Map<string, string>();
  readonly #expected = new Set<string>();
  readonly #matters: (source: Source) => boolean;

  constructor(sources: KnownSources, matters: (source: Source) => boolean = () => true) {
    this.#sources = sources;
    this.#matters = (source) => matters(source) || this.#expected.has(sourceKey(source));
  }

  /** Waits for these versions too, by `sourceKey`, whatever was waited for before. */
  expect(versions: Map<string, string>): void {
    for (const [source, version] of versions) {
      this.#goals.set(source, version);
      this.#expected.add(source);
    }
  }

  /** Asks for the versions of the owners' sources, and again for those that a record has not caught up with. */
  async learnVersions(owners: Owner[], mayLackSome = false): Promise<void> {
    const references = owners.flatMap(comparable).filter(this.#matters);
    await this.#sources.learn(references);
    await this.#sources.refresh(references.filter((reference) => !this.#hasSeen(reference)));
    const hidden = references.find((source) => this.#sources.exists(source) === undefined);
    if (!hidden || mayLackSome) return;
    throw new SetupError(
      `cannot tell whether the controller has seen the last write to ${sourceKey(hidden)}: grant get on it, or name the source to wait for, as in "status --wait secret/NAME"`,
    );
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
    const current = this.#expected.has(sourceKey(reference)) ? undefined : this.#sources.versionOf(reference);
    const goal = this.#goals.get(sourceKey(reference)) ?? current;
    if (goal === undefined) return true;
    this.#goals.set(sourceKey(reference), goal);
    const seen = reference.seenVersion ?? '';
    if (seen === goal || seen === current) return true;
    return seen !== '' && goal !== '' && compareVersions(seen, goal) > 0;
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

/** It is deployed under a policy, and what it renders is not yet deployed and healthy. */
export function isSettling({ record }: Owner): boolean {
  return record !== undefined && awaitsChain(record.status);
}

export function isTroubled({ record, refusal }: Owner): boolean {
  return refusal !== undefined || record?.status.phase === 'Failed' || record?.status.phase === 'Blocked';
}
