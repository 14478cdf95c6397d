import { approvalFor, isApproved } from '../api/approval.ts';
import { type OwnerId, ownerKey } from '../api/keys.ts';
import { APPROVE_ANNOTATION } from '../api/resync.ts';
import { abridged } from '../runtime/abridged.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Outcome, outcomeOf, unlessIncomplete } from '../query/outcome.ts';
import { type Owner, summaryOf, titlesOf } from '../inspect/owner.ts';
import { awaitsPickUp, isUnderWay, Progress } from '../inspect/progress.ts';
import { rolloutsOf } from '../query/rollout-progress.ts';
import { type OwnerRow, rowOf } from '../query/rows.ts';
import { select, type Selection } from '../inspect/selection.ts';
import { labelOfTarget, type Target } from '../inspect/target.ts';
import { SetupError } from '../runtime/errors.ts';
import { annotateRecords, PICK_UP } from './annotate-records.ts';
import type { WaitOptions } from './wait.ts';

export interface ApproveOptions extends Partial<WaitOptions> {
  targets: Target[];
  /** Also pass a closed window. */
  now?: boolean;
  /** Also skip the soak of each wave. */
  noSoak?: boolean;
  dryRun?: boolean;
  /** Wait for the outcome, and not only until the controller has taken the approval up. */
  wait?: boolean;
}

export interface Approved {
  report: {
    /** As they were before. */
    approved: (OwnerRow & { wave?: number })[];
    owners: (OwnerId & ReturnType<typeof summaryOf>)[];
    dryRun: boolean;
  };
  /** The rows of `report.owners`. */
  rows: OwnerRow[];
  notes: string[];
  outcome: Outcome;
}

/** It has a change under a policy that it has not been triggered for. */
function isWaiting({ record }: Owner): boolean {
  const { request, rollout, stage } = record?.status ?? {};
  return Boolean(request && rollout && (!request.startedAt || stage === 'gated'));
}

/** Lets the waiting changes of what the targets stand for past the gates of their policy. */
export async function approve(
  inspector: Inspector,
  options: ApproveOptions,
  signal?: AbortSignal,
): Promise<Approved> {
  const { targets, wait, onProgress, now = false, dryRun = false, timeout = PICK_UP } = options;
  const selection = await select(inspector, targets, 'with copies');
  const progress = await catchUp(inspector, selection, Math.min(timeout || PICK_UP, PICK_UP), signal);
  const chosen = selection.owners().filter(isWaiting);
  const approved = chosen.map((owner) => ({
    ...rowOf(owner, progress),
    wave: owner.record?.status.rollout?.wave,
  }));
  const keys = new Set(chosen.map(({ id }) => ownerKey(id)));
  let [after, late]: [Owner[], Owner[]] = [[], []];
  if (!dryRun) {
    await annotateRecords('approve', chosen, ({ record }) => ({
      [APPROVE_ANNOTATION]: record && approvalFor(record.status, inspector.clock.uuid(), { now }),
    }));
    const isSettled = () => {
      after = inspector.owners.filter(({ id }) => keys.has(ownerKey(id)));
      late = after.filter((owner) => awaitsPickUp(owner) || (wait && isUnderWay(owner)));
      onProgress?.({ owners: after, late, rollouts: rolloutsOf(inspector.owners, after) });
      return late.length === 0;
    };
    await inspector.waitUntil(isSettled, timeout, undefined, signal);
  }

  const outdated = after.filter(
    (owner) => isWaiting(owner) && !awaitsPickUp(owner) && owner.record && !isApproved(owner.record.status),
  );
  const notes = [...inspector.notes];
  if (outdated.length > 0)
    notes.push(`The content has changed again, and needs a new approval: ${abridged(titlesOf(outdated))}.`);
  return {
    report: { approved, owners: after.map((owner) => ({ ...owner.id, ...summaryOf(owner) })), dryRun },
    rows: after.map((owner) => rowOf(owner, progress)),
    notes,
    outcome: unlessIncomplete(inspector, outcomeOf(wait ? after : outdated, late)),
  };
}

/** An approval is for what the records hold, so they must first have every write that was made before it. */
async function catchUp(
  inspector: Inspector,
  selection: Selection,
  timeout: number,
  signal?: AbortSignal,
): Promise<Progress> {
  if (!selection.owners().some(({ record }) => record)) {
    const labels = abridged(selection.targets.map(labelOfTarget));
    throw new SetupError(
      `cannot approve ${labels}: no tracked owner was found. The "why" command says more.`,
    );
  }
  const progress = new Progress(inspector.sources, selection.includesSource);
  const behind = () => selection.owners().filter((owner) => progress.unseen(owner).length > 0);
  if (await inspector.waitUntil(() => behind().length === 0, timeout, undefined, signal)) return progress;
  throw new SetupError(
    `the controller has not seen the last change for ${abridged(titlesOf(behind()))}: check that it runs`,
  );
}
