import type { Explanation } from '../../adapter.ts';
import { ABSENT, hasNoValues, invalidLineOf } from '../../api/digest.ts';
import { sourceKey } from '../../api/keys.ts';
import { REASONS } from '../../api/reasons.ts';
import type { StoredReference } from '../../api/resync.ts';
import { isUndelivered } from '../../api/stored-reference.ts';

/**
 * The first undelivered change that is surely a mistake, or very likely one. The deletion of an optional source is
 * a change like any other, except under a policy.
 */
export function badValuesIn(references: StoredReference[], underPolicy: boolean): Explanation | undefined {
  for (const reference of references.filter(isUndelivered)) {
    const mistake = mistakeIn(reference, underPolicy);
    if (mistake) return mistake;
  }
  return undefined;
}

function mistakeIn(reference: StoredReference, underPolicy: boolean): Explanation | undefined {
  const { digest, resourceVersion, values, requestedValues, flaw } = reference;
  const key = flaw?.key ?? reference.key;
  const what = key === undefined ? sourceKey(reference) : `Key "${key}" of ${sourceKey(reference)}`;
  if (flaw?.type === 'encrypted')
    return {
      reason: REASONS.valuesEncrypted,
      message: `${what} now holds ciphertext. Have it decrypted before it is applied`,
    };
  const line = invalidLineOf(values);
  if (line) {
    const message = `${what} cannot be parsed as Helm values: see line ${line}. Correct it`;
    return { reason: REASONS.invalidValues, message };
  }
  const emptied = (message: string) => ({ reason: REASONS.valuesEmptied, message });
  const hadValues = requestedValues && !hasNoValues(requestedValues) && !invalidLineOf(requestedValues);
  const hasGone = digest === ABSENT && (underPolicy || resourceVersion !== '');
  if (hadValues && (hasGone || hasNoValues(values)))
    return emptied(
      `${what} had values and now has none, so the chart's defaults could be deployed. Restore them`,
    );
  if (flaw?.type === 'null') return emptied(`${what} now has "" or null where it had a value. Restore that`);
  return flaw && emptied(`${what} had content and is now empty. Restore it`);
}
