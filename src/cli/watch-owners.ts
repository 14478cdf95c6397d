import { ownerKey } from '../api/keys.ts';
import type { Inspector } from '../query/inspector.ts';
import type { Owner } from '../query/owner.ts';
import { print } from './output.ts';
import { ownerTable, type Row } from './owner-table.ts';

/** As `kubectl get --watch`: prints every row, and then each one again when it changes. It never returns. */
export async function watchOwners(
  inspector: Inspector,
  rowsNow: () => Promise<Row[]>,
  format: string,
): Promise<void> {
  let shown: Map<string, string> | undefined;
  let seen: Owner[] | undefined;
  let trouble: string | undefined;
  await inspector.waitUntil(async () => {
    const [problem] = inspector.cache.problems();
    if (shown && problem && !trouble)
      await print('table', {
        data: {},
        lines: () => [],
        notes: [`The rows may be out of date. Cannot list ${problem}.`],
      });
    trouble = problem;
    if (seen === inspector.owners) return false;
    seen = inspector.owners;
    const rows = await rowsNow();
    const states = new Map(
      rows.map((row) => [ownerKey(row), JSON.stringify([row.phase, row.reason, row.lastChange])]),
    );
    const isNews = rows.map((row) => shown?.get(ownerKey(row)) !== states.get(ownerKey(row)));
    if (!shown || isNews.includes(true)) {
      if (format === 'yaml') process.stdout.write('---\n');
      await print(format, {
        data: { owners: rows.filter((_, i) => isNews[i]) },
        lines: () => ownerTable(rows).filter((_, i) => (i === 0 ? !shown : isNews[i - 1])),
        notes: shown ? [] : inspector.notes,
      });
    }
    shown = states;
    return false;
  }, 0);
}
