import { ABSENT, EMPTY, fingerprintOf } from './digest.ts';
import { type StoredReference, timestamp } from './resync.ts';

/** One change of a reference's content. */
export interface StoredChange {
  /** It was made no later than in this second, and no earlier than `notBefore`. */
  at: number;
  notBefore?: number;
  /** The fingerprint that each changed key had until then: empty if it did not exist. */
  from: Map<string, string>;
}

const NO_TIME = '-';
const SAME_TIME = '=';

const shortTime = (time: number) => timestamp(time).replace('.000', '');

/** One short string, as each byte costs the API server time at every write of the record. */
export function formatChange({ at, notBefore, from }: StoredChange): string {
  const earliest = notBefore === undefined ? NO_TIME : notBefore === at ? SAME_TIME : shortTime(notBefore);
  return `${shortTime(at)} ${earliest} ${new URLSearchParams([...from]).toString()}`;
}

function parseChange(text: string): StoredChange | undefined {
  const [latest = '', earliest = '', keys] = text.split(' ');
  const at = Date.parse(latest);
  const notBefore = earliest === NO_TIME ? undefined : earliest === SAME_TIME ? at : Date.parse(earliest);
  if (!keys || Number.isNaN(at) || Number.isNaN(notBefore)) return undefined;
  return { at, notBefore, from: new Map(new URLSearchParams(keys)) };
}

/** Newest first. Undefined if one of them is damaged. */
export function changesIn({ changes = [] }: StoredReference): StoredChange[] | undefined {
  const parsed = changes.map(parseChange);
  return parsed.every((change) => change !== undefined) ? parsed : undefined;
}

/** The fingerprint of each key that it consumes. Undefined if the record does not have them. */
export function fingerprintsOf({ key, keys, digest }: StoredReference): Map<string, string> | undefined {
  if (digest === ABSENT || digest === EMPTY) return new Map();
  if (key !== undefined) return new Map([[key, fingerprintOf(digest)]]);
  return keys && new Map(Object.entries(keys));
}
