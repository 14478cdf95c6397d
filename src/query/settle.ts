import { ownerKey, sourceKey } from '../api/keys.ts';
import { SetupError } from '../runtime/errors.ts';
import type { Inspector } from './inspector.ts';
import { type Owner, referencesOf } from './owner.ts';
import { awaitsPickUp, isTroubled, isUnderWay, type Progress } from './progress.ts';
import { renderedVersions } from './rendered.ts';
import type { Selection } from './selection.ts';
import { labelOfTarget } from './target.ts';

/** A rendered source that something else keeps writing must not make the wait endless. */
const MOST_STAGES = 8;

/**
 * Waits until every write so far is delivered, and then for the owners that follow what those have rendered.
 * `late` are the ones that were still unsettled when the time ran out.
 */
export async function settle(
  inspector: Inspector,
  selection: Selection,
  progress: Progress,
  timeout: number,
  onLook: (owners: Owner[]) => void,
): Promise<{ owners: Owner[]; late: Owner[] }> {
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
  await inspector.waitUntil(async () => {
    for (;;) {
      await progress.learnVersions(tracked());
      await inspector.learnRefusals(tracked());
      onLook(tracked());
      late = unsettled(tracked(), inspector.rules.certain, progress);
      if (late.length > 0 || ++stages > MOST_STAGES) return late.length === 0;
      const versions = await renderedVersions(inspector, tracked());
      const newer = new Map([...versions].filter(([source, version]) => rendered.get(source) !== version));
      if (newer.size === 0) return true;
      for (const [source, version] of newer) rendered.set(source, version);
      progress.expect(newer);
    }
  }, timeout);
  return { owners: all(), late };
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
