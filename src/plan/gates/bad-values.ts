import type { Explanation } from '../../adapter.ts';
import { ABSENT, hasNoValues, invalidLineOf } from '../../api/digest.ts';
import { sourceKey } from '../../api/keys.ts';
import { REASONS } from '../../api/reasons.ts';
import type { StoredReference } from '../../api/resync.ts';
import { isUndelivered } from '../../api/stored-reference.ts';

/** The first undelivered change to Helm values that is surely a mistake, or very likely one. */
export function badValuesIn(references: StoredReference[]): (Explanation & { source: string }) | undefined {
  for (const reference of references.filter(isUndelivered)) {
    const { key, digest, values, requestedValues } = reference;
    const source = sourceKey(reference);
    const line = invalidLineOf(values);
    if (line) {
      const message = `Key "${key}" of ${source} cannot be parsed as Helm values: see line ${line}. Correct it`;
      return { source, reason: REASONS.invalidValues, message };
    }
    const hadValues = requestedValues && !hasNoValues(requestedValues) && !invalidLineOf(requestedValues);
    if (hadValues && (digest === ABSENT || hasNoValues(values))) {
      const message = `Key "${key}" of ${source} had values and now has none, so the chart's defaults could be deployed. Restore them`;
      return { source, reason: REASONS.valuesEmptied, message };
    }
  }
  return undefined;
}
