import type { Manifest } from '../cluster/api.ts';

export interface ConditionChange {
  status: 'True' | 'False' | 'Unknown';
  reason?: string;
  message?: string;
}

/** The object's conditions with some replaced, and those given as `null` removed. */
export function withConditions(
  object: Manifest,
  changes: Record<string, ConditionChange | null>,
  common = {},
) {
  const kept = (object.status?.conditions ?? []).filter(({ type }: { type: string }) => !(type in changes));
  const changed = Object.entries(changes).flatMap(([type, change]) =>
    change ? { type, ...common, ...change } : [],
  );
  return [...kept, ...changed];
}
