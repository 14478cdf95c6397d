import type { HistoryRow } from '../query/history.ts';
import { titleOf } from '../inspect/owner.ts';
import { table } from './text.ts';

export function historyLines(rows: HistoryRow[], withOwners: boolean): string[] {
  const owner = withOwners ? ['OWNER'] : [];
  const header = ['TIME', 'SOURCE', 'KEYS', 'WRITTEN BY', ...owner, 'OUTCOME', 'TOOK', 'REVISION'];
  const cells = rows.map((row) => [
    (row.noticed ? '<=' : '') + row.at.replace(/\.\d+/, ''),
    row.cause === 'Change' ? row.source : `(${row.cause.toLowerCase()})`,
    [...(row.keys ?? []), ...(row.moreKeys ? [`+${row.moreKeys}`] : [])].join(),
    row.cause === 'Approval' ? row.by && `${row.by} (not proven)` : row.manager,
    ...(withOwners ? [titleOf(row.owner, row.knownAs)] : []),
    row.outcome,
    row.seconds === undefined ? undefined : `${row.seconds}s`,
    row.revision,
  ]);
  return table(header, cells);
}
