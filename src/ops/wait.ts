import { ownerKey, sourceKey } from '../api/keys.ts';
import { SetupError } from '../runtime/errors.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { type Outcome, outcomeOf } from '../query/outcome.ts';
import { type Owner, referencesOf } from '../inspect/owner.ts';
import { awaitsPickUp, isTroubled, isUnderWay, Progress } from '../inspect/progress.ts';
import { renderedVersions } from '../query/rendered.ts';
import { rolloutsOf, type RolloutProgress } from '../query/rollout-progress.ts';
import type { Selection } from '../inspect/selection.ts';
import { labelOfTarget } from '../inspect/target.ts';

/** A rendered source that something else keeps writing must not make the wait endless. */
const MOST_STAGES = 8;

export interface WaitOptions {
  /** In milliseconds; 0 is for ever. */
  timeout: number;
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

/** Waits until every write so far is delivered, and then for the owners that follow what those have rendered. */
export async function wait(
  inspector: Inspector,
  selection: Selection,
  { timeout, onProgress }: WaitOptions,
  signal?: AbortSignal,
): Promise<Waited> {
  const progress = new Progress(inspector.sources, selection.includesSource);
  inspector.requireInstall();
  /** What was rendered, and the version that it was last waited for in. */
  const rendered = new Map<string, string>();
  const all = () => {
    const following = inspector.owners.filter(
      (owner) => !owner.elsewhere && referencesOf(owner).some((source) => rendered.has(sourceKey(source))),
    );
    return [
      ...new Map([...selection.owners(), ...following].map((owner) => [ownerKey(owner.id), owner])).values(),
    ];
  };
  const tracked = () => all().filter((owner) => !owner.untracked && !owner.recordHidden);
  if (tracked().length === 0) {
    const where = selection.targets.map(labelOfTarget).join(', ') || inspector.namespace || 'this cluster';
    throw new SetupError(
      `found no tracked owner to wait for (${where}): check -n, and ask "gitops-resync why"`,
    );
  }
  let late: Owner[] = [];
  let stages = 0;
  const present = () => ({ owners: all(), late, rollouts: rolloutsOf(inspector.owners, tracked()) });
  await inspector.waitUntil(
    async () => {
      for (;;) {
        await progress.learnVersions(tracked());
        await inspector.learnRefusals(tracked());
        late = unsettled(tracked(), inspector.rules.certain, progress);
        onProgress?.(present());
        if (late.length > 0 || ++stages > MOST_STAGES) return late.length === 0;
        const versions = await renderedVersions(inspector, tracked());
        const newer = new Map([...versions].filter(([source, version]) => rendered.get(source) !== version));
        if (newer.size === 0) return true;
        for (const [source, version] of newer) rendered.set(source, version);
        progress.expect(newer);
      }
    },
    timeout,
    undefined,
    signal,
  );
  return { ...present(), progress, outcome: outcomeOf(all(), late) };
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
    return unrecorded || isUnderWay(owner) || awaitsPickUp(owner) || progress.unseen(owner).length > 0;
  });
}
