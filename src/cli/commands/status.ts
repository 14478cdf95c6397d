import type { Command } from 'commander';
import { abridged } from '../../inspect/abridged.ts';
import { type Gap, gapsOf } from '../../inspect/gaps.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import { Progress } from '../../inspect/progress.ts';
import { rolloutsOf } from '../../inspect/rollout-progress.ts';
import { select } from '../../inspect/selection.ts';
import { settle } from '../../inspect/settle.ts';
import { parseNames } from '../../inspect/target.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, type InspectFlags, timeoutFlag } from '../flags.ts';
import { rolloutFollower } from '../follow-rollouts.ts';
import { finish, outputFlag, section } from '../output.ts';
import { labelsOf, ownerLines, rowOf, verdictOn } from '../owner-table.ts';
import { progressLines } from '../rollout-table.ts';

interface StatusFlags extends InspectFlags {
  wait?: boolean;
  timeout: number;
}

export function addStatusCommand(program: Command): void {
  const command = program
    .command('status')
    .description('list the owners and what is not covered; exits with 2 if one is Failed or Blocked')
    .argument('[KIND/NAME...]', 'only these owners, or the owners of these sources')
    .option('--wait', 'first wait until every write so far is seen and delivered; exits with 3 on timeout')
    .addOption(timeoutFlag())
    .addOption(outputFlag('table'));
  addInspectFlags(command).action(status);
}

async function status(args: string[], flags: StatusFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  inspector.requireRecords();
  const selection = await select(inspector, names, 'with copies');
  const progress = new Progress(inspector.cache, selection.includesSource);
  const { late, owners: chosen } = flags.wait
    ? await settle(inspector, selection, progress, flags.timeout, rolloutFollower(inspector))
    : { late: [], owners: selection.owners() };

  const owners = chosen.filter((owner) => !owner.untracked || selection.targets.length > 0);
  const rows = owners.map((owner) => rowOf(owner, progress));
  const gaps = gapsOf(chosen, inspector, selection.choosesSource);
  const { namespaces } = inspector.rules;
  const notes = [...inspector.notes];
  if (namespaces.length > 0 && !inspector.namespace && names.length === 0) {
    notes.push(`Only the namespaces in --namespaces are covered: ${abridged(namespaces)}.`);
  }
  const remote = owners.filter(({ elsewhere, record }) => elsewhere && record);
  if (flags.wait && remote.length > 0) {
    notes.push(
      `A write in another cluster cannot be seen from here, and may be still to come for ${abridged(labelsOf(remote))}.`,
    );
  }
  const { titles } = inspector;
  const rollouts = rolloutsOf(inspector.owners, owners);
  const lines = () => [
    ...ownerLines(rows, inspector.namespace),
    ...rollouts.flatMap((rollout) => progressLines(rollout, titles)),
    ...section(
      'Not covered',
      gaps.flatMap((gap) => gapLines(gap, titles)),
    ),
  ];
  await finish(flags.output, {
    data: { owners: rows, rollouts, gaps },
    lines,
    notes,
    ...verdictOn(owners, late),
  });
}

function gapLines({ reason, message, owners }: Gap, titles: Inspector['titles']): string[] {
  return [`${reason}: ${message}`, `  ${abridged(owners.map(titles))}`];
}
