import { checkDepth, isValues, type Value, valueAt, type Values } from './values.ts';

/** As seen from the release. A path names keys alone, and stops at a list. */
export interface Difference {
  path: string;
  type: 'added' | 'changed' | 'removed';
}

const LONGEST_KEY = 64;

/** Key order does not count. List order and types do, and null differs from absent. */
export function differences(stored: Values, wanted: Values, prefix = '', depth = 0): Difference[] {
  checkDepth(depth);
  const keys = [...new Set([...Object.keys(stored), ...Object.keys(wanted)])].sort();
  return keys.flatMap((key): Difference[] => {
    const [before, after] = [valueAt(stored, key), valueAt(wanted, key)];
    const path =
      prefix + (/^[\w-]+$/.test(key) ? key.slice(0, LONGEST_KEY) : JSON.stringify(key.slice(0, LONGEST_KEY)));
    if (before === undefined) return [{ path, type: 'added' }];
    if (after === undefined) return [{ path, type: 'removed' }];
    if (isValues(before) && isValues(after)) return differences(before, after, `${path}.`, depth + 1);
    return isSame(before, after, depth) ? [] : [{ path, type: 'changed' }];
  });
}

function isSame(stored: Value | undefined, wanted: Value | undefined, depth: number): boolean {
  checkDepth(depth);
  if (Array.isArray(stored) && Array.isArray(wanted))
    return stored.length === wanted.length && stored.every((item, n) => isSame(item, wanted[n], depth + 1));
  if (isValues(stored) && isValues(wanted)) return differences(stored, wanted, '', depth + 1).length === 0;
  // Go makes a double of every number that it reads from YAML.
  return stored === (typeof wanted === 'bigint' ? Number(wanted) : wanted);
}
