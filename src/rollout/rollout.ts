import type { RolloutEntry } from '../api/resync.ts';
import { ASKED, hasFailed, isOpen } from './entries.ts';
import { failureOf, isSameChange, lags, type Member, type Waiter } from './member.ts';
import { type RolloutPolicy, slotsOf } from './policy.ts';
import { changedAtOf, type Summary, WaveMembers } from './wave.ts';

/** What an approval may pass if the owner waits for it at that moment. */
export type Pass = 'skew' | 'canary' | 'window';

/** Why a waiter may not go. `member` is the one that it waits for. */
export type Obstacle =
  | { type: 'halted'; halt: NonNullable<RolloutEntry['haltedBy']> }
  /** An earlier wave's copy of the source has not changed. */
  | { type: 'skew'; member: Member; until: number }
  | { type: 'wave'; wave: number }
  /** It has yet to see the change, has turned unhealthy, or is all that was tried and was unhealthy before. */
  | { type: 'lagging' | 'unhealthy' | 'untried'; member: Member }
  | { type: 'slot' };

function passes({ approval }: Waiter, pass: Pass): boolean {
  return approval?.passes.includes(pass) ?? false;
}

/** The owners of one policy that read one source, in whichever cluster. */
export class Rollout {
  readonly policy: RolloutPolicy;
  readonly source: string;
  readonly members = new Map<string, Member>();
  readonly waves: WaveMembers[];
  readonly #failed = new Set<Member>();

  constructor(policy: RolloutPolicy, source: string) {
    this.policy = policy;
    this.source = source;
    this.waves = policy.waves.map(() => new WaveMembers());
  }

  /** Undefined takes the member out. */
  set(key: string, member: Member | undefined): void {
    const before = this.members.get(key);
    if (before) {
      this.waves[before.wave]?.delete(before);
      this.#failed.delete(before);
    }
    if (!member) return void this.members.delete(key);
    this.members.set(key, member);
    this.waves[member.wave]?.add(member);
    if (failureOf(member)) this.#failed.add(member);
  }

  /** How many of a wave may be under way at once. */
  slots(wave: number): number {
    return slotsOf(this.policy.waves[wave] ?? { soak: 0 }, this.waves[wave]?.size ?? 0);
  }

  /** One that has failed itself already has the content, and its tool may try again. */
  haltOf(waiter: Waiter): Obstacle | undefined {
    if (hasFailed(waiter.entry)) return undefined;
    const { haltedBy } = waiter.entry;
    const isApproved = (at: string) => at <= (waiter.approval?.at ?? '');
    if (haltedBy && !isApproved(haltedBy.at) && !this.#isCorrected(waiter, haltedBy))
      return { type: 'halted', halt: haltedBy };
    for (const member of this.#failed) {
      const failure = failureOf(member);
      if (!failure || member.key === waiter.key || isApproved(failure.at)) continue;
      if (!this.#concerns(waiter, member, failure)) continue;
      const { reason, at, changedAt } = failure;
      return { type: 'halted', halt: { owner: member.key, name: member.name, reason, at, changedAt } };
    }
    return undefined;
  }

  /** What keeps it back, other than a halt or `maxUpdate`. */
  obstacleOf(waiter: Waiter, now: number): Obstacle | undefined {
    const earlier = this.waves.slice(0, waiter.wave);
    const skew = this.#skewOf(waiter, earlier, now);
    if (skew) return skew;
    const wave = earlier.findIndex(({ busy }) => busy.size > Number(busy.has(waiter.key)));
    if (wave >= 0) return { type: 'wave', wave };
    return this.#doubtOf(
      waiter,
      earlier.flatMap((each) => [...each.summaries()]),
    );
  }

  hasSlotFor(waiter: Waiter): boolean {
    const underWay = this.waves[waiter.wave]?.underWay ?? new Set();
    return underWay.has(waiter.key) || underWay.size < this.slots(waiter.wave);
  }

  /** The object that they both read has had new content for the one that failed. */
  #isCorrected(waiter: Waiter, { owner, changedAt }: NonNullable<RolloutEntry['haltedBy']>): boolean {
    const member = this.members.get(owner);
    return member?.cluster === waiter.cluster && (member.entry?.changedAt ?? '') > changedAt;
  }

  #concerns(waiter: Waiter, member: Member, failure: NonNullable<RolloutEntry['failure']>): boolean {
    if (failure.until && (member.cluster === waiter.cluster || failure.until <= waiter.entry.changedAt))
      return false;
    // However late a copy changes, it must not get what the canary is still failing with.
    const isFailing =
      !failure.until && (member.health === 'unhealthy' || (member.entry && isOpen(member.entry)));
    return isSameChange(waiter, member, failure, isFailing ? Infinity : this.policy.skew);
  }

  #shares(waiter: Waiter, member: Member | undefined): member is Member {
    if (!member?.entry || !changedAtOf(member)) return false;
    // A copy that is late with an undo, which the waiter needed no trigger for, has not had the change after it.
    if (member.cluster !== waiter.cluster && member.entry.reverts && !waiter.entry.reverts) return false;
    return isSameChange(waiter, member, member.entry, this.policy.skew);
  }

  #skewOf(waiter: Waiter, earlier: WaveMembers[], now: number): Obstacle | undefined {
    const until = Math.min(Date.parse(waiter.entry.changedAt), now) + this.policy.skew;
    if (now >= until || this.source === ASKED || passes(waiter, 'skew')) return undefined;
    for (const wave of earlier) {
      for (const { oldest } of wave.summaries((cluster) => cluster !== waiter.cluster))
        if (!this.#shares(waiter, oldest)) return { type: 'skew', member: oldest, until };
    }
    return undefined;
  }

  /** No earlier wave is at work. That must not be because it has not begun, or has shown nothing. */
  #doubtOf(waiter: Waiter, summaries: Summary[]): Obstacle | undefined {
    const isVouchedFor = passes(waiter, 'canary');
    const laggard = summaries
      .flatMap(({ oldest, seen }) => (oldest.cluster === waiter.cluster ? [...seen] : []))
      .find(
        ([version, { stuck }]) =>
          lags(version, waiter.entry.version, waiter.seen) && !(stuck && isVouchedFor),
      );
    if (laggard) return { type: 'lagging', member: laggard[1] };
    if (isVouchedFor) return undefined;
    const unhealthy = summaries
      .flatMap((summary) => summary.unhealthy)
      .find((member) => this.#shares(waiter, member));
    if (unhealthy) return { type: 'unhealthy', member: unhealthy };
    if (summaries.some(({ tried }) => this.#shares(waiter, tried))) return undefined;
    const excused = summaries
      .map((summary) => summary.excused)
      .find((member) => this.#shares(waiter, member));
    return excused && { type: 'untried', member: excused };
  }
}
