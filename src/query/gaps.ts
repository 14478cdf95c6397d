import type { Explanation, Forecast, Source } from '../adapter.ts';
import type { Forecaster } from '../inspect/forecaster.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { idleMarks } from '../inspect/marks.ts';
import { knownAs, labelOf, type Owner } from '../inspect/owner.ts';
import type { Rules } from '../inspect/owners.ts';
import { unrestarted } from './rendered.ts';

/** Owners that a person may expect to be covered and that are not, or not wholly, for one reason. */
export interface Gap extends Explanation {
  owners: string[];
}

export function gapsOf(owners: Owner[], inspector: Inspector, isChosen: (source: Source) => boolean): Gap[] {
  const gaps = new Map<string, Gap>();
  const own = owners.flatMap((owner) =>
    [...shortfallsOf(owner), ...guardsOn(owner, inspector.forecaster)].map((gap) => [owner, gap] as const),
  );
  const onOwners = [...own, ...unrestarted(inspector, owners)].map(
    ([owner, gap]) => [owner.id, gap] as const,
  );
  for (const [id, { reason, message }] of [...onOwners, ...idleMarks(inspector, isChosen)]) {
    const gap = gaps.get(message) ?? { reason, message, owners: [] };
    gap.owners.push(labelOf(id));
    gaps.set(message, gap);
  }
  return [...gaps.values()];
}

/** An owner that has opted out, or has nothing to follow, is no gap. */
function shortfallsOf(owner: Owner): Explanation[] {
  const { tracking, untracked } = owner;
  const wanted = untracked && !tracking?.untracked;
  return [...(wanted ? [untracked] : []), ...findingsOn(owner)];
}

/** What would block its next change, unless its record says so already. */
function guardsOn(owner: Owner, forecaster: Forecaster): Explanation[] {
  const guards = forecaster
    .obstaclesOf(owner)
    .filter(({ message }) => message !== owner.record?.status.message);
  return [...new Map(guards.map((guard) => [guard.message, explainForecast(guard)])).values()];
}

export function explainForecast({ reason, message, blocked }: Forecast): Explanation {
  return { reason, message: blocked ? `A change would be Blocked. ${message}` : message };
}

/** `--exclude-namespaces` means the owner's own namespace, which people can mistake for the one that it deploys to. */
export function deploysToExcluded(owner: Owner, { excludeNamespaces }: Rules): Explanation[] {
  const known = knownAs(owner);
  if (!known || owner.untracked || !excludeNamespaces.includes(known.namespace)) return [];
  const message = `${known.kind} ${known.name} deploys to ${known.namespace} and is tracked, because --exclude-namespaces is compared with the namespace of its ${owner.id.kind}, ${owner.id.namespace}. To leave it alone, give the ${known.kind} the annotation gitops-resync.io/enabled: "false".`;
  return [{ reason: 'DeploysToExcluded', message }];
}

/** What is amiss in an owner's own configuration. */
export function findingsOn({ tracking, disputed, record }: Owner): Explanation[] {
  if (!tracking || ['OptedOut', 'Deleting'].includes(tracking.untracked?.reason ?? '')) return [];
  // The controller evidently has other settings, and these findings came from ours.
  if (record && disputed) return [];
  const { description, warnings } = tracking;
  return [
    ...(description.gap ? [description.gap] : []),
    ...(description.findings ?? []),
    ...warnings.map((message) => ({ reason: 'InvalidConfiguration', message })),
  ];
}
