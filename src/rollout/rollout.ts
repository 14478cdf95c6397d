import { failureId } from '../api/approval.ts';
import { ASKED, type Failure, type Halt } from '../api/rollout-entry.ts';
import { hasFailed, isOpen } from './entries.ts';
import { failureOf, isSameChange, isTwin, lags, type Member, type Waiter } from './member.ts';
import { type RolloutPolicy, slotsOf } from './policy.ts';
import { hasChange, type PlaceSummary, WaveMembers } from './wave.ts';

/** What an approval may pass, besides what every approval does. */
export type Pass = 'skew' | 'canary' | 'window' | 'soak' | 'earlier-failures';

/** Why a waiter may not go. `member` is the one that it waits for. */
export type Obstacle =
  /** With `provisional`, the member that failed has yet to see the waiter's content, which may be the correction. */
  | { type: 'halted'; halt: Halt; provisional?: boolean }
  /** An earlier wave's copy of the source has not changed, or with `diverged` has not got this content in time. */
  | { type: 'skew'; member: Member; until: number }
  | { type: 'diverged'; member: Member }
  /** An earlier wave is at work. With `unready`, its soak is not waited for. */
  | { type: 'wave' | 'unready'; wave: number }
  /** It has yet to see the change, has turned unhealthy, or is all that was tried and shows nothing. */
  | { type: 'lagging' | 'unhealthy' | 'untried'; member: Member }
  /** The members of an earlier wave that had the change have left it, or its selector matches no owner at all. */
  | { type: 'gone' | 'empty'; wave: number }
  | { type: 'slot' };

/** What a wave's members show about a waiter's change. */
export interface WaveEvidence {
  tried: boolean;
  untried?: Member;
  /** One has the content and no entry for it, so it came after the change. */
  joinedLate: boolean;
}

export function passes({ approval }: Pick<Waiter, 'approval'>, pass: Pass): boolean {
  return approval?.passes.includes(pass) ?? false;
}

function isOverruled(waiter: Waiter, halt: Halt): boolean {
  const { at = '', failures = [] } = waiter.approval ?? {};
  return failures.includes(failureId(halt)) || (passes(waiter, 'earlier-failures') && halt.at <= at);
}

