// What the credential's Secrets held when the rotation began. It is kept in memory, and nowhere else.
import { bytesOf, keysOf } from '../../api/digest.ts';
import type { Round } from '../../audit/audit.ts';
import type { SourceEntry } from '../../collect/estate.ts';
import { lastWrittenAt } from '../../kube/managed-fields.ts';
import { Needle, needlesIn } from '../../search/forms.ts';
import { distinct, isSearchable, partsOf, retiredParts } from '../../search/parts.ts';
import { SECOND } from '../../verify/last-write.ts';
import type { SourceObject } from '../../verify/reader.ts';

const MOST_VERSIONS = 8;

type Data = Map<string, Buffer>;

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
}

function dataOf({ source }: SourceEntry, object: SourceObject | undefined): Data {
  return new Map(
    object ? keysOf(object).map((key) => [key, bytesOf(source, object, key) ?? Buffer.alloc(0)]) : [],
  );
}

function holders({ estate: { graph, sources } }: Round): SourceEntry[] {
  const direct = [...sources.values()]
    .filter(({ holdsCredential }) => holdsCredential)
    .map(({ node }) => node.id);
  const withCopies = graph.below(direct, ({ type, knownBy }) => type === 'copies' && knownBy !== 'value');
  return [...withCopies].flatMap((id) => sources.get(id) ?? []);
}

function hasAny(data: Data, values: Buffer[]): boolean {
  const needles = values.filter(isSearchable).map((value) => new Needle(value));
  return [...data.values()].some((bytes) => needlesIn(bytes, needles).size > 0);
}

export class Contents {
  readonly #before = new Map<string, Data>();
  readonly #keys: string[] | undefined;

  constructor(keys: string[] | undefined) {
    this.#keys = keys;
  }

  /** With `since`, it takes what they held before that time, if the API server still has it. */
  async remember(round: Round, since?: number): Promise<void> {
    const entries = holders(round).map(async (entry) => {
      let object = await entry.cluster.reader.source(entry.source);
      const isLater = ({ metadata }: SourceObject) =>
        (lastWrittenAt(metadata) ?? 0) + SECOND > (since ?? Infinity);
      for (let step = 0; object && isLater(object) && step < MOST_VERSIONS; step++) {
        const previous = await entry.cluster.connection.past.previousObject(
          entry.source,
          object.metadata.resourceVersion,
        );
        if (!previous) break;
        object = previous;
      }
      this.#before.set(entry.node.id, dataOf(entry, object));
    });
    await Promise.all(entries);
  }

  /** Whether a named source has one of these values. */
  async isHeld({ roots }: Round, values: Buffer[]): Promise<boolean> {
    const held = roots.map(async (root) =>
      hasAny(dataOf(root, await root.cluster.reader.source(root.source)), values),
    );
    return (await Promise.all(held)).some(Boolean);
  }

  async compare(round: Round): Promise<Change> {
    const read = holders(round).map(async (entry) => {
      const object = await entry.cluster.reader.source(entry.source);
      const [isNamed, before, after] = [
        round.roots.includes(entry),
        this.#before.get(entry.node.id),
        dataOf(entry, object),
      ];
      const keys = [...(before?.keys() ?? [])].filter(
        (key) => !isNamed || (this.#keys?.includes(key) ?? true),
      );
      // One that is gone is about to be created anew, or is a blocker.
      const changes = (object ? keys : []).flatMap((key) => changeOf(key, before?.get(key), after.get(key)));
      return { id: entry.node.id, isNamed, before: before ?? new Map<string, Buffer>(), after, changes };
    });
    const all = await Promise.all(read);
    const changed = all.filter(({ changes }) => changes.length > 0);
    const named = changed.filter(({ isNamed }) => isNamed);
    const present = all
      .filter(({ isNamed }) => isNamed)
      .flatMap(({ after }) => [...after].filter(([key]) => this.#keys?.includes(key) ?? true));
    const parts = present.flatMap(([, bytes]) => partsOf(bytes));
    // The named source had synced before the command began. Another has caught up with it if it has gained its value.
    const hasCaughtUp = ({ gained, before, after }: (typeof changed)[number]['changes'][number]) =>
      hasAny(new Map(present), gained) ||
      parts.some(
        (part) => hasAny(new Map([['', after]]), [part]) && !hasAny(new Map([['', before]]), [part]),
      );
    const changes =
      named.length > 0
        ? named.flatMap((each) => each.changes)
        : changed.flatMap((each) => each.changes.filter(hasCaughtUp));
    const gained = changes.flatMap((change) => change.gained);
    return {
      sources: new Set(changed.map(({ id }) => id)),
      keys: [...new Set(named.flatMap((each) => each.changes.map(({ key }) => key)))],
      old: distinct(changes.flatMap(({ retired }) => retired))
        .filter(isSearchable)
        .map((value) => new Needle(value, gained)),
      unsearchable: [
        ...new Set(changes.filter(({ retired }) => !retired.some(isSearchable)).map(({ key }) => key)),
      ],
    };
  }
}

function changeOf(key: string, before: Buffer = Buffer.alloc(0), after: Buffer = Buffer.alloc(0)) {
  const retired = before.equals(after) ? [] : retiredParts(before, after);
  return retired.length > 0 ? [{ key, before, after, retired, gained: retiredParts(after, before) }] : [];
}
