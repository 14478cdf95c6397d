import type { Command } from 'commander';
import { approve } from '../../ops/approve.ts';
import { resolveExactly } from '../../inspect/selection.ts';
import { parseNames } from '../../inspect/target.ts';
import { approvalLines } from '../../render/requests.ts';
import type { ApproveFlags } from '../commands/approve.ts';
import { inspect } from '../connect.ts';
import { timeoutIfMeant } from '../flags.ts';
import { exitOf, finish } from '../output.ts';
import { rolloutFollower } from './follow-rollouts.ts';

export async function run(args: string[], flags: ApproveFlags, command: Command): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  inspector.requireInstall();
  inspector.requireRecords();
  const { now, wait, dryRun } = flags;
  const result = await approve(inspector, {
    ...{ now, wait, dryRun, noSoak: !flags.soak },
    targets: await resolveExactly(inspector, names),
    timeout: timeoutIfMeant(flags, command),
    onProgress: wait ? rolloutFollower() : undefined,
  });
  const lines = () => approvalLines(result);
  await finish(flags.output, { data: result.report, lines, notes: result.notes, ...exitOf(result.outcome) });
}
