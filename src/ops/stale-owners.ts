import { audit, type AuditOptions } from '../audit/audit.ts';
import { titleOfLink } from '../audit/conclusion.ts';
import { abridged } from '../runtime/abridged.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { isUnderWay } from '../inspect/progress.ts';
import type { Target } from '../inspect/target.ts';
import type { Choice } from './trigger.ts';

/** The owners that an audit finds stale. The record's verdict counts where the user may not read what the controller has. */
export async function staleOwners(
  inspector: Inspector,
  targets: Target[],
  options: AuditOptions,
): Promise<Choice> {
  const { links, lacked } = await audit(inspector, targets, options);
  const verdictOf = ({ finding: { verdict }, owner }: (typeof links)[number]) => {
    const recorded = owner?.record?.status.verification?.verdict;
    return verdict === 'Unknown' && recorded === 'Stale' ? recorded : verdict;
  };
  const stale = links.filter((link) => verdictOf(link) === 'Stale');
  const untracked = stale.filter(({ owner }) => !owner || owner.untracked).map(titleOfLink);
  const underWay = stale.filter(({ owner }) => owner && isUnderWay(owner)).map(titleOfLink);
  const notes = [
    untracked.length > 0 &&
      `Stale, but not tracked: ${abridged(untracked)}. Restart or redeploy them yourself.`,
    underWay.length > 0 && `Stale, but already Pending or Resyncing: ${abridged(underWay)}.`,
    lacked.length > 0 && `The records decided where these rights were lacking: ${abridged(lacked)}.`,
  ].filter((note) => note !== false);
  return {
    owners: stale.flatMap(({ owner }) => (owner && !isUnderWay(owner) ? owner : [])),
    notes,
    unjudged: links
      .filter((link) => verdictOf(link) === 'Unknown' && link.owner?.record && !isUnderWay(link.owner))
      .map(titleOfLink),
  };
}
