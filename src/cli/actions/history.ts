import { resolveAll } from '../../inspect/selection.ts';
import { parseNames } from '../../inspect/target.ts';
import { history } from '../../query/history.ts';
import { unlessIncomplete } from '../../query/outcome.ts';
import { historyLines } from '../../render/history.ts';
import { rotationLines } from '../../render/rotations.ts';
import type { HistoryFlags } from '../commands/history.ts';
import { inspect } from '../connect.ts';
import { exitOf, finish } from '../output.ts';

export async function run(args: string[], flags: HistoryFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  inspector.requireInstall();
  inspector.requireRecords();
  const { report, notes } = await history(inspector, await resolveAll(inspector, names), flags.since);
  const { rotations } = report;
  const lines = () => {
    if (rotations.length === 0)
      return [`No change is recorded${flags.since === undefined ? '' : ' since then'}.`];
    const rows = rotations.flatMap(({ entries }) => entries);
    return flags.output === 'wide' ? historyLines(rows, true) : rotationLines(rotations);
  };
  await finish(flags.output, { data: report, lines, notes, ...exitOf(unlessIncomplete(inspector)) });
}
