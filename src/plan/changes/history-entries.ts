import { closeEntry, formatEntry, type HistoryEntry, openEntry, parseEntry } from '../../api/history.ts';
import { sourceKey } from '../../api/keys.ts';
import { REASONS } from '../../api/reasons.ts';
import { type ResyncStatus, type StoredReference, timestamp } from '../../api/resync.ts';
import { type Edit, isRecent } from '../timeline.ts';

const MOST_ENTRIES = 10;
/** Besides those, so that routine successes do not push a failure out. */
const MOST_OF_FAILURES = 10;
const ROUTINE: string[] = [
  'Deployed',
  'Unchanged',
  'Applied',
  REASONS.dryRun,
  REASONS.superseded,
  REASONS.undone,
];
const MOST_KEYS = 10;

type HistoryLines = ResyncStatus['history'];

export interface Moved extends Edit {
  reference: StoredReference;
  replacesImmutable?: boolean;
}

/** Adds what has just happened. Further writes to a source join the entry that waits, as they join the request. */
export function withChanges(
  status: ResyncStatus,
  moved: Moved[],
  asked: 'Trigger' | 'Repair' | undefined,
  now: number,
): HistoryLines {
  let history = status.history ?? [];
  if (!status.request || status.request.startedAt) {
    const troubled = status.phase === 'Failed' || status.phase === 'Blocked';
    history = withOutcome(history, troubled ? status.reason : REASONS.superseded, now) ?? [];
  }
  const entries = moved.map(({ reference, keys, manager, writtenAt }): HistoryEntry => ({
    at: timestamp(writtenAt === undefined || isRecent({ at: writtenAt }, now) ? now : writtenAt),
    noticed: writtenAt === undefined || undefined,
    cause: 'Change',
    source: sourceKey(reference),
    keys: keys ?? (reference.key === undefined ? undefined : [reference.key]),
    manager,
  }));
  for (const entry of [...entries, ...(asked ? [{ at: timestamp(now), cause: asked }] : [])])
    history = add(history, entry);
  return history;
}

export function withApproval(
  history: HistoryLines,
  now: number,
  { by, source }: Pick<HistoryEntry, 'by' | 'source'> = {},
): HistoryLines {
  return add(history ?? [], { at: timestamp(now), cause: 'Approval', by, source });
}

/** Adds a failure or a halt, once since the last change. */
export function withTrouble(
  history: HistoryLines = [],
  trouble: Pick<HistoryEntry, 'source' | 'by'> & { cause: 'Failure' | 'Halt'; outcome: string },
  now: number,
): HistoryLines {
  const { cause, outcome, by } = trouble;
  for (const entry of history.map(parseEntry)) {
    if (entry?.cause === cause && entry.outcome === outcome && entry.by === by) return history;
    if (entry && !isTrouble(entry) && entry.cause !== 'Approval') break;
  }
  const line = closeEntry(formatEntry({ ...trouble, at: timestamp(now) }), { outcome, seconds: 0 });
  return trimmed([line, ...history]);
}

function isTrouble({ cause }: HistoryEntry): boolean {
  return cause === 'Failure' || cause === 'Halt';
}

/** Keeps the newest entries, and beyond them each failure with the change that led to it. */
function trimmed(history: string[]): string[] {
  if (history.length <= MOST_ENTRIES) return history;
  const entries = history.map(parseEntry);
  const belongsToFailure = (index: number) => {
    const [entry, newer] = [entries[index], entries[index - 1]];
    if (!entry?.outcome) return false;
    return isTrouble(entry) || !ROUTINE.includes(entry.outcome) || (newer !== undefined && isTrouble(newer));
  };
  return history
    .filter((_, index) => index < MOST_ENTRIES || belongsToFailure(index))
    .slice(0, MOST_ENTRIES + MOST_OF_FAILURES);
}

function add(history: string[], entry: HistoryEntry): string[] {
  const open = history.map(openEntry);
  // Two approvals may be for different contents, so each keeps its own line.
  const isTwin = (each: HistoryEntry | undefined) =>
    each?.cause === entry.cause && each.source === entry.source;
  const place = entry.cause === 'Approval' ? -1 : open.findIndex(isTwin);
  const twin = open[place];
  const keys = [...new Set([...(twin?.keys ?? []), ...(entry.keys ?? [])])].sort();
  const joined = formatEntry({
    at: twin?.at ?? entry.at,
    noticed: (twin ?? entry).noticed,
    by: entry.by,
    cause: entry.cause,
    source: entry.source,
    keys: keys.length > 0 ? keys.slice(0, MOST_KEYS) : undefined,
    moreKeys: Math.max(keys.length - MOST_KEYS, twin?.moreKeys ?? 0) || undefined,
    manager: entry.manager ?? twin?.manager,
  });
  return twin ? history.with(place, joined) : trimmed([joined, ...history]);
}

/** Closes the entries of the request that ends. */
export function withOutcome(
  history: HistoryLines,
  outcome: string,
  now: number,
  revision?: string,
): HistoryLines {
  const secondsSince = (time: string) => Math.max(0, Math.round((now - Date.parse(time)) / 100) / 10);
  return history?.map((line) => {
    const entry = openEntry(line);
    return entry ? closeEntry(line, { outcome, seconds: secondsSince(entry.at), revision }) : line;
  });
}
