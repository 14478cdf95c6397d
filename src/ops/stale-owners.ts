import { Auditor, type AuditOptions } from '../audit/audit.ts';
import { titleOfNode } from '../graph/model.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { isUnderWay } from '../inspect/progress.ts';
import type { Target } from '../inspect/target.ts';
import { abridged } from '../runtime/abridged.ts';
import type { Choice } from './trigger.ts';

/** The owners that an audit finds stale. The record's verdict counts where the user may not read what the controller has. */
export async function staleOwners(
  inspector: Inspector,
  targets: Target[],
  options: AuditOptions,
): Promise<Choice> {
  const auditor = new Auditor(inspector, { ...options, confirm: true });
  const { estate, findings } = await auditor.round(targets).finally(() => auditor.close());
  const judged = [...estate.graph.nodes.values()]
    .filter(({ role }) => role === 'owner' || role === 'workload')
    .map((node) => {
      const [owner, found] = [estate.owners.get(node.id), findings.get(node.id)?.verdict];
      const recorded = owner?.record?.status.verification?.verdict;
      return {
        title: titleOfNode(node),
        owner,
        verdict: found === 'Unknown' && recorded === 'Stale' ? recorded : found,
      };
    });
  const titles = (rows: typeof judged) => rows.map(({ title }) => title).sort();
  const stale = judged.filter(({ verdict }) => verdict === 'Stale');
  const untracked = titles(stale.filter(({ owner }) => !owner || owner.untracked));
  const underWay = titles(stale.filter(({ owner }) => owner && isUnderWay(owner)));
  const notes = [
    untracked.length > 0 &&
      `Stale, but not tracked: ${abridged(untracked)}. Restart or redeploy them yourself.`,
    underWay.length > 0 && `Stale, but already Pending or Resyncing: ${abridged(underWay)}.`,
    estate.lacked.size > 0 &&
      `The records decided where these rights were lacking: ${abridged([...estate.lacked])}.`,
  ].filter((note) => note !== false);
  return {
    owners: stale.flatMap(({ owner }) => (owner && !isUnderWay(owner) ? owner : [])),
    notes,
    unjudged: titles(
      judged.filter(({ verdict, owner }) => verdict === 'Unknown' && owner?.record && !isUnderWay(owner)),
    ),
  };
}
