import type { Explanation, Forecast } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import type { Forecaster } from '../inspect/forecaster.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { idleMarks } from '../inspect/marks.ts';
import { knownAs, labelOf, type Owner } from '../inspect/owner.ts';
import type { Rules } from '../inspect/owners.ts';
import { rootsOf } from '../inspect/chain.ts';
import type { Selection } from '../inspect/selection.ts';
import { type Unrestarted, unrestarted } from './unrestarted.ts';

/** Owners that a person may expect to be covered and that are not, or not wholly, for one reason. */
export interface Gap extends Explanation {
  owners: string[];
}

/** `owners` are the selection's, and any that a wait has added. */
export function gapsOf(owners: Owner[], inspector: Inspector, selection: Selection): Gap[] {
  const gaps = new Map<string, Gap>();
  const own = owners.flatMap((owner) =>
    [...shortfallsOf(owner), ...guardsOn(owner, inspector.forecaster)].map((gap) => [owner, gap] as const),
  );
  const wanted = new Set(owners.filter(isWanted));
  const workloads = unrestartedBelow(inspector, selection).filter(({ workload }) => !wanted.has(workload));
  const onOwners = [...own, ...workloads.map((gap) => [gap.workload, gap] as const)].map(
    ([owner, gap]) => [owner.id, gap] as const,
  );
  for (const [id, { reason, message }] of [...onOwners, ...idleMarks(inspector, selection.choosesSource)]) {
    const gap = gaps.get(message) ?? { reason, message, owners: [] };
    gap.owners.push(labelOf(id));
    gaps.set(message, gap);
  }
  return [...gaps.values()];
}

/** A named source counts with what follows from it. Of a chosen or rendered workload, every source does. */
function unrestartedBelow(inspector: Inspector, selection: Selection): Unrestarted[] {
  const { owners, sources } = inspector.graph.below(rootsOf(selection));
  const inChain = new Set(sources.map(sourceKey));
  const chosen = new Set(selection.owners());
  const isOurs = (reader: Owner) =>
    chosen.has(reader) || inspector.graph.renderersAt(reader.id).some((renderer) => chosen.has(renderer));
  return unrestarted(
    inspector,
    owners,
    (source, reader) =>
      inChain.has(sourceKey(source)) || (selection.includesSource(source) && isOurs(reader)),
  );
}

/** It asks to be tracked, and the controller's settings are in the way. */
function isWanted({ tracking, untracked }: Owner): boolean {
  return untracked !== undefined && !tracking?.untracked;
}

/** An owner that has opted out, or has nothing to follow, is no gap. */
function shortfallsOf(owner: Owner): Explanation[] {
  return [...(owner.untracked && isWanted(owner) ? [owner.untracked] : []), ...findingsOn(owner)];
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
  const message = `${known.kind} ${known.name} deploys to ${known.namespace} and is tracked, because --exclude-namespaces (excludeNamespaces in the chart) is compared with the namespace of its ${owner.id.kind}, ${owner.id.namespace}. To leave it alone, give the ${known.kind} the annotation gitops-resync.io/enabled: "false".`;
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
