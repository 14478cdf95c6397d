// What the credential's Secrets held when the rotation began. It is kept in memory, and nowhere else.

import type { Round } from '../../audit/audit.ts';
import type { SourceEntry } from '../../collect/estate.ts';
import { lastWrittenAt } from '../../kube/managed-fields.ts';
import { Needle, needlesIn } from '../../search/forms.ts';
import { distinct, isSearchable, partsOf, retiredParts } from '../../search/parts.ts';
import { SECOND } from '../../verify/last-write.ts';
import { dataIn, type SourceObject } from '../../verify/reader.ts';
import { shortHash } from '../../verify/source-version.ts';

const MOST_VERSIONS = 8;

type Data = Map<string, Buffer>;

interface KeyChange {
  key: string;
  before: Buffer;
  after: Buffer;
  /** The parts that only `before` has, and those that only `after` has. */
  retired: Buffer[];
  gained: Buffer[];
}

/** What has changed since the rotation began. */
export interface Change {
  /** The IDs of the sources that have. One may have changed in a key that has nothing to do with the credential. */
  sources: Set<string>;
  /** Of the named sources. */
  keys: string[];
  /** The values that are gone. */
  old: Needle[];
  /** The keys whose old value is too short to search for. */
  unsearchable: string[];
  /** An earlier rotation has failed, and the value from before that one is not known. */
  lacksEarlier?: boolean;
}

function holders({ estate: { graph, sources } }: Round): SourceEntry[] {
  const direct = [...sources.values()]
    .filter(({ holdsCredential }) => holdsCredential)
    .map(({ node }) => node.id);
  const withCopies = graph.below(direct, ({ type, knownBy }) => type === 'copies' && knownBy !== 'value');
  return [...withCopies].flatMap((id) => sources.get(id) ?? []);
}

function hasAny(texts: Buffer[], values: Buffer[]): boolean {
  const needles = values.filter(isSearchable).map((value) => new Needle(value));
  return texts.some((bytes) => needlesIn(bytes, needles).size > 0);
}

export class Contents {
  readonly #before = new Map<string, Data>();
  /** What the named sources held before an earlier rotation that has failed. */
  readonly #earlier = new Map<string, Data>();
  readonly #keys: string[] | undefined;
  #followsFailure = false;

  constructor(keys: string[] | undefined) {
    this.#keys = keys;
  }

  /**
   * With `since`, it takes what they held before that time, if the API server still has it. After a failed rotation
   * they hold a bad value, and the credential that is to be revoked is the one before.
   */
  async remember(round: Round, { since = Infinity, followsFailure = false }): Promise<void> {
    this.#followsFailure = followsFailure;
    const entries = holders(round).map(async (entry) => {
      const isEarlyEnough = ({ metadata }: SourceObject) => (lastWrittenAt(metadata) ?? 0) + SECOND <= since;
      const object = await lastVersionThat(
        isEarlyEnough,
        entry,
        await entry.cluster.reader.source(entry.source),
      );
      const before = dataIn(entry.source, object);
      this.#before.set(entry.node.id, before);
      if (!followsFailure || !round.roots.includes(entry)) return;
      const differs = (other: SourceObject) =>
        this.#changes(dataIn(entry.source, other), before, true).length > 0;
      const earlier = await lastVersionThat(differs, entry, object);
      if (earlier && differs(earlier)) this.#earlier.set(entry.node.id, dataIn(entry.source, earlier));
    });
    await Promise.all(entries);
  }

  /** Whether a named source has one of these values. */
  async isHeld({ roots }: Round, values: Buffer[]): Promise<boolean> {
    const held = roots.map(async (root) =>
      hasAny([...dataIn(root.source, await root.cluster.reader.source(root.source)).values()], values),
    );
    return (await Promise.all(held)).some(Boolean);
  }

