import { ownerKey } from '../api/keys.ts';
import type { Phase } from '../api/resync.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { localSourcesOf, type Owner } from '../inspect/owner.ts';
import { Progress } from '../inspect/progress.ts';
import { type OwnerRow, rowOf } from '../query/rows.ts';
import type { Selection } from '../inspect/selection.ts';
import { inPhases, listed } from '../query/status.ts';

export interface WatchOptions {
  phases?: Phase[];
  /** `changed` are all of them the first time. */
  onRows: (rows: OwnerRow[], changed: OwnerRow[], isFirst: boolean) => Promise<void>;
  /** A watch has begun to fail. */
  onProblem: (problem: string) => Promise<void>;
}

/** As `kubectl get --watch`: reports every row, and then each one again when it changes. Only the signal ends it. */
export async function watch(
  inspector: Inspector,
  selection: Selection,
  { phases, onRows, onProblem }: WatchOptions,
  signal?: AbortSignal,
): Promise<void> {
  let shown: Map<string, string> | undefined;
  let seen: Owner[] | undefined;
  let trouble: string | undefined;
  const look = async () => {
    const [problem] = inspector.cache.problems();
    if (shown && problem && !trouble) await onProblem(problem);
    trouble = problem;
    if (seen === inspector.owners) return false;
    seen = inspector.owners;
    await inspector.sources.list(
      selection
        .owners()
        .flatMap(localSourcesOf)
        .map(({ namespace }) => namespace),
    );
    await inspector.learnRefusals(selection.owners());
    const progress = new Progress(inspector.sources, selection.includesSource);
    const all = listed(selection.owners(), selection).map((owner) => rowOf(owner, progress));
    const rows = inPhases(all, phases);
    const states = new Map(
      rows.map((row) => [ownerKey(row), JSON.stringify([row.phase, row.reason, row.lastChange])]),
    );
    const changed = rows.filter((row) => shown?.get(ownerKey(row)) !== states.get(ownerKey(row)));
    if (!shown || changed.length > 0) await onRows(rows, changed, !shown);
    shown = states;
    return false;
  };
  await inspector.waitUntil(look, 0, undefined, signal);
}
