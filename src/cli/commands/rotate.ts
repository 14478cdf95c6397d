import type { Command } from 'commander';
import { addEvidenceFlags, type EvidenceFlags } from '../audit-flags.ts';
import { addInspectFlags, lazily, timeoutFlag } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';

export interface RotateFlags extends EvidenceFlags {
  restart?: boolean;
  now?: boolean;
  soak: boolean;
  dryRun?: boolean;
  report?: string;
}

const HELP = {
  summary: 'Rotate a credential everywhere, and say when the old one can be revoked',
  more: [
    'It finds all that holds the credential, runs your command, has every ExternalSecret on that provider key sync, waits for the releases and pods, and searches for the old value.',
    'It exits with 0 only if the old credential can be revoked. It exits with 2 if something fails or still holds the old value, with 3 if nothing changed, and with 4 if something cannot be shown.',
  ],
  examples: {
    'See what would be synced, redeployed and restarted': 'secret/db -n shop --restart --dry-run',
    'Change a password, and revoke the old one when that is safe':
      'secret/db --restart -- ./change.sh && ./revoke.sh',
    'Finish a rotation that you have begun at the provider': 'externalsecret/db -n shop --restart',
  },
};

export function addRotateCommand(program: Command): void {
  const command = addCommand(program, 'rotate', HELP)
    .usage('[options] KIND/NAME [-- COMMAND [ARGUMENT...]]')
    .argument(
      '<KIND/NAME...>',
      'a Secret, ConfigMap or ExternalSecret, and after -- the command that writes the new value',
    )
    .option('--restart', 'restart, once, each stale workload that nothing else would')
    .option('--now', 'approve the change, also outside a window')
    .option('--no-soak', 'approve the change, and start each wave as soon as the one before is healthy')
    .option('--report <file>', 'also write the rotation to this file, as one HTML page')
    .addOption(timeoutFlag().default(15 * 60_000, '15m'))
    .addOption(outputFlag('table'));
  addInspectFlags(addEvidenceFlags(command), ['dryRun']).action(lazily(() => import('../actions/rotate.ts')));
}
