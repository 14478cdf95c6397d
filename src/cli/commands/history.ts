import type { Command } from 'commander';
import { addInspectFlags, lazily } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';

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
  addInspectFlags(command).action(lazily(() => import('../actions/history.ts')));
}
