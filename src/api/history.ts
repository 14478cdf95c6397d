// A record stores each entry of its history as one short line: every byte costs the API server time at every write.
import { unescape } from 'node:querystring';

const OTHER_CAUSES = ['Trigger', 'Repair', 'Approval', 'Failure', 'Halt'] as const;
const NOTICED = '~';
const ABSENT = '-';
/** The time, the cause with its source, the keys, and who it was. The outcome adds three more. */
const OPEN_COLUMNS = 4;

export interface Ending {
  outcome: string;
  seconds: number;
  revision?: string;
}

/** Without an outcome while it is the record's request. */
export interface HistoryEntry extends Partial<Ending> {
  at: string;
  /** `at` is when the controller noticed the change, which may have been made much earlier. */
  noticed?: true;
  cause: 'Change' | (typeof OTHER_CAUSES)[number];
  source?: string;
  keys?: string[];
  /** How many more keys changed than are named. */
  moreKeys?: number;
  /** Of a change: the field manager that wrote it. */
  manager?: string;
  /** The approver, as told by the command and not proven, or the owner whose failure it was. */
  by?: string;
}

/** Only what would be misread, so that people can read the rest. */
function escape(text: string | undefined): string {
  if (text === ABSENT) return '%2D';
  return text ? text.replace(/[%\s,+]/g, encodeURIComponent) : ABSENT;
}

function textOf(column: string | undefined): string | undefined {
  return column === undefined || column === ABSENT ? undefined : unescape(column);
}

/** An entry without an outcome, as in `2030-01-01T00:00:00.000Z Secret/shop/db password,user,+3 kubectl`. */
export function formatEntry({
  at,
  noticed,
  cause,
  source,
  keys = [],
  moreKeys,
  manager,
  by,
}: HistoryEntry): string {
  const what = [cause === 'Change' ? undefined : cause, source?.replace(' ', '/')].filter(Boolean).join(':');
  const named = [...keys.map(escape), ...(moreKeys ? [`+${moreKeys}`] : [])].join(',');
  return [noticed ? NOTICED + at : at, escape(what), named || ABSENT, escape(manager ?? by)].join(' ');
}

/** The line of an open entry, with its outcome. */
export function closeEntry(line: string, { outcome, seconds, revision }: Ending): string {
  return [line, escape(outcome), seconds, ...(revision ? [escape(revision)] : [])].join(' ');
}

/** Undefined if it is damaged. Columns that a newer release adds after the revision are passed over. */
export function parseEntry(line: string): HistoryEntry | undefined {
  const [time = '', what = '', list = '', who, outcome, took, revision] = line.split(' ');
  const noticed = time.startsWith(NOTICED) || undefined;
  const at = noticed ? time.slice(NOTICED.length) : time;
  const source = what.includes('/') ? what.slice(what.indexOf(':') + 1) : undefined;
  const cause = source === what ? 'Change' : OTHER_CAUSES.find((each) => each === what.split(':')[0]);
  const seconds = outcome === undefined ? undefined : Number(took);
  if (!cause || !who || Number.isNaN(Date.parse(at)) || Number.isNaN(seconds)) return undefined;
  const [named = '', more] = list.split(',+');
  return {
    at,
    noticed,
    cause,
    source: source && unescape(source).replace('/', ' '),
    keys: named === ABSENT ? undefined : named.split(',').map((key) => unescape(key)),
    moreKeys: Number(more) || undefined,
    [cause === 'Change' ? 'manager' : 'by']: textOf(who),
    outcome: textOf(outcome),
    seconds,
    revision: textOf(revision),
  };
}

/** The entry, if it still waits for its outcome. Most do not, and are not parsed. */
export function openEntry(line: string): HistoryEntry | undefined {
  return line.split(' ').length === OPEN_COLUMNS ? parseEntry(line) : undefined;
}
