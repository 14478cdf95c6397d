import { wait } from '../../ops/wait.ts';
import { watch } from '../../ops/watch.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import { isNamespaceMissing } from '../../inspect/presence.ts';
import { narrow, resolveAll, select, type Selection } from '../../inspect/selection.ts';
import { status } from '../../query/status.ts';
import { parseNames } from '../../inspect/target.ts';
import { ownerTable } from '../../render/owners.ts';
import { absenceLines, statusLines } from '../../render/status.ts';
import { SetupError } from '../../runtime/errors.ts';
import type { StatusFlags } from '../commands/status.ts';
import { inspect } from '../connect.ts';
import { exitOf, finish, isStructured, print } from '../output.ts';
import { rolloutFollower } from './follow-rollouts.ts';

const NO_LEASE =
  'No running controller was found. Unless one runs without --leader-elect, or where you may not list Leases, the rows below are out of date.';

export async function run(args: string[], flags: StatusFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  inspector.requireRecords();
  const absence = (await isNamespaceMissing(inspector))
    ? `Namespace ${inspector.namespace} does not exist.`
    : undefined;
  if (absence && (flags.watch || isStructured(flags.output))) inspector.notes.push(absence);
  try {
    const targets = await resolveAll(inspector, names);
    const selection = narrow(await select(inspector, targets, 'with copies'), flags.selector);
    if (!isStructured(flags.output)) await announce(inspector);
    await (flags.watch ? follow(inspector, selection, flags) : report(inspector, selection, flags, absence));
  } catch (error) {
    if (!absence || !(error instanceof SetupError)) throw error;
    throw new SetupError(`namespace ${inspector.namespace} does not exist: check -n`);
  }
}

/** Comes before any wait, and takes the place of the note that says the same. */
async function announce({ presence, notes }: Inspector): Promise<void> {
  const { state, note } = presence;
  if (note && notes.includes(note)) notes.splice(notes.indexOf(note), 1);
  const doubts = state === 'Unknown' ? [NO_LEASE] : [];
  await print('table', { data: {}, lines: () => absenceLines(presence), notes: doubts });
}

function follow(inspector: Inspector, selection: Selection, { phase, output }: StatusFlags): Promise<void> {
  return watch(inspector, selection, {
    phases: phase,
    onRows: (rows, changed, isFirst) => {
      if (output === 'yaml') process.stdout.write('---\n');
      // The whole table is laid out each time, so that the columns stay where they are.
      const shown = [isFirst, ...rows.map((row) => changed.includes(row))];
      const lines = () => ownerTable(rows).filter((_, i) => shown[i]);
      return print(output, { data: { owners: changed }, lines, notes: isFirst ? inspector.notes : [] });
    },
    onProblem: (problem) => {
      const notes = [`The rows may be out of date. Cannot list ${problem}.`];
      return print('table', { data: {}, lines: () => [], notes });
    },
  });
}

async function report(
  inspector: Inspector,
  selection: Selection,
  flags: StatusFlags,
  absence?: string,
): Promise<void> {
  const waited = flags.wait
    ? await wait(inspector, selection, { timeout: flags.timeout, onProgress: rolloutFollower() })
    : undefined;
  if (waited) await inspector.refreshPresence();
  const result = await status(inspector, selection, { phases: flags.phase, waited });
  const where = inspector.namespace ? ` in namespace ${inspector.namespace}` : '';
  const ifEmpty = (flags.phase ?? flags.selector) ? 'No owner matches.' : `No owner is tracked${where}.`;
  await finish(flags.output, {
    data: result.report,
    lines: () => statusLines(result, inspector.titles, absence ?? ifEmpty),
    notes: result.notes,
    ...exitOf(result.outcome),
  });
}
