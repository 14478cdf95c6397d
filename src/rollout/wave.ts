import { compareVersions } from '../kube/resource-version.ts';
import { isBusy, isUnderWay, type Member } from './member.ts';

/** What later waves need to know of a wave's members in one place, whichever change they wait for. */
export interface PlaceSummary {
  /** The one whose copy changed first, or has not changed at all. */
  oldest: Member;
  /** One for each version of the source that was last seen. */
  seen: Map<string, Member>;
  /** One for each content that is read there. */
  parts: Map<string, Member>;
  /** Those with the latest change that was tried where that shows something, and where it does not. */
  tried?: Member;
  untried?: Member;
  /** They passed their soak, and have turned unhealthy since. */
  unhealthy: Member[];
}

export function hasChange({ entry }: Member): boolean {
  return entry !== undefined && !entry.undone;
}

/** By version where there is one, as a clock can go back. */
function isLater(member: Member, other: Member | undefined): boolean {
  if (!member.entry || !hasChange(member)) return false;
  if (!other?.entry || !hasChange(other)) return true;
  const [{ version, changedAt }, theirs] = [member.entry, other.entry];
  return version && theirs.version
    ? compareVersions(version, theirs.version) > 0
    : changedAt > theirs.changedAt;
}

function summarize(first: Member, members: Iterable<Member>): PlaceSummary {
  const summary: PlaceSummary = { oldest: first, seen: new Map(), parts: new Map(), unhealthy: [] };
  for (const member of members) {
    const { entry, seen, part } = member;
    if (isLater(summary.oldest, member)) summary.oldest = member;
    if (seen !== undefined) summary.seen.set(seen, member);
    if (part !== undefined) summary.parts.set(part, member);
    if (!entry || entry.undone) continue;
    const role = (entry.excused ?? entry.unproven) ? 'untried' : 'tried';
    if (isLater(member, summary[role])) summary[role] = member;
    // In its soak, a member's own plan judges its health.
    if (entry.soaked && !entry.excused && member.health === 'unhealthy') summary.unhealthy.push(member);
  }
  return summary;
}

/** The members of one wave of one rollout, kept so that no decision has to look at them all. */
export class WaveMembers {
  size = 0;
  readonly busy = new Set<string>();
  /** Those of the busy ones that have not begun their soak. */
  readonly unready = new Set<string>();
  readonly underWay = new Set<string>();
  readonly #places = new Map<string, { members: Set<Member>; summary?: PlaceSummary }>();

  add(member: Member): void {
    const members = this.#places.get(member.place)?.members ?? new Set<Member>();
    this.#places.set(member.place, { members: members.add(member) });
    this.size++;
    if (isBusy(member)) this.busy.add(member.key);
    if (isBusy(member) && !member.entry?.healthyAt) this.unready.add(member.key);
    if (isUnderWay(member)) this.underWay.add(member.key);
  }

  delete(member: Member): void {
    const members = this.#places.get(member.place)?.members;
    if (!members?.delete(member)) return;
    if (members.size > 0) this.#places.set(member.place, { members });
    else this.#places.delete(member.place);
    this.size--;
    for (const keys of [this.busy, this.unready, this.underWay]) keys.delete(member.key);
  }

  *members(): Generator<Member> {
    for (const { members } of this.#places.values()) yield* members;
  }

  *summaries(wanted: (place: string) => boolean = () => true): Generator<PlaceSummary> {
    for (const [place, group] of this.#places) {
      const [first] = group.members;
      if (first && wanted(place)) yield (group.summary ??= summarize(first, group.members));
    }
  }
}