/** The owners of one policy that read one source, in whichever cluster, or that read sources of one credential. */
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

  /** The failures that stop the waiter. One that has failed itself already has the content, and may try again. */
  *haltsOf(waiter: Waiter): Generator<Obstacle & { type: 'halted' }, undefined> {
    if (hasFailed(waiter.entry)) return;
    const { haltedBy } = waiter.entry;
    if (haltedBy && !isOverruled(waiter, haltedBy) && !this.#isCorrected(waiter, haltedBy))
      yield { type: 'halted', halt: haltedBy };
    for (const member of this.#failed) {
      const failure = failureOf(member);
      if (!failure || member.key === waiter.key || !this.#concerns(waiter, member, failure)) continue;
      const { reason, at, changedAt, of } = failure;
      const halt = {
        owner: member.key,
        name: of ? `${of}, below ${member.name},` : member.name,
        reason,
        at,
        changedAt,
      };
      const provisional =
        member.place === waiter.place && lags(member.seen ?? '', waiter.entry.version, waiter.seen);
      if (!isOverruled(waiter, halt)) yield { type: 'halted', halt, provisional };
    }
  }

  /** What keeps it back, other than a halt, a lack of evidence or `maxUpdate`. It has had its change for `waited`. */
  obstacleOf(waiter: Waiter, now: number, waited: number): Obstacle | undefined {
    const earlier = this.waves.slice(0, waiter.wave);
    const skew = this.#skewOf(waiter, earlier, now, waited);
    if (skew) return skew;
    const type = passes(waiter, 'soak') ? 'unready' : 'wave';
    const wave = earlier
      .map(({ busy, unready }) => (type === 'wave' ? busy : unready))
      .findIndex((keys) => keys.size > Number(keys.has(waiter.key)));
    if (wave >= 0) return { type, wave };
    return this.#doubtOf(
      waiter,
      earlier.flatMap((each) => [...each.summaries()]),
    );
  }

  evidenceIn(wave: number, waiter: Waiter): WaveEvidence {
    const summaries = [...(this.waves[wave]?.summaries() ?? [])];
    const hasContent = ({ oldest, parts, seen }: PlaceSummary) =>
      oldest.place === waiter.place
        ? parts.get(waiter.part ?? '')
        : [...seen.values()].find(
            ({ contents }) => contents.length === 1 && contents[0] === waiter.contents[0],
          );
    const peer = summaries.map(hasContent).find(Boolean);
    return {
      tried: summaries.some(({ tried }) => this.#shares(waiter, tried)),
      untried: summaries.map(({ untried }) => untried).find((member) => this.#shares(waiter, member)),
      joinedLate: peer !== undefined && !waiter.entry.reverts && !this.#shares(waiter, peer),
    };
  }

  hasSlotFor(waiter: Waiter): boolean {
    const underWay = this.waves[waiter.wave]?.underWay ?? new Set();
    return underWay.has(waiter.key) || underWay.size < this.slots(waiter.wave);
  }

  /** The object that they both read has had new content, and the one that failed has been given it. */
  #isCorrected(waiter: Waiter, { owner, changedAt }: Halt): boolean {
    const { place, entry } = this.members.get(owner) ?? {};
    return place === waiter.place && entry?.startedAt !== undefined && entry.changedAt !== changedAt;
  }

  #concerns(waiter: Waiter, member: Member, failure: Failure): boolean {
    const {
      failedWith,
      contents: [theirs],
    } = member;
    if (failedWith && isTwin(waiter, member)) {
      const [content] = waiter.contents;
      // The member is trying the same content again, or has not been corrected since it failed.
      if (failure.until) return content === failedWith && theirs !== failedWith;
      return content === failedWith || (content === theirs && waiter.since.slice(0, -1).includes(failedWith));
    }
    if (failure.until && (member.place === waiter.place || failure.until <= waiter.entry.changedAt))
      return false;
    // However late a copy changes, it must not get what the canary is still failing with.
    const isFailing =
      !failure.until && (member.health === 'unhealthy' || (member.entry && isOpen(member.entry)));
    return isSameChange(waiter, member, failure, isFailing || failure.of ? Infinity : this.policy.skew);
  }

  #shares(waiter: Waiter, member: Member | undefined): boolean {
    if (!member?.entry || !hasChange(member)) return false;
    if (isTwin(waiter, member)) return member.contents[0] === waiter.contents[0];
    // A copy that is late with an undo, which the waiter needed no trigger for, has not had the change after it.
    if (member.place !== waiter.place && member.entry.reverts && !waiter.entry.reverts) return false;
    return isSameChange(waiter, member, member.entry, this.policy.skew);
  }

  /** After `skew`, a wave goes without a copy whose content says nothing, but never without a twin. */
  #skewOf(waiter: Waiter, earlier: WaveMembers[], now: number, waited: number): Obstacle | undefined {
    if (this.source === ASKED || passes(waiter, 'skew')) return undefined;
    const until = now + this.policy.skew - waited;
    for (const wave of earlier) {
      for (const { oldest, seen } of wave.summaries((place) => place !== waiter.place)) {
        const twins = [...seen.values()].filter((member) => isTwin(waiter, member));
        const differing = twins.find(({ contents }) => contents[0] !== waiter.contents[0]);
        if (differing && now >= until) return { type: 'diverged', member: differing };
        const member = differing ?? (twins.length > 0 || this.#shares(waiter, oldest) ? undefined : oldest);
        if (member && now < until) return { type: 'skew', member, until };
      }
    }
    return undefined;
  }

  /** No earlier wave is at work. That must not be because it has not begun, or has broken down since. */
  #doubtOf(waiter: Waiter, summaries: PlaceSummary[]): Obstacle | undefined {
    const isVouchedFor = passes(waiter, 'canary');
    const laggard = summaries
      .flatMap(({ oldest, seen }) => (oldest.place === waiter.place ? [...seen] : []))
      .find(
        ([version, { stuck }]) =>
          lags(version, waiter.entry.version, waiter.seen) && !(stuck && isVouchedFor),
      );
    if (laggard) return { type: 'lagging', member: laggard[1] };
    const unhealthy = summaries
      .flatMap((summary) => summary.unhealthy)
      .find((member) => this.#shares(waiter, member));
    return unhealthy && !isVouchedFor ? { type: 'unhealthy', member: unhealthy } : undefined;
  }
}
