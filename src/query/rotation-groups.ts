// Which rows of the history belong together: one change of a credential, with all that followed from it.
import { type OwnerId, ownerKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import { once } from '../runtime/remembered.ts';
import type { HistoryRow } from './history.ts';

/** Owners see one write at slightly different times, and a tool renders a moment before it says so. */
const TOLERANCE = 60_000;
/** Producers of one provider key sync at their own intervals, of an hour by default. */
const SIBLING_TOLERANCE = 3_600_000 + TOLERANCE;

/** How the sources and owners of the rows are linked. */
export interface Links {
  /** The `ownerKey`s of the owners whose deploy can write this source. */
  above(source: string): ReadonlySet<string>;
  /** Whether two sources hold one credential. */
  areSiblings(a: string, b: string): boolean;
  hasProducer(source: string): boolean;
  /** It is in the first of several waves. */
  isCanary(owner: OwnerId): boolean;
}

/** One write to a source, or one request by a person. */
interface Write {
  first: HistoryRow;
  /** By `ownerKey`. */
  rows: Map<string, HistoryRow>;
}

/** It begins with the row that has started it. */
export type Group = [HistoryRow, ...HistoryRow[]];

export const startOf = ({ at }: { at: string }) => Date.parse(at);
export const endOf = (row: HistoryRow) => startOf(row) + (row.seconds ?? 0) * 1000;
export const isRequest = ({ cause }: HistoryRow) => ['Change', 'Trigger', 'Repair'].includes(cause);

/** `rows` are oldest first. */
export function groupRows(rows: HistoryRow[], links: Links): Group[] {
  const groups: Group[] = [];
  /** By `ownerKey`, oldest first. */
  const requests = new Map<string, { row: HistoryRow; group: Group }[]>();
  const join = (row: HistoryRow, group: Group | undefined): Group => {
    if (group) group.push(row);
    else groups.push((group = [row]));
    return group;
  };
  for (const { first, rows: members } of writesOf(rows.filter(isRequest))) {
    const deploys = [...links.above(first.source ?? '')].flatMap(
      (owner) => requests.get(owner)?.at(-1) ?? [],
    );
    const deploy = deploys.find(({ row }) => row.open || startOf(first) <= endOf(row) + TOLERANCE);
    let group = deploy?.group ?? groupOfSibling(groups, first, links);
    for (const [owner, row] of members)
      once(requests, owner, () => []).push({ row, group: (group = join(row, group)) });
  }
  // An approval, a failure or a halt is about the owner's last request before it.
  for (const remark of rows.filter((row) => !isRequest(row))) {
    const earlier = requests
      .get(ownerKey(remark.owner))
      ?.filter(({ row }) => startOf(row) <= startOf(remark));
    join(remark, (earlier?.findLast(({ row }) => row.source === remark.source) ?? earlier?.at(-1))?.group);
  }
  return groups;
}

function writesOf(requests: HistoryRow[]): Write[] {
  const bySource = new Map<string, Write[]>();
  for (const row of requests) {
    const writes = once(bySource, row.source ?? row.cause, () => []);
    const [last, owner] = [writes.at(-1), ownerKey(row.owner)];
    if (last && !last.rows.has(owner) && startOf(row) - startOf(last.first) <= TOLERANCE)
      last.rows.set(owner, row);
    else writes.push({ first: row, rows: new Map([[owner, row]]) });
  }
  for (const writes of bySource.values())
    writes.reduce((earlier, later) => (carryOver(earlier, later), later));
  return [...bySource.values()].flat().sort((a, b) => startOf(a.first) - startOf(b.first));
}

/** An owner that still waits keeps one entry for all further writes, and gets only the content of the last. */
function carryOver(earlier: Write, { first, rows }: Write): void {
  const { at, keys, source } = first;
  for (const [owner, row] of source ? earlier.rows : []) {
    const readsIt = !keys || !row.keys || keys.some((key) => row.keys?.includes(key));
    if (rows.has(owner) || !readsIt || !(row.open || endOf(row) > startOf(first))) continue;
    const waited = (startOf(first) - startOf(row)) / 1000;
    const seconds = row.seconds === undefined ? undefined : Math.round((row.seconds - waited) * 10) / 10;
    rows.set(owner, { ...row, at, noticed: first.noticed, seconds });
    earlier.rows.set(owner, {
      ...row,
      outcome: REASONS.superseded,
      open: false,
      seconds: waited,
      revision: undefined,
    });
  }
}

/** The latest rotation that a sibling of this source has started, unless the source has had its part in that. */
function groupOfSibling(groups: Group[], { source, at }: HistoryRow, links: Links): Group | undefined {
  const isRecent = (first: HistoryRow) => Date.parse(at) - startOf(first) <= SIBLING_TOLERANCE;
  const latest = groups.findLast(
    ([first]) =>
      !isRecent(first) || first.source === source || links.areSiblings(first.source ?? '', source ?? ''),
  );
  return source && latest && isRecent(latest[0]) && !latest.some((row) => row.source === source)
    ? latest
    : undefined;
}
