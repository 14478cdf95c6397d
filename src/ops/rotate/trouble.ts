// When a rotation cannot finish: something has failed, or only a person can do what is left.
import { REASONS } from '../../api/reasons.ts';
import type { Round } from '../../audit/audit.ts';
import type { Blocker } from '../../audit/conclusion.ts';
import { type GraphNode, titleOfNode } from '../../graph/model.ts';
import { type Owner, summaryOf } from '../../inspect/owner.ts';
import { isTroubled } from '../../inspect/progress.ts';
import { FINDINGS } from '../../verify/finding.ts';
import { awaitsController, hasSeenSources } from './restarts.ts';

/** These pass by themselves, or with the outage that has caused them. */
const PASSING: string[] = [
  FINDINGS.notRead,
  FINDINGS.notLookedAt,
  FINDINGS.clusterUnreachable,
  FINDINGS.keepsChanging,
  FINDINGS.deployUnderWay,
  FINDINGS.releaseNotDeployed,
  FINDINGS.rolloutUnderWay,
  FINDINGS.copyBehind,
];

/** An approval is awaited, and is no failure. */
export function hasFailed(owner: Owner): boolean {
  return isTroubled(owner) && summaryOf(owner).reason !== REASONS.awaitingApproval;
}

/** A sentence on what has failed on the new content. A failure on earlier content is what a rotation may be mending. */
export async function failureIn(
  round: Round,
  isNew: (id: string) => boolean,
  changedAt: number,
): Promise<string | undefined> {
  const { graph, owners } = round.estate;
  const title = (id: string) => titleOfNode(graph.nodes.get(id) as GraphNode);
  for (const [id, { failing, workload }] of round.judged) {
    if (failing && isNew(id) && workload.pods.some(({ pod }) => !pod.ready && pod.createdAt >= changedAt))
      return `The new pods of ${title(id)} do not become ready.`;
  }
  const isHalted = (owner: Owner) => summaryOf(owner).reason === REASONS.rolloutHalted;
  // The owner that has failed says more than those that its failure holds back.
  const troubled = [...owners]
    .filter(([, owner]) => hasFailed(owner))
    .sort(([, a], [, b]) => Number(isHalted(a)) - Number(isHalted(b)));
  for (const [id, owner] of troubled) {
    if (!isNew(id) || !(await hasSeenSources(id, round))) continue;
    const { phase, reason, message } = summaryOf(owner);
    if (isHalted(owner)) return `The rollout has halted before ${title(id)}. ${message}`;
    const halt = troubled.some(([, other]) => isHalted(other)) ? ', and the rollout has halted' : '';
    return `${title(id)} is ${phase} (${reason}) with the new content${halt}. ${message}`;
  }
  return undefined;
}

export interface Outlook {
  /** The nodes that `rotate` has yet to act on. */
  pending: ReadonlySet<string>;
  /** By the wall clock. */
  deadline: number;
}

/** Whether anything is under way, or will be, that can lift this blocker. */
export async function mayPass(
  { node = '', reason, notBefore }: Blocker,
  round: Round,
  outlook: Outlook,
): Promise<boolean> {
  if (PASSING.includes(reason) || outlook.pending.has(node) || (await awaitsController(node, round)))
    return true;
  const { production } = round.estate.producers.get(node) ?? {};
  if (production)
    return (
      !production.frozen &&
      notBefore !== Infinity &&
      (notBefore ?? 0) <= outlook.deadline &&
      reason !== FINDINGS.pinned
    );
  const { next } = round.judged.get(node) ?? {};
  return next === 'rollout' || next === 'end';
}
