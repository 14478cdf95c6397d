import { isUtf8 } from 'node:buffer';
import { SetupError } from '../runtime/errors.ts';
import { SHORTEST_VALUE } from './forms.ts';
import { distinct, isSearchable, linesOf, partsOf, trimmed } from './parts.ts';

/** No Secret holds more. */
export const LARGEST_VALUE = 2 ** 20;
/** Each is searched for in every object. */
const MOST_PARTS = 200;
/** In lines. Longer text is the value itself, such as wrapped base64. */
const LONGEST_NOTE = 20;
const VARIABLE = /^(?:export +)?[A-Za-z_][\w.-]* *= *(["']?)([^=].*)\1$/;

/**
 * What to search for, given a file with the old value. A search for something that the file's author did not mean
 * would find nothing and pass, so every likely reading is searched for.
 */
export function readingsOf(file: Buffer, origin: string): Buffer[] {
  const refuse = (why: string) => new SetupError(`the old value in ${origin} ${why}`);
  if (file.length > LARGEST_VALUE) throw refuse('is larger than 1 MiB, which no Secret can hold');
  const text = file.toString('latin1');
  if (/^(\xff\xfe|\xfe\xff)|^\0?(?:[^\0]\0){4}/.test(text))
    throw refuse('is saved as UTF-16, as by ">" in PowerShell: save it as UTF-8');
  const value = trimmed(Buffer.from(text.replace(/^\xef\xbb\xbf/, ''), 'latin1'));
  if (value.length === 0) throw refuse('is empty');
  if (!isSearchable(value))
    throw refuse(`is shorter than ${SHORTEST_VALUE} bytes, so it would be found in unrelated text by chance`);
  const written = value.toString('latin1');
  const unquoted = Buffer.from(written.replace(/^(["'])(.*)\1$/s, '$2'), 'latin1');
  // `kubectl get secret -o yaml` shows it in base64.
  const decoded = Buffer.from(written, 'base64');
  const isEncoded = decoded.toString('base64') === written && /^[\s -~]+$/.test(decoded.toString('latin1'));
  return distinct([value, unquoted, ...(isEncoded ? [trimmed(decoded)] : [])]).filter(isSearchable);
}

/**
 * The old value may be a whole file or a URL, while copies have only the credential in it. Of several parts, those
 * that are still parts of the source's `present` values are no credential that was replaced.
 */
export function withOldParts(value: Buffer, present: Buffer[]): Buffer[] {
  const parts = innerPartsOf(value).filter(isSearchable);
  const kept = new Set(present.flatMap(innerPartsOf).map((part) => part.toString('latin1')));
  const gone = parts.filter((part) => !kept.has(part.toString('latin1')));
  if (gone.length > MOST_PARTS)
    throw new SetupError(
      `the old value has more than ${MOST_PARTS} values in it that the source lacks: give only the credential`,
    );
  return [value, ...(gone.length > 0 ? gone : parts.slice(0, MOST_PARTS))];
}

/** Text of no known format may be a variable of any name, or a note with a value on each line. */
function innerPartsOf(bytes: Buffer): Buffer[] {
  const known = partsOf(bytes).slice(1);
  // The lines of one key or certificate can be those of another.
  if (known.length > 0 || !isUtf8(bytes) || bytes.includes('-----BEGIN')) return distinct(known);
  const [lines, whole] = [linesOf(bytes), trimmed(bytes)];
  const values =
    lines.length > LONGEST_NOTE ? [] : lines.map((line) => Buffer.from(line.replace(VARIABLE, '$2')));
  return distinct(values).filter((each) => !each.equals(whole));
}
