import { type Command, Option as Flag } from 'commander';
import { addInspectFlags, type InspectFlags, lazily } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';
import { parseSinceOrDate } from '../time-flags.ts';

export interface HistoryFlags extends InspectFlags {
  since?: number;
}

const HELP = {
  summary: 'List the last rotations: who wrote which keys, and each step until the last deploy',
  more: ['Each release or workload keeps its last ten entries, and older ones that belong to a failure.'],
  examples: {
    'See the rotations of one Secret': 'secret/db -n shop',
    "See the last week's changes in a namespace, one row for each release": '-n shop --since 7d -o wide',
  },
};

export function addHistoryCommand(program: Command): void {
  const since = new Flag('--since <time>', 'only from this time on, or in a last span such as 7d');
  const command = addCommand(program, 'history', HELP)
    .argument('[KIND/NAME...]', 'Secrets, ConfigMaps, releases or workloads')
    .addOption(since.argParser((text) => parseSinceOrDate(text, Date.now())))
    .addOption(outputFlag('table', 'wide'));
  addInspectFlags(command).action(lazily(() => import('../actions/history.ts')));
}
