import type { Command } from 'commander';
import { abridged } from '../../inspect/abridged.ts';
import { type Gap, gapsOf } from '../../inspect/gaps.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import { type Owner, referencesOf } from '../../inspect/owner.ts';
import { awaitsTrigger, isTroubled, isUnderWay, Progress } from '../../inspect/progress.ts';
import { select, type Selection } from '../../inspect/selection.ts';
import { labelOfTarget, parseNames } from '../../inspect/target.ts';
import { SetupError } from '../../runtime/errors.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, type InspectFlags, timeoutFlag } from '../flags.ts';
import { finish, outputFlag, PROGRAM, section } from '../output.ts';
import { labelsOf, ownerLines, rowOf, verdictOn } from '../owner-table.ts';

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
  const selection = await select(inspector, names);
  const progress = new Progress(inspector.cache, selection.includesSource);
  const late = flags.wait ? await settle(inspector, selection, progress, flags.timeout) : [];

  const chosen = selection.owners();
  const owners = chosen.filter((owner) => !owner.untracked || selection.targets.length > 0);
  const rows = owners.map((owner) => rowOf(owner, progress));
  const gaps = gapsOf(chosen, inspector.forecaster);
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
  const lines = () => [
    ...ownerLines(rows, inspector.namespace),
    ...section(
      'Not covered',
      gaps.flatMap((gap) => gapLines(gap, titles)),
    ),
  ];
  await finish(flags.output, { data: { owners: rows, gaps }, lines, notes, ...verdictOn(owners, late) });
}

/** Gives the owners that were still unsettled when the time ran out. */
async function settle(
  inspector: Inspector,
  selection: Selection,
  progress: Progress,
  timeout: number,
): Promise<Owner[]> {
  inspector.requireInstall();
  const tracked = () => selection.owners().filter((owner) => !owner.untracked && !owner.recordHidden);
  if (tracked().length === 0) {
    const where = selection.targets.map(labelOfTarget).join(', ') || inspector.namespace || 'this cluster';
    throw new SetupError(`found no tracked owner to wait for (${where}): check -n, and ask "${PROGRAM} why"`);
  }
  const unsettled = () => {
    const owners = tracked();
    // With guessed settings, a record that is missing may never come, and its first state is only a baseline.
    const expectsRecords = inspector.rules.certain || !owners.some(({ record }) => record);
    return owners.filter((owner) => {
      if (owner.refusal) return false;
      if (!owner.record) return expectsRecords;
      const unrecorded =
        inspector.rules.certain &&
        !isTroubled(owner) &&
        !owner.disputed &&
        !owner.elsewhere &&
        referencesOf(owner).some(({ seenVersion }) => seenVersion === undefined);
      return unrecorded || isUnderWay(owner) || awaitsTrigger(owner) || progress.unseen(owner).length > 0;
    });
  };
  let late: Owner[] = [];
  await inspector.waitUntil(async () => {
    await progress.learnVersions(tracked());
    await inspector.learnRefusals(tracked());
    late = unsettled();
    return late.length === 0;
  }, timeout);
  return late;
}

function gapLines({ reason, message, owners }: Gap, titles: Inspector['titles']): string[] {
  return [`${reason}: ${message}`, `  ${abridged(owners.map(titles))}`];
}
