// The controller keeps its triggers to a policy. This keeps what `rotate` does itself, syncs and restarts, to the same.
import type { Round } from '../../audit/audit.ts';
import { isUnderWay, isTroubled } from '../../inspect/progress.ts';
import { place, type Placement, type RolloutPolicy } from '../../rollout/policy.ts';
import { once } from '../../runtime/remembered.ts';

/** The controller places only what it tracks. A workload that `rotate` restarts is placed by the same policies. */
export function ownPlacement(
  id: string,
  { estate: { owners, inspector }, judged }: Round,
): Placement | undefined {
  const owner = owners.get(id);
  if (!owner || owner.tracking?.placement || !judged.has(id)) return owner?.tracking?.placement;
  return place(inspector.rules.rolloutPolicies ?? [], {
    deploysTo: owner.id.namespace,
    labels: owner.labels ?? {},
  });
}

/** The wave of each owner and workload that has one. What a member renders stays in that member's wave. */
export function placementsIn(round: Round): Map<string, Placement> {
  const { graph } = round.estate;
  const placements = new Map<string, Placement>();
  const own = [...round.estate.owners.keys()].flatMap((id) => {
    const placement = ownPlacement(id, round);
    return placement ? [{ id, ...placement }] : [];
  });
  const rendered = new Map<string, Placement>();
  for (const { id, policy, wave } of own.sort((a, b) => b.wave - a.wave)) {
    placements.set(id, { policy, wave });
    for (const below of graph.below([id], ({ type }) => type !== 'pushes'))
      if (below !== id) rendered.set(below, { policy, wave });
  }
  const members = [...placements, ...rendered];
  return new Map(members.filter(([id]) => /^(owner|workload)$/.test(graph.nodes.get(id)?.role ?? '')));
}

/** The waves that a producer's sync reaches, the earliest first. */
export function reachedBy(
  id: string,
  { estate: { graph } }: Round,
  placements: Map<string, Placement>,
): Placement[] {
  if (placements.size === 0) return [];
  return [...graph.below([id])]
    .flatMap((below) => placements.get(below) ?? [])
    .sort((a, b) => a.wave - b.wave);
}

export class Waves {
  /** When each wave was first seen to run the new content in good health, by policy and wave. */
  readonly #healthySince = new Map<string, number>();
  readonly #noSoak: boolean;
  /** For each policy, its first wave that has not passed. */
  #open = new Map<RolloutPolicy, number>();
  placements = new Map<string, Placement>();
  /** On the monotonic clock. Infinity unless a wave soaks. */
  soakEndsAt = Infinity;

  constructor(noSoak: boolean) {
    this.#noSoak = noSoak;
  }

  /** `isNew` tells whether all that comes before a node has the new content. */
  update(round: Round, isNew: (id: string) => boolean, now: number): void {
    this.placements = placementsIn(round);
    const members = new Map<RolloutPolicy, string[][]>();
    for (const [id, { policy, wave }] of this.placements)
      once(members, policy, () => policy.waves.map((): string[] => []))[wave]?.push(id);
    const isHealthy = (id: string) => {
      const owner = round.estate.owners.get(id);
      const isSettled = !owner || !(isUnderWay(owner) || isTroubled(owner));
      const verdict = round.findings.get(id)?.verdict ?? 'Current';
      return isSettled && verdict === 'Current' && !round.judged.get(id)?.pods.notReady && isNew(id);
    };
    [this.#open, this.soakEndsAt] = [new Map<RolloutPolicy, number>(), Infinity];
    for (const [policy, waves] of members) {
      const open = waves.findIndex(
        (ids, wave) => ids.length > 0 && !this.#hasPassed({ policy, wave }, ids.every(isHealthy), now),
      );
      this.#open.set(policy, open < 0 ? Infinity : open);
    }
  }

  /** Whether what reaches these waves may go. What is under no policy goes last. */
  allows(reached: Placement[]): boolean {
    if (reached.length === 0) return [...this.#open.values()].every((open) => open === Infinity);
    return reached.some(({ policy, wave }) => wave <= (this.#open.get(policy) ?? Infinity));
  }

  #hasPassed({ policy, wave }: Placement, isHealthy: boolean, now: number): boolean {
    const key = `${policy.name} ${wave}`;
    if (!isHealthy) this.#healthySince.delete(key);
    if (!isHealthy) return false;
    const end =
      once(this.#healthySince, key, () => now) + (this.#noSoak ? 0 : (policy.waves[wave]?.soak ?? 0));
    if (end > now) this.soakEndsAt = Math.min(this.soakEndsAt, end);
    return end <= now;
  }
}
