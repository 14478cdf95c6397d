// A record stores each entry of its history as one short line: every byte costs the API server time at every write.
import { unescape } from 'node:querystring';

const ASKED = ['Trigger', 'Repair', 'Approval'] as const;
const ABSENT = '-';
/** The time, the source or other cause, the keys and the field manager. The outcome adds three more. */
const OPEN_COLUMNS = 4;

export interface Ending {
  outcome: string;
  seconds: number;
  revision?: string;
}

/** Without an outcome while it is the record's request. */
export interface HistoryEntry extends Partial<Ending> {
  at: string;
  cause: 'Change' | (typeof ASKED)[number];
  source?: string;
  keys?: string[];
  /** How many more keys changed than are named. */
  moreKeys?: number;
  manager?: string;
}

/** Only what would be misread, so that people can read the rest. */
function escape(text: string | undefined): string {
  if (text === ABSENT) return '%2D';
  return text ? text.replace(/[% ,+]/g, encodeURIComponent) : ABSENT;
}

function textOf(column: string | undefined): string | undefined {
  return column === undefined || column === ABSENT ? undefined : unescape(column);
}

/** An entry without an outcome, as in `2030-01-01T00:00:00.000Z Secret/shop/db password,user,+3 kubectl`. */
export function formatEntry({ at, cause, source, keys = [], moreKeys, manager }: HistoryEntry): string {
  const named = [...keys.map(escape), ...(moreKeys ? [`+${moreKeys}`] : [])].join(',');
  return [at, escape(source?.replace(' ', '/') ?? cause), named || ABSENT, escape(manager)].join(' ');
}

/** The line of an open entry, with its outcome. */
export function closeEntry(line: string, { outcome, seconds, revision }: Ending): string {
  return [line, escape(outcome), seconds, ...(revision ? [escape(revision)] : [])].join(' ');
}

/** Undefined if it is damaged. Columns that a newer release adds after the revision are passed over. */
export function parseEntry(line: string): HistoryEntry | undefined {
  const [at = '', what = '', list = '', manager, outcome, took, revision] = line.split(' ');
  const cause = what.includes('/') ? 'Change' : ASKED.find((each) => each === what);
  const seconds = outcome === undefined ? undefined : Number(took);
  if (!cause || !manager || Number.isNaN(Date.parse(at)) || Number.isNaN(seconds)) return undefined;
  const [named = '', more] = list.split(',+');
  return {
    at,
    cause,
    source: cause === 'Change' ? unescape(what).replace('/', ' ') : undefined,
    keys: named === ABSENT ? undefined : named.split(',').map((key) => unescape(key)),
    moreKeys: Number(more) || undefined,
    manager: textOf(manager),
    outcome: textOf(outcome),
    seconds,
    revision: textOf(revision),
  };
}

/** The entry, if it still waits for its outcome. Most do not, and are not parsed. */
export function openEntry(line: string): HistoryEntry | undefined {
  return line.split(' ').length === OPEN_COLUMNS ? parseEntry(line) : undefined;
}
