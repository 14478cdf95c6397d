import { closeEntry, formatEntry, type HistoryEntry, openEntry } from '../../api/history.ts';
import { sourceKey } from '../../api/keys.ts';
import { REASONS } from '../../api/reasons.ts';
import { type ResyncStatus, type StoredReference, timestamp } from '../../api/resync.ts';
import type { Edit } from '../timeline.ts';

const MOST_ENTRIES = 10;
const MOST_KEYS = 10;

type HistoryLines = ResyncStatus['history'];

export interface Moved extends Edit {
  reference: StoredReference;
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
  const entries = moved.map(({ reference, keys, manager }): HistoryEntry => ({
    at: timestamp(now),
    cause: 'Change',
    source: sourceKey(reference),
    keys: keys ?? (reference.key === undefined ? undefined : [reference.key]),
    manager,
  }));
  for (const entry of [...entries, ...(asked ? [{ at: timestamp(now), cause: asked }] : [])])
    history = add(history, entry);
  return history;
}

export function withApproval(history: HistoryLines, now: number): HistoryLines {
  return add(history ?? [], { at: timestamp(now), cause: 'Approval' });
}

function add(history: string[], entry: HistoryEntry): string[] {
  const open = history.map(openEntry);
  const place = open.findIndex((each) => each?.cause === entry.cause && each.source === entry.source);
  const twin = open[place];
  const keys = [...new Set([...(twin?.keys ?? []), ...(entry.keys ?? [])])].sort();
  const joined = formatEntry({
    at: twin?.at ?? entry.at,
    cause: entry.cause,
    source: entry.source,
    keys: keys.length > 0 ? keys.slice(0, MOST_KEYS) : undefined,
    moreKeys: Math.max(keys.length - MOST_KEYS, twin?.moreKeys ?? 0) || undefined,
    manager: entry.manager ?? twin?.manager,
  });
  return twin ? history.with(place, joined) : [joined, ...history].slice(0, MOST_ENTRIES);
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