  async compare(round: Round): Promise<Change> {
    const read = holders(round).map(async (entry) => {
      const [{ id }, isNamed] = [entry.node, round.roots.includes(entry)];
      const object = await entry.cluster.reader.source(entry.source);
      const after = dataIn(entry.source, object);
      // One that is gone is about to be created anew, or is a blocker.
      const changesFrom = (before: Data | undefined) =>
        object && before ? this.#changes(before, after, isNamed) : [];
      return {
        id,
        isNamed,
        after,
        changes: changesFrom(this.#before.get(id)),
        earlier: changesFrom(this.#earlier.get(id)),
      };
    });
    const all = await Promise.all(read);
    const named = all.filter(({ isNamed }) => isNamed);
    const present = named.flatMap(({ after }) =>
      [...after].flatMap(([key, bytes]) => (this.#isMeant(key) ? bytes : [])),
    );
    const parts = present.flatMap(partsOf);
    // Another source may have been behind the named one, or have changed for a cause of its own. It has caught up if
    // it has gained the named one's value.
    const hasCaughtUp = ({ gained, before, after }: KeyChange) =>
      hasAny(present, gained) || parts.some((part) => hasAny([after], [part]) && !hasAny([before], [part]));
    const own = named.flatMap(({ changes }) => changes);
    const others = distinctChanges(all.flatMap(({ isNamed, changes }) => (isNamed ? [] : changes))).filter(
      hasCaughtUp,
    );
    const changes = [...own, ...others, ...(own.length > 0 ? named.flatMap(({ earlier }) => earlier) : [])];
    const [retired, gained] = [
      distinct(changes.flatMap((each) => each.retired)),
      distinct(changes.flatMap((each) => each.gained)),
    ];
    const isOlder = ({ before }: KeyChange) =>
      !hasAny(
        [before],
        own.flatMap((each) => each.retired),
      );
    return {
      sources: new Set(all.filter((each) => each.changes.length > 0).map(({ id }) => id)),
      keys: [...new Set(own.map(({ key }) => key))],
      old: withoutRedundant(retired.filter(isSearchable)).map((value) => new Needle(value, gained)),
      unsearchable: [
        ...new Set(
          (own.length > 0 ? own : others)
            .filter((each) => !each.retired.some(isSearchable))
            .map(({ key }) => key),
        ),
      ],
      lacksEarlier: this.#followsFailure && this.#earlier.size === 0 && !others.some(isOlder),
    };
  }

  #isMeant(key: string): boolean {
    return this.#keys?.includes(key) ?? true;
  }

  #changes(before: Data, after: Data, isNamed: boolean): KeyChange[] {
    const keys = [...before.keys()].filter((key) => !isNamed || this.#isMeant(key));
    return keys.flatMap((key) => changeOf(key, before.get(key), after.get(key)));
  }
}

/** Goes back from `latest` until a version fits, or no earlier one can be had. */
async function lastVersionThat(
  fits: (object: SourceObject) => boolean,
  { cluster, source }: SourceEntry,
  latest: SourceObject | undefined,
) {
  let object = latest;
  for (let step = 0; object && !fits(object) && step < MOST_VERSIONS; step++) {
    const previous = await cluster.connection.past.previousObject(source, object.metadata.resourceVersion);
    if (!previous) break;
    object = previous;
  }
  return object;
}

/** Hundreds of Secrets on one key change in the same way. */
function distinctChanges(changes: KeyChange[]): KeyChange[] {
  return [...new Map(changes.map((each) => [shortHash(each.before) + shortHash(each.after), each])).values()];
}

/** A search for a value also finds each text that a template has put it into. */
function withoutRedundant(values: Buffer[]): Buffer[] {
  const kept: Buffer[] = [];
  for (const value of values.toSorted((a, b) => a.length - b.length))
    if (!hasAny([value], kept)) kept.push(value);
  return kept;
}

function changeOf(
  key: string,
  before: Buffer = Buffer.alloc(0),
  after: Buffer = Buffer.alloc(0),
): KeyChange[] {
  const retired = before.equals(after) ? [] : retiredParts(before, after);
  return retired.length > 0 ? [{ key, before, after, retired, gained: retiredParts(after, before) }] : [];
}
