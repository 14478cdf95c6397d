import type { Command } from 'commander';
import { timelineOf } from '../../query/history.ts';
import { select } from '../../query/selection.ts';
import { parseNames } from '../../query/target.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, type InspectFlags } from '../flags.ts';
import { addCommand } from '../help.ts';
import { historyLines } from '../history-table.ts';
import { finish, outputFlag } from '../output.ts';

const HELP = {
  summary: 'List the last changes: when, which keys, who wrote them, and what became of them',
  more: ['The last ten changes of each release or workload are kept.'],
  examples: {
    'See the rotations of one Secret': 'secret/db -n shop',
    'See all changes in a namespace': '-n shop',
  },
};

export function addHistoryCommand(program: Command): void {
  const command = addCommand(program, 'history', HELP)
    .argument('[KIND/NAME...]', 'Secrets, ConfigMaps, releases or workloads')
    .addOption(outputFlag('table'));
  addInspectFlags(command).action(history);
}

async function history(args: string[], flags: InspectFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  inspector.requireInstall();
  inspector.requireRecords();
  const { targets } = await select(inspector, names);
  const entries = timelineOf(inspector.owners, inspector.ownersInNamespace, targets);
  const lines = () => (entries.length > 0 ? historyLines(entries, true) : ['No change is recorded.']);
  await finish(flags.output, { data: { entries }, lines, notes: inspector.notes });
}
