import { historyRows } from '../../query/history.ts';
import { unlessIncomplete } from '../../query/outcome.ts';
import { resolveAll } from '../../inspect/selection.ts';
import { parseNames } from '../../inspect/target.ts';
import { historyLines } from '../../render/history.ts';
import { inspect } from '../connect.ts';
import type { InspectFlags } from '../flags.ts';
import { exitOf, finish } from '../output.ts';

export async function run(args: string[], flags: InspectFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  inspector.requireInstall();
  inspector.requireRecords();
  const targets = await resolveAll(inspector, names);
  const entries = historyRows(inspector.owners, inspector.ownersInNamespace, targets);
  const lines = () => (entries.length > 0 ? historyLines(entries, true) : ['No change is recorded.']);
  const { notes } = inspector;
  await finish(flags.output, { data: { entries }, lines, notes, ...exitOf(unlessIncomplete(inspector)) });
}
