import type { Command } from 'commander';
import { addEvidenceFlags, type EvidenceFlags } from '../audit-flags.ts';
import { addInspectFlags, lazily, timeoutFlag } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';

export interface AuditFlags extends EvidenceFlags {
  wait?: boolean;
}

const HELP = {
  summary: 'Check whether releases and pods run on the current Secrets and ConfigMaps',
  more: [
    'It writes nothing, and needs no controller. It exits with 0 if everything is Current, with 2 if anything is Stale, and with 4 if something cannot be shown.',
  ],
  examples: {
    'Find every stale release and pod': '-A',
    'Wait until the old password of a Secret that you have changed is gone': 'secret/db -n shop --wait',
    'The same, for a password that you changed at the provider ten minutes ago':
      'externalsecret/db -n shop --since 10m --wait',
    'Also find the copies that nothing names': 'secret/db -n shop --key password --old-value old.txt',
    'Write a page to attach to a ticket': 'secret/db -n shop -o html > audit.html',
  },
};

export function addAuditCommand(program: Command): void {
  const command = addCommand(program, 'audit', HELP)
    .argument(
      '[KIND/NAME...]',
      'Secrets, ConfigMaps or ExternalSecrets whose readers are meant, or releases and workloads',
    )
    .option('--wait', 'audit again until everything is Current')
    .addOption(timeoutFlag())
    .addOption(outputFlag('table', 'html'));
  addInspectFlags(addEvidenceFlags(command)).action(lazily(() => import('../actions/audit.ts')));
}
