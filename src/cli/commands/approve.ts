import type { Command } from 'commander';
import { addInspectFlags, type InspectFlags, lazily, timeoutFlag } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';

export interface ApproveFlags extends InspectFlags {
  now?: boolean;
  soak: boolean;
  wait?: boolean;
  dryRun?: boolean;
  timeout: number;
}

const HELP = {
  summary: 'Let a change go on that a rollout policy holds back',
  more: [
    'It passes a wait for approval, a halt, a block for bad values, and a wait for the copy in another cluster. It covers what those render, and counts for the named content at this moment, so a later change needs a new approval.',
  ],
  examples: {
    'See what would go': 'secret/db -n shop --dry-run',
    'Replace a leaked password outside the maintenance window': 'secret/db -n shop --now --no-soak --wait',
  },
};

export function addApproveCommand(program: Command): void {
  const command = addCommand(program, 'approve', HELP)
    .argument('<KIND/NAME...>', 'Secrets, ConfigMaps, releases or workloads')
    .option('--now', 'also pass a closed window, as for a leaked credential')
    .option('--no-soak', 'let each wave start as soon as the one before it is healthy')
    .option('--wait', 'wait for the whole chain; exits with 2 if one is Failed or Blocked, and 3 on timeout')
    .addOption(timeoutFlag())
    .addOption(outputFlag('table'));
  addInspectFlags(command, ['dryRun']).action(lazily(() => import('../actions/approve.ts')));
}
