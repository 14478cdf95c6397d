import type { Phase } from '../api/resync.ts';
import { abridged } from '../runtime/abridged.ts';
import { type Gap, gapsOf } from './gaps.ts';
import { readChain } from '../inspect/chain.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Outcome, outcomeOf, unlessIncomplete } from './outcome.ts';
import { localSourcesOf, type Owner, titlesOf } from '../inspect/owner.ts';
import type { Presence } from '../inspect/presence.ts';
import { Progress } from '../inspect/progress.ts';
import { type RolloutProgress, rolloutsOf } from './rollout-progress.ts';
import { generatorWarnings, type RolloutWarning } from './rollout-warnings.ts';
import { type OwnerRow, rowOf } from './rows.ts';
import type { Selection } from '../inspect/selection.ts';

export interface StatusReport {
  controller: Presence['state'];
  owners: OwnerRow[];
  rollouts: RolloutProgress[];
  gaps: Gap[];
  warnings: RolloutWarning[];
}

export interface StatusOptions {
  /** Only the rows in these phases are reported. */
  phases?: Phase[];
  /** What a wait has ended with. */
  waited?: { owners: Owner[]; progress: Progress; outcome: Outcome };
}

export interface Status {
  report: StatusReport;
  /** The rows of every phase. */
  all: OwnerRow[];
  notes: string[];
  outcome: Outcome;
}

export async function status(
  inspector: Inspector,
  selection: Selection,
  { phases, waited }: StatusOptions,
): Promise<Status> {
  await readChain(inspector, selection);
  const progress = waited?.progress ?? new Progress(inspector.sources, selection.includesSource);
  const chosen = waited ? inspector.latest(waited.owners) : selection.owners();
  const owners = listed(chosen, selection);
  const all = owners.map((owner) => rowOf(owner, progress));
  const report = {
    controller: inspector.presence.state,
    owners: inPhases(all, phases),
    rollouts: rolloutsOf(inspector.owners, owners),
    gaps: gapsOf(chosen, inspector, selection),
    warnings: await generatorWarnings(
      inspector,
      chosen.flatMap(localSourcesOf).filter(selection.includesSource),
    ),
  };
  const notes = [...inspector.notes, ...limitsOf(inspector, selection, waited ? owners : [])];
  return {
    report,
    all,
    notes,
    outcome: unlessIncomplete(inspector, waited?.outcome ?? outcomeOf(owners, [])),
  };
}

/** An owner that is not tracked has a row only if it was asked about. */
export function listed(owners: Owner[], { targets }: Selection): Owner[] {
  return owners.filter((owner) => !owner.untracked || targets.length > 0);
}

export function inPhases(rows: OwnerRow[], phases: Phase[] | undefined): OwnerRow[] {
  return phases ? rows.filter(({ phase }) => phase && phases.includes(phase)) : rows;
}

function limitsOf(
  { rules: { namespaces }, namespace }: Inspector,
  { targets }: Selection,
  awaited: Owner[],
): string[] {
  const remote = awaited.filter(({ elsewhere, record }) => elsewhere && record);
  return [
    namespaces.length > 0 &&
      !namespace &&
      targets.length === 0 &&
      `Only the namespaces in --namespaces are covered: ${abridged(namespaces)}.`,
    remote.length > 0 &&
      `A write in another cluster cannot be seen from here, and may be still to come for ${abridged(titlesOf(remote))}.`,
  ].filter((note) => note !== false);
}
