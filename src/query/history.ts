import { parseEntry } from '../api/history.ts';
import { sourceKey } from '../api/keys.ts';
import { knownAs, type Owner } from '../inspect/owner.ts';
import { ownersOf, type Target } from '../inspect/target.ts';

/** How many entries of the history `why` shows. */
export const LATEST = 3;

export type HistoryRow = ReturnType<typeof historyOf>[number];

/** Newest first. An entry that is still open has the record's phase and reason as its outcome. */
export function historyOf(owner: Owner) {
  const { history = [], phase, reason } = owner.record?.status ?? {};
  const entries = history.flatMap((line) => parseEntry(line) ?? []);
  return entries.map(({ at, cause, source, keys, moreKeys, manager, outcome, seconds, revision }) => ({
    ...{ at, owner: owner.id, knownAs: knownAs(owner), cause, source, keys, moreKeys, manager },
    outcome: outcome ?? `${phase} (${reason})`,
    ...{ open: outcome === undefined, seconds, revision },
  }));
}

/** Oldest first. A source stands for its own changes, also in the records of owners that no longer read it. */
export function historyRows(all: Owner[], inNamespace: Owner[], targets: Target[]): HistoryRow[] {
  const whole = new Set(
    targets.length === 0
      ? inNamespace
      : targets.flatMap((target) => (target.type === 'object' ? ownersOf(all, target) : [])),
  );
  const sources = targets.flatMap((target) => (target.type === 'source' ? sourceKey(target.source) : []));
  return all
    .flatMap((owner) =>
      historyOf(owner)
        .filter(({ source = '' }) => whole.has(owner) || sources.includes(source))
        .reverse(),
    )
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}
