import { SetupError } from '../runtime/errors.ts';
import { SHORTEST_VALUE } from './forms.ts';
import { distinct, isSearchable, trimmed } from './parts.ts';

/** No Secret holds more. */
export const LARGEST_VALUE = 2 ** 20;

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
