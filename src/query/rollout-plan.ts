import type { Source } from '../adapter.ts';
import { timestamp } from '../api/resync.ts';
import { type RolloutPolicy, slotsOf } from '../rollout/policy.ts';
import { governedBy, isAmong } from '../inspect/selection.ts';
import { labelOf, type Owner } from '../inspect/owner.ts';

export type RolloutPlan = ReturnType<typeof planOf>;

/** How a change to the sources of one credential would be rolled out, under each policy. */
export function plansFor(owners: Owner[], sources: Source[], now: number): RolloutPlan[] {
  const governed = governedBy(owners, isAmong(sources));
  const policies = new Set(governed.flatMap(({ tracking }) => tracking?.placement?.policy ?? []));
  return [...policies].map((policy) => planOf(policy, governed, now));
}

function planOf(policy: RolloutPolicy, owners: Owner[], now: number) {
  const waves = policy.waves.map((wave, index) => {
    const members = owners.filter(
      ({ tracking }) => tracking?.placement?.policy === policy && tracking.placement.wave === index,
    );
    return {
      wave: index + 1,
      atOnce: wave.maxUpdate && slotsOf(wave, members.length),
      soakSeconds: wave.soak / 1000,
      owners: members.map(({ id }) => labelOf(id)),
    };
  });
  const { open, opens, until } = policy.schedule.at(now);
  const time = Number.isFinite(until) ? timestamp(until) : undefined;
  return {
    policy: policy.name,
    approval: policy.approval,
    window:
      policy.windows.length > 0
        ? { open, openUntil: open ? time : undefined, opensAt: opens ? time : undefined }
        : undefined,
    // The wave for those that are left is there whether or not it was written.
    waves: waves.filter(({ owners, wave }) => owners.length > 0 || wave < waves.length),
  };
}
