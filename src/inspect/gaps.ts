import type { Explanation } from '../adapter.ts';
import { labelOf, type Owner } from './owner.ts';

/** Owners that a person may expect to be covered and that are not, or not wholly, for one reason. */
export interface Gap extends Explanation {
  owners: string[];
}

export function gapsOf(owners: Owner[]): Gap[] {
  const gaps = new Map<string, Gap>();
  for (const owner of owners) {
    for (const { reason, message } of shortfallsOf(owner)) {
      const gap = gaps.get(message) ?? { reason, message, owners: [] };
      gap.owners.push(labelOf(owner.id));
      gaps.set(message, gap);
    }
  }
  return [...gaps.values()];
}

/** An owner that has opted out, or has nothing to follow, is no gap. */
function shortfallsOf(owner: Owner): Explanation[] {
  const { tracking, untracked } = owner;
  const wanted = untracked && !tracking?.untracked;
  return [...(wanted ? [untracked] : []), ...findingsOn(owner)];
}

/** What is amiss in an owner's own configuration. */
export function findingsOn({ tracking, disputed, record }: Owner): Explanation[] {
  if (!tracking || ['OptedOut', 'Deleting'].includes(tracking.untracked?.reason ?? '')) return [];
  // The controller evidently has other settings, and these findings came from ours.
  if (record && disputed) return [];
  const { description, warnings } = tracking;
  return [
    ...(description.gap ? [description.gap] : []),
    ...warnings.map((message) => ({ reason: 'InvalidConfiguration', message })),
  ];
}
