import { jsonEqual } from '../runtime/equal.ts';
import { type Member, membersOf, type Participant } from './member.ts';
import type { Placement, RolloutPolicy, Wave } from './policy.ts';
import { Rollout } from './rollout.ts';

/** Told of each member that has come, gone or changed. */
export type MemberListener = (
  rollout: Rollout,
  before: Member | undefined,
  after: Member | undefined,
) => void;

/** Every rollout, as the records of its members show it. It keeps nothing that they do not. */
export class Rollouts {
  /** Every owner has been placed. Until then, one that is out of sight could be a canary. */
  isComplete = true;
  readonly #rollouts = new Map<string, Rollout>();
  readonly #byOwner = new Map<string, Rollout[]>();
  readonly #placements = new Map<string, Placement>();
  /** How many owners each wave of a policy has, whatever they read. */
  readonly #population = new Map<Wave | undefined, number>();
  readonly #onChange: MemberListener | undefined;

  constructor(onChange?: MemberListener) {
    this.#onChange = onChange;
  }

  get(policy: RolloutPolicy, source: string): Rollout | undefined {
    return this.#rollouts.get(`${policy.name} ${source}`);
  }

  all(): Iterable<Rollout> {
    return this.#rollouts.values();
  }

  /** Undefined if the owner is not under a policy. */
  of(owner: string): Rollout[] | undefined {
    return this.#byOwner.get(owner);
  }

  placementOf(owner: string): Placement | undefined {
    return this.#placements.get(owner);
  }

  populationOf({ policy, wave }: Placement): number {
    return this.#population.get(policy.waves[wave]) ?? 0;
  }

  /** Undefined takes the owner out. */
  update(owner: string, participant: Participant | undefined): void {
    this.#place(owner, participant?.placement);
    const joined = new Map<Rollout, Member>();
    if (participant) {
      for (const [source, member] of membersOf(participant))
        joined.set(this.#ensure(participant.placement.policy, source), member);
    }
    const left = (this.#byOwner.get(owner) ?? []).filter((rollout) => !joined.has(rollout));
    if (participant) this.#byOwner.set(owner, [...joined.keys()]);
    else this.#byOwner.delete(owner);
    for (const rollout of [...left, ...joined.keys()]) {
      const [before, after] = [rollout.members.get(owner), joined.get(rollout)];
      if (jsonEqual(before, after)) continue;
      rollout.set(owner, after);
      if (rollout.members.size === 0) this.#rollouts.delete(`${rollout.policy.name} ${rollout.source}`);
      this.#onChange?.(rollout, before, after);
    }
  }

  #place(owner: string, placement: Placement | undefined): void {
    const count = (place: Placement | undefined, by: number) =>
      place && this.#population.set(place.policy.waves[place.wave], this.populationOf(place) + by);
    count(this.#placements.get(owner), -1);
    count(placement, 1);
    if (placement) this.#placements.set(owner, placement);
    else this.#placements.delete(owner);
  }

  #ensure(policy: RolloutPolicy, source: string): Rollout {
    const rollout = this.get(policy, source) ?? new Rollout(policy, source);
    this.#rollouts.set(`${policy.name} ${source}`, rollout);
    return rollout;
  }
}
