// Says what an approval, a window or a hold keeps waiting, and approves where the user has asked for that.
import { canBeApproved, isApproved } from '../../api/approval.ts';
import { REASONS } from '../../api/reasons.ts';
import type { Round } from '../../audit/audit.ts';
import { titleOfNode } from '../../graph/model.ts';
import { type Owner, summaryOf } from '../../inspect/owner.ts';
import type { Target } from '../../inspect/target.ts';
import { abridged } from '../../runtime/abridged.ts';
import { once } from '../../runtime/remembered.ts';
import { approve } from '../approve.ts';
import { hasFailed } from './trouble.ts';

const WAITS: Record<string, string> = {
  [REASONS.awaitingApproval]: 'an approval, which "gitops-resync approve" or --now gives',
  [REASONS.outsideWindow]: 'a window, which --now passes',
  [REASONS.held]: 'a hold to be lifted',
};

export class Approvals {
  readonly #options: { now?: boolean; noSoak?: boolean };
  readonly #say: (message: string) => void;
  /** The requests that have been approved. */
  readonly #approved = new Set<string | undefined>();

  constructor(options: { now?: boolean; noSoak?: boolean }, say: (message: string) => void) {
    [this.#options, this.#say] = [options, say];
  }

  async advance({ estate }: Round, signal: AbortSignal): Promise<void> {
    const { now, noSoak } = this.#options;
    const { graph, owners, sources, inspector } = estate;
    const isOpen = ({ record }: Owner) =>
      record && canBeApproved(record.status) && !isApproved(record.status);
    const gated =
      now || noSoak
        ? [...owners].filter(
            ([, owner]) => isOpen(owner) && !this.#approved.has(owner.record?.status.request?.token),
          )
        : [];
    // An approval also passes a halt and bad values, which the user has not seen.
    if (gated.length > 0 && ![...owners.values()].some(hasFailed)) {
      const read = gated.flatMap(([id]) => graph.edgesTo(id).flatMap(({ from }) => sources.get(from) ?? []));
      const targets = [...new Set(read)].map(({ source }): Target => ({ type: 'source', source }));
      if (targets.length > 0) await approve(inspector, { targets, now, noSoak }, signal);
      for (const [, { record }] of gated) this.#approved.add(record?.status.request?.token);
      return this.#say('Approved the change.');
    }
    const waiting = new Map<string, string[]>();
    for (const [id, owner] of owners) {
      const [cause, node] = [WAITS[summaryOf(owner).reason], graph.nodes.get(id)];
      if (cause && node) once(waiting, cause, () => []).push(titleOfNode(node));
    }
    for (const [cause, titles] of waiting) this.#say(`Waiting for ${cause}: ${abridged(titles.sort(), 3)}.`);
  }
}
