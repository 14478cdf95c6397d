import { ownerKey } from '../api/keys.ts';
import { TRIGGER_ANNOTATION } from '../api/resync.ts';
import { abridged } from '../runtime/abridged.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Outcome, outcomeOf, unlessIncomplete } from '../query/outcome.ts';
import { localSourcesOf, type Owner, summaryOf, titlesOf } from '../inspect/owner.ts';
import { awaitsPickUp, isUnderWay, Progress } from '../inspect/progress.ts';
import { type OwnerRow, rowOf } from '../query/rows.ts';
import { select } from '../inspect/selection.ts';
import { labelOfTarget, ownersOf, type Target } from '../inspect/target.ts';
import { SetupError } from '../runtime/errors.ts';
import { annotateRecords, PICK_UP } from './annotate-records.ts';

/** The owners that a test has chosen, and what it could not judge. */
export interface Choice {
  owners: Owner[];
  notes: string[];
  unjudged: string[];
}

export interface TriggerOptions {
  targets: Target[];
  /** Chooses among what the targets stand for, as `--stale` does. */
  choose?: () => Promise<Choice>;
  /** Only what the controller has never redeployed. */
  baselined?: boolean;
  dryRun?: boolean;
  /** Wait for the outcome, and not only until the controller has taken the request up. */
  wait?: boolean;
  /** In milliseconds; 0 is for ever. Default: 30 s. */
  timeout?: number;
  onProgress?: (late: Owner[]) => void;
}

export interface TriggerReport {
  owners: (OwnerRow & { reach?: string })[];
  dryRun: boolean;
}

/** Asks the controller to resync the owners that the targets stand for. */
export async function trigger(
  inspector: Inspector,
  options: TriggerOptions,
  signal?: AbortSignal,
): Promise<{ report: TriggerReport; notes: string[]; outcome: Outcome }> {
  const { targets, baselined, wait, dryRun = false, timeout = PICK_UP } = options;
  const selection = await select(inspector, targets);
  checkTargets(inspector.owners, targets);
  const choice = (await options.choose?.()) ?? { owners: selection.owners(), notes: [], unjudged: [] };
  const chosen = choice.owners.filter(
    ({ record }) => record && !(baselined && (record.status.lastResync ?? record.status.request)),
  );
  const reaches = reachesOf(inspector, chosen);
  const current = () => inspector.owners.filter(({ id, record }) => record && reaches.has(ownerKey(id)));
  let late: Owner[] = [];
  if (!dryRun) {
    const annotations = { [TRIGGER_ANNOTATION]: inspector.clock.uuid() };
    await annotateRecords('trigger', chosen, () => annotations);
    const isSettled = () => {
      late = current().filter((owner) => awaitsPickUp(owner) || (wait && isUnderWay(owner)));
      options.onProgress?.(late);
      return late.length === 0;
    };
    await inspector.waitUntil(isSettled, timeout, undefined, signal);
    if (wait) await inspector.sources.refresh(current().flatMap(localSourcesOf));
  }

  const progress = new Progress(inspector.sources);
  const owners = current().map((owner) => ({
    ...rowOf(owner, progress),
    reach: reaches.get(ownerKey(owner.id)),
  }));
  const outcome = outcomeOf(wait && !dryRun ? current() : [], late);
  return {
    report: { owners, dryRun },
    notes: [...inspector.notes, ...choice.notes, ...notesOn(choice.owners, late)],
    outcome: unlessIncomplete(inspector, unlessUnjudged(outcome, choice.unjudged)),
  };
}

/** By `ownerKey`: what each trigger redeploys, if that is more than the owner. */
function reachesOf({ forecaster }: Inspector, chosen: Owner[]): Map<string, string | undefined> {
  const keys = new Set(chosen.map(({ id }) => ownerKey(id)));
  const reachOf = (owner: Owner) =>
    owner.forecast ? forecaster.ofResync(owner, keys)?.reach : owner.tracking?.description.reach;
  return new Map(chosen.map((owner) => [ownerKey(owner.id), reachOf(owner)]));
}

function notesOn(candidates: Owner[], late: Owner[]): string[] {
  const early = titlesOf(candidates.filter(({ record, untracked }) => !record && !untracked));
  return [
    late.length > 0 && 'The request stays, and is carried out when the controller can.',
    early.length > 0 &&
      `Left out, for want of a record: ${abridged(early)}. Run this again once they have one.`,
  ].filter((note) => note !== false);
}

function unlessUnjudged(outcome: Outcome, unjudged: string[]): Outcome {
  if (outcome.result !== 'ok' || unjudged.length === 0) return outcome;
  const complaint = `cannot tell whether these are stale, so they were left out: ${abridged(unjudged)}; "audit" says why`;
  return { result: 'unknown', complaint };
}

/** Before anything is written, so that a mistake in one argument triggers nothing. */
function checkTargets(owners: Owner[], targets: Target[]): void {
  for (const target of targets) {
    const found = ownersOf(owners, target);
    if (found.some(({ record }) => record)) continue;
    const cause = found[0] ? summaryOf(found[0]).message : 'No tracked owner follows it.';
    throw new SetupError(`cannot trigger ${labelOfTarget(target)}: ${cause} The "why" command says more.`);
  }
}
