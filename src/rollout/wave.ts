import { hasFailed } from './entries.ts';
import { isBusy, isUnderWay, type Member } from './member.ts';

/** What later waves need to know of a wave's members in one cluster, whichever change they wait for. */
export interface Summary {
  /** The one whose copy changed first, or has not changed at all. */
  oldest: Member;
  /** One for each version of the source that was last seen. */
  seen: Map<string, Member>;
  /** Those with the latest change that was tried on a healthy owner, and on an unhealthy one. */
  tried?: Member;
  excused?: Member;
  /** They passed their soak, and have turned unhealthy since. */
  unhealthy: Member[];
}

export function changedAtOf({ entry }: Member): string {
  return !entry || entry.undone ? '' : entry.changedAt;
}

function summarize(first: Member, members: Iterable<Member>): Summary {
  const summary: Summary = { oldest: first, seen: new Map(), unhealthy: [] };
  for (const member of members) {
    const { entry, seen } = member;
    const changedAt = changedAtOf(member);
    if (changedAt < changedAtOf(summary.oldest)) summary.oldest = member;
    if (seen !== undefined) summary.seen.set(seen, member);
    if (!entry || !changedAt) continue;
    const role = entry.excused ? 'excused' : 'tried';
    if (changedAt > changedAtOf(summary[role] ?? { ...member, entry: undefined })) summary[role] = member;
    if (!entry.excused && !hasFailed(entry) && member.health === 'unhealthy') summary.unhealthy.push(member);
  }
  return summary;
}

/** The members of one wave of one rollout, kept so that no decision has to look at them all. */
export class WaveMembers {
  size = 0;
  readonly busy = new Set<string>();
  readonly underWay = new Set<string>();
  readonly #clusters = new Map<string, { members: Set<Member>; summary?: Summary }>();

  add(member: Member): void {
    const members = this.#clusters.get(member.cluster)?.members ?? new Set<Member>();
    this.#clusters.set(member.cluster, { members: members.add(member) });
    this.size++;
    if (isBusy(member)) this.busy.add(member.key);
    if (isUnderWay(member)) this.underWay.add(member.key);
  }

  delete(member: Member): void {
    const members = this.#clusters.get(member.cluster)?.members;
    if (!members?.delete(member)) return;
    if (members.size > 0) this.#clusters.set(member.cluster, { members });
    else this.#clusters.delete(member.cluster);
    this.size--;
    this.busy.delete(member.key);
    this.underWay.delete(member.key);
  }

  *members(): Generator<Member> {
    for (const { members } of this.#clusters.values()) yield* members;
  }

  *summaries(wanted: (cluster: string) => boolean = () => true): Generator<Summary> {
    for (const [cluster, group] of this.#clusters) {
      const [first] = group.members;
      if (first && wanted(cluster)) yield (group.summary ??= summarize(first, group.members));
    }
  }
}
