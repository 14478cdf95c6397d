// Which keys and Helm values hold something, so that a change which empties one can be kept back.
import { hash } from 'node:crypto';

const ID_LENGTH = 6;
/** Past this many, keys and values are not checked. */
export const MOST_FILLED = 200;

/** A key or a Helm value. Its id depends on its name alone, and never on what it holds. */
export interface Filling {
  id: string;
  key: string;
  /** `null` is a Helm value that is `""` or null. */
  flaw?: 'empty' | 'null' | 'encrypted';
}

export function idOfKey(key: string): string {
  return hash('sha256', key, 'base64url').slice(0, ID_LENGTH);
}

export function idOfPath(digest: string): string {
  return digest.slice(0, ID_LENGTH);
}

/** As a record stores it. */
export function formatFilled(fillings: Filling[], most: number): string {
  const filled = fillings.filter(({ flaw }) => !flaw).slice(0, most);
  return filled
    .map(({ id }) => id)
    .sort()
    .join(' ');
}

/** The first that has a flaw now, and was among `filled`. */
export function firstSpoiled(fillings: Filling[], filled: string): Filling | undefined {
  const before = new Set(filled.split(' '));
  return fillings.find(({ id, flaw }) => flaw && before.has(id));
}
