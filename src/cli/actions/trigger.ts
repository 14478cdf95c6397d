import type { Command } from 'commander';
import { trigger } from '../../ops/trigger.ts';
import { resolveExactly } from '../../inspect/selection.ts';
import { parseNames } from '../../inspect/target.ts';
import { triggerLines } from '../../render/requests.ts';
import { SetupError } from '../../runtime/errors.ts';
import type { TriggerFlags } from '../commands/trigger.ts';
import { inspect } from '../connect.ts';
import { timeoutIfMeant } from '../flags.ts';
import { exitOf, finish } from '../output.ts';

export async function run(args: string[], flags: TriggerFlags, command: Command): Promise<void> {
  const names = parseNames(args);
  const { baselined, stale = false, wait, dryRun } = flags;
  if (names.length === 0 && !baselined && !stale)
    throw new SetupError('nothing to trigger: give KIND/NAME, --stale or --baselined');
  const inspector = await inspect(flags, names);
  inspector.requireInstall();
  inspector.requireRecords();
  const targets = await resolveExactly(inspector, names);
  const chooseStale = async () => {
    const { staleOwners } = await import('../../ops/stale-owners.ts');
    const { auditOptionsOf } = await import('../audit-access.ts');
    return staleOwners(inspector, targets, auditOptionsOf(flags));
  };
  const { report, notes, outcome } = await trigger(inspector, {
    ...{ targets, baselined, wait, dryRun },
    choose: stale ? chooseStale : undefined,
    timeout: timeoutIfMeant(flags, command),
  });
  const lines = () => triggerLines(report, stale);
  await finish(flags.output, { data: report, lines, notes, ...exitOf(outcome) });
}
