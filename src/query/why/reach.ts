import { type Explanation, nameOf, type Source } from '../../adapter.ts';
import { resourceKey } from '../../api/keys.ts';
import { explainForecast } from '../gaps.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import { labelOf, type Owner } from '../../inspect/owner.ts';
import { madeFrom } from '../../inspect/target.ts';

export interface Reach {
  /** What the trigger is written to, if not to the owner. */
  target?: string;
  reach?: string;
  /** The other owners that it redeploys, since they come from the target. */
  alsoRedeployed?: string[];
  forecast?: Explanation & { blocked?: boolean };
  warning?: Explanation;
}

/** What the owner's trigger for a change to `source` would redeploy. `counts` chooses the other owners to name. */
export function reachOf(
  inspector: Inspector,
  owner: Owner,
  source?: Source,
  counts: (other: Owner) => boolean = () => true,
): Reach {
  if (owner.untracked) return {};
  const forecast = source && inspector.forecaster.of(owner, source);
  const { target, reach } = forecast ?? owner.tracking?.description ?? {};
  const madeFromIt = target && !forecast?.blocked ? madeFrom(inspector.owners, resourceKey(target)) : [];
  const others = madeFromIt.filter((other) => other !== owner && counts(other));
  return {
    target: target && nameOf(target),
    reach,
    alsoRedeployed: target && others.map(({ id }) => labelOf(id)),
    forecast: forecast && { ...explainForecast(forecast), blocked: forecast.blocked },
    warning: forecast?.warning,
  };
}

/** The last trigger that another owner wrote to something that this one comes from. */
export function lastSharedTrigger({ owners }: Inspector, owner: Owner) {
  const { tracking, related } = owner;
  const triggers = owners.flatMap(({ record, tracking: other }) => {
    const [trigger, target] = [record?.status.lastSharedTrigger, other?.description.target];
    return trigger && target && other !== tracking && related.has(resourceKey(target)) ? trigger : [];
  });
  return triggers.sort((a, b) => Date.parse(b.at) - Date.parse(a.at))[0];
}
