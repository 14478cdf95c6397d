import { REASONS } from '../api/reasons.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Owner, referencesOf } from '../inspect/owner.ts';
import { awaitsPickUp, isSettling, isTroubled, isUnderWay, Progress } from '../inspect/progress.ts';
import type { Selection } from '../inspect/selection.ts';
import { labelOfTarget } from '../inspect/target.ts';
import { type Outcome, outcomeOf } from '../query/outcome.ts';
import { type RolloutProgress, rolloutsOf } from '../query/rollout-progress.ts';
import { SetupError } from '../runtime/errors.ts';
import { Downstream } from './downstream.ts';

/** A rendered source that something else keeps writing must not make the wait endless. */
const MOST_STAGES = 8;

export interface WaitOptions {
  /** In milliseconds; 0 is for ever. */
  timeout: number;
  /** A source that the user may not read is no error. Its last write is then taken as seen. */
  mayLackSources?: boolean;
  /** Called whenever an owner may have moved. */
  onProgress?: (progress: WaitProgress) => void;
}

export interface WaitProgress {
  /** Everything that is waited for, with those further down the chain that are known so far. */
  owners: Owner[];
  /** Those of them that have not settled. */
  late: Owner[];
  rollouts: RolloutProgress[];
}

export interface Waited extends WaitProgress {
  outcome: Outcome;
  /** Knows which writes were waited for. */
  progress: Progress;
}

/**
 * Waits until every write so far is delivered, and then for what that has changed further down: the owners that
 * follow a rendered source, and those that are rendered themselves. It ends early when a rollout has halted.
 */
export async function wait(
  inspector: Inspector,
  selection: Selection,
  { timeout, onProgress, mayLackSources }: WaitOptions,
  signal?: AbortSignal,
): Promise<Waited> {
  inspector.requireInstall();
  await inspector.widen();
  const progress = new Progress(inspector.sources, selection.includesSource);
  const downstream = new Downstream(inspector, progress);
  const all = () => [...new Set([...selection.owners(), ...downstream.owners()])];
  const tracked = () => all().filter((owner) => !owner.untracked && !owner.recordHidden);
  if (tracked().length === 0) {
    const where = selection.targets.map(labelOfTarget).join(', ') || inspector.namespace || 'this cluster';
    throw new SetupError(
      `found no tracked owner to wait for (${where}): check -n, and ask "gitops-resync why"`,
    );
  }
  let state: WaitProgress = { owners: [], late: [], rollouts: [] };
  let stages = 0;
  const isSettled = async () => {
    for (;;) {
      await Promise.all([progress.learnVersions(tracked(), mayLackSources), downstream.refresh()]);
      await inspector.learnRefusals(tracked());
      const late = [
        ...new Set([...unsettled(tracked(), inspector.rules.certain, progress), ...downstream.late()]),
      ];
      state = { owners: all(), late, rollouts: rolloutsOf(inspector.owners, tracked()) };
      onProgress?.(state);
      if (late.length > 0) return hasHalted(tracked(), progress);
      if (++stages > MOST_STAGES || !(await downstream.extend(all()))) return true;
    }
  };
  await inspector.waitUntil(isSettled, timeout, undefined, signal);
  return { ...state, progress, outcome: outcomeOf(state.owners, state.late, downstream.failing()) };
}

/** A halt lasts until a person acts. One from before a write that the controller has yet to see does not count. */
function hasHalted(owners: Owner[], progress: Progress): boolean {
  return (
    owners.some(({ record }) => record?.status.reason === REASONS.rolloutHalted) &&
    !owners.some((owner) => awaitsPickUp(owner) || progress.unseen(owner).length > 0)
  );
}

function unsettled(owners: Owner[], certain: boolean, progress: Progress): Owner[] {
  // With guessed settings, a record that is missing may never come, and its first state is only a baseline.
  const expectsRecords = certain || !owners.some(({ record }) => record);
  return owners.filter((owner) => {
    if (owner.refusal) return false;
    if (!owner.record) return expectsRecords;
    const unrecorded =
      certain &&
      !isTroubled(owner) &&
      !owner.disputed &&
      !owner.elsewhere &&
      referencesOf(owner).some(({ seenVersion }) => seenVersion === undefined);
    return (
      unrecorded ||
      isUnderWay(owner) ||
      (isSettling(owner) && !isTroubled(owner)) ||
      awaitsPickUp(owner) ||
      progress.unseen(owner).length > 0
    );
  });
}
