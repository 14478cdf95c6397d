import type { V1SelfSubjectReview } from '@kubernetes/client-node';
import { approvalFor, canBeApproved, isApproved } from '../api/approval.ts';
import { type OwnerId, ownerKey } from '../api/keys.ts';
import { APPROVE_ANNOTATION } from '../api/resync.ts';
import { abridged } from '../runtime/abridged.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Outcome, outcomeOf, unlessIncomplete } from '../query/outcome.ts';
import { type Owner, summaryOf, titlesOf } from '../inspect/owner.ts';
import { awaitsPickUp, isSettling, isUnderWay, Progress } from '../inspect/progress.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError } from '../kube/errors.ts';
import { type OwnerRow, rowOf } from '../query/rows.ts';
import { select, type Selection } from '../inspect/selection.ts';
import { labelOfTarget, ownersOf, type Target } from '../inspect/target.ts';
import { SetupError } from '../runtime/errors.ts';
import { annotateRecords, PICK_UP } from './annotate-records.ts';
import { wait, type WaitOptions } from './wait.ts';

export interface ApproveOptions extends Partial<WaitOptions> {
  targets: Target[];
  /** Also pass a closed window, a copy that has not changed, and the lack of a canary. */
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

/** Lets the waiting changes of what the targets stand for past the gates of their policy. */
export async function approve(
  inspector: Inspector,
  options: ApproveOptions,
  signal?: AbortSignal,
): Promise<Approved> {
  const { targets, now, noSoak, dryRun = false, timeout = PICK_UP } = options;
  const [selection, by] = await Promise.all([
    select(inspector, targets, 'with copies'),
    dryRun ? undefined : userNameAt(inspector.client),
  ]);
  const progress = await catchUp(inspector, selection, Math.min(timeout || PICK_UP, PICK_UP), signal);
  // Of an owner that is named itself, everything is approved. Of any other, only the named sources are.
  const named = targets.flatMap((target) =>
    target.type === 'object' ? ownersOf(inspector.owners, target) : [],
  );
  const [whole, sources] = [new Set(named.map(({ id }) => ownerKey(id))), selection.sources()];
  const sourcesFor = ({ id }: Owner) => (whole.has(ownerKey(id)) ? undefined : sources);
  const isWaiting = (owner: Owner) => owner.record && canBeApproved(owner.record.status, sourcesFor(owner));
  const chosen = selection.owners().filter(isWaiting);
  const approved = chosen.map((owner) => ({
    ...rowOf(owner, progress),
    wave: owner.record?.status.rollout?.wave,
  }));
  if (dryRun) {
    const outcome = unlessIncomplete(inspector);
    return { report: { approved, owners: [], dryRun }, rows: [], notes: inspector.notes, outcome };
  }

  const moving = selection.owners().filter((owner) => isUnderWay(owner) || isSettling(owner));
  await annotateRecords('approve', chosen, (owner) => ({
    [APPROVE_ANNOTATION]:
      owner.record &&
      approvalFor(owner.record.status, inspector.clock.uuid(), {
        now,
        noSoak,
        by,
        sources: sourcesFor(owner),
      }),
  }));
  const awaited = { ...selection, owners: () => inspector.latest([...chosen, ...moving]) };
  const waited =
    options.wait && awaited.owners().length > 0
      ? await wait(
          inspector,
          awaited,
          { timeout, onProgress: options.onProgress, mayLackSources: true },
          signal,
        )
      : undefined;
  const late = () => inspector.latest(chosen).filter(awaitsPickUp);
  if (!waited) await inspector.waitUntil(() => late().length === 0, timeout, undefined, signal);

  const outdated = inspector
    .latest(chosen)
    .filter(
      (owner) =>
        isWaiting(owner) &&
        !awaitsPickUp(owner) &&
        owner.record &&
        !isApproved(owner.record.status, sourcesFor(owner)),
    );
  const notes = [...inspector.notes];
  if (outdated.length > 0)
    notes.push(`The content has changed again, and needs a new approval: ${abridged(titlesOf(outdated))}.`);
  const after = waited?.owners ?? inspector.latest(chosen);
  return {
    report: { approved, owners: after.map((owner) => ({ ...owner.id, ...summaryOf(owner) })), dryRun },
    rows: after.map((owner) => rowOf(owner, waited?.progress ?? progress)),
    notes,
    outcome: unlessIncomplete(inspector, waited?.outcome ?? outcomeOf(outdated, late())),
  };
}

/** As the server knows the user. Undefined where it does not tell, as before Kubernetes 1.28. */
async function userNameAt(client: KubeClient): Promise<string | undefined> {
  const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  try {
    const path = `/apis/${review.apiVersion}/selfsubjectreviews`;
    return (await client.create<V1SelfSubjectReview>(path, review)).status?.userInfo?.username;
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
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
