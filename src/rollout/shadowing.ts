// Finds a policy that can never apply, as the first one that matches an owner does.
import { type LabelSelector, selects } from '../adapter.ts';
import type { RolloutPolicy } from './policy.ts';

type Requirement = NonNullable<LabelSelector['matchExpressions']>[number];

function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return [...equalities, ...matchExpressions];
}

/** Whether `wide` selects every set of labels that `narrow` does. Each key is tried with all that can matter. */
function covers(wide: LabelSelector = {}, narrow: LabelSelector = {}): boolean {
  return requirementsOf(wide).every((requirement) => {
    const { key } = requirement;
    const own = requirementsOf(narrow).filter((each) => each.key === key);
    const named = [requirement, ...own].flatMap(({ values = [] }) => values);
    const samples = [{}, ...[...named, 'any other'].map((value) => ({ [key]: value }))];
    return samples.every(
      (labels) =>
        !selects({ matchExpressions: own }, labels) || selects({ matchExpressions: [requirement] }, labels),
    );
  });
}

/** The earlier policies that between them take every owner of `later`. Empty if they leave it any. */
export function shadowersOf(later: RolloutPolicy, earlier: RolloutPolicy[]): RolloutPolicy[] {
  const wider = earlier.filter(
    ({ selector, clusterSelector }) =>
      covers(selector, later.selector) &&
      (!clusterSelector ||
        (later.clusterSelector !== undefined && covers(clusterSelector, later.clusterSelector))),
  );
  const takers = (later.namespaces ?? ['']).map((name) =>
    wider.find(({ namespaces }) => namespaces?.includes(name) ?? true),
  );
  return takers.every((taker) => taker !== undefined) ? [...new Set(takers)] : [];
}
