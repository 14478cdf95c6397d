import { type Command, Option as Flag, InvalidArgumentError } from 'commander';
import { type Phase, PHASES } from '../../api/resync.ts';
import { abridged } from '../../query/abridged.ts';
import { type Gap, gapsOf } from '../../query/gaps.ts';
import type { Inspector } from '../../query/inspector.ts';
import { type Owner, standingOf } from '../../query/owner.ts';
import { isNamespaceMissing, type Presence } from '../../query/presence.ts';
import { Progress } from '../../query/progress.ts';
import { rolloutsOf } from '../../query/rollout-progress.ts';
import { narrow, select, type Selection } from '../../query/selection.ts';
import { settle } from '../../query/settle.ts';
import { parseNames } from '../../query/target.ts';
import { SetupError } from '../../runtime/errors.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, type InspectFlags, timeoutFlag } from '../flags.ts';
import { rolloutFollower } from '../follow-rollouts.ts';
import { addCommand, SELECTION } from '../help.ts';
import { finish, isStructured, outputFlag, print, section } from '../output.ts';
import { countLine, labelsOf, ownerLines, rowOf, verdictOn } from '../owner-table.ts';
import { progressLines } from '../rollout-table.ts';
import { parseSelector } from '../selector.ts';
import { watchOwners } from '../watch-owners.ts';

interface StatusFlags extends InspectFlags {
  wait?: boolean;
  watch?: boolean;
  phase?: Phase[];
  timeout: number;
}

const HELP = {
  summary: 'Show whether each release and workload has received its latest Secrets and ConfigMaps',
  more: ['It also lists what is not covered. It exits with 2 if anything is Failed or Blocked.'],
  examples: {
    'List everything that is tracked': '-A',
    'List what needs attention in one team': '-A -l team=payments --phase Blocked,Failed',
    'Follow a rotation as it happens': 'secret/db -n shop --watch',
    'In a pipeline, wait until a rotation is delivered': 'secret/db -n shop --wait',
  },
};

export function addStatusCommand(program: Command): void {
  const selector = new Flag('-l, --selector <selector>', 'only what has these labels, such as team=web');
  const phase = new Flag('--phase <a,b>', `only what is in these phases: ${PHASES.join(', ')}`);
  const command = addCommand(program, 'status', HELP)
    .argument('[KIND/NAME...]', 'releases or workloads, or Secrets and ConfigMaps whose readers are meant')
    .addOption(new Flag('-w, --watch', 'go on, and print each row again when it changes').conflicts('wait'))
    .option('--wait', 'first wait until every write so far is seen and delivered; exits with 3 on timeout')
    .addOption(timeoutFlag())
    .addOption(outputFlag('table'))
    .addOption(selector.argParser(parseSelector).helpGroup(`${SELECTION}:`))
    .addOption(phase.argParser(parsePhases).helpGroup(`${SELECTION}:`));
  addInspectFlags(command).action(status);
}

function parsePhases(text: string, earlier: Phase[] = []): Phase[] {
  const phases = text.split(',').map((word) => {
    const phase = PHASES.find((name) => name.toLowerCase() === word.trim().toLowerCase());
    if (!phase) throw new InvalidArgumentError(`Choose from ${PHASES.join(', ')}`);
    return phase;
  });
  return [...earlier, ...phases];
}

async function status(args: string[], flags: StatusFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  inspector.requireRecords();
  const absence = (await isNamespaceMissing(inspector))
    ? `Namespace ${inspector.namespace} does not exist.`
    : undefined;
  if (absence) inspector.notes.push(absence);
  try {
    const selection = narrow(await select(inspector, names, 'with copies'), flags.selector);
    if (!isStructured(flags.output)) await announce(inspector);
    await (flags.watch ? watch(inspector, selection, flags) : report(inspector, selection, flags, absence));
  } catch (error) {
    if (!absence || !(error instanceof SetupError)) throw error;
    throw new SetupError(`namespace ${inspector.namespace} does not exist: check -n`);
  }
}

const CONSEQUENCES: Partial<Record<Presence['state'], string>> = {
  Stopped: 'Changes are neither noticed nor delivered, and the rows below are only what it last recorded.',
  NotInstalled: 'No controller is running. To see whether anything is stale, use "audit".',
};

/** Comes first, since no row means much without a controller. */
async function announce({ presence: { state, note }, notes }: Inspector): Promise<void> {
  if (state === 'Running') return;
  if (note && notes.includes(note)) notes.splice(notes.indexOf(note), 1);
  const sentences = [note, CONSEQUENCES[state]];
  const doubt =
    'No running controller was found. Unless one runs without --leader-elect, or where you may not list Leases, the rows below are out of date.';
  await print('table', {
    data: {},
    lines: () => (note ? [(state === 'Stopped' ? sentences : sentences.reverse()).join(' '), ''] : []),
    notes: note ? [] : [doubt],
  });
}

function listed(owners: Owner[], { targets }: Selection): Owner[] {
  return owners.filter((owner) => !owner.untracked || targets.length > 0);
}

function inPhase(owners: Owner[], { phase: wanted }: StatusFlags): Owner[] {
  return wanted
    ? owners.filter((owner) => wanted.some((phase) => phase === standingOf(owner).phase))
    : owners;
}

function watch(inspector: Inspector, selection: Selection, flags: StatusFlags): Promise<void> {
  const rows = async () => {
    await inspector.learnRefusals(selection.owners());
    const progress = new Progress(inspector.cache, selection.includesSource);
    return inPhase(listed(selection.owners(), selection), flags).map((owner) => rowOf(owner, progress));
  };
  return watchOwners(inspector, rows, flags.output);
}

async function report(
  inspector: Inspector,
  selection: Selection,
  flags: StatusFlags,
  absence?: string,
): Promise<void> {
  const progress = new Progress(inspector.cache, selection.includesSource);
  const { late, owners: chosen } = flags.wait
    ? await settle(inspector, selection, progress, flags.timeout, rolloutFollower(inspector))
    : { late: [], owners: selection.owners() };

  const owners = listed(chosen, selection);
  const all = owners.map((owner) => rowOf(owner, progress));
  const rows = flags.phase ? inPhase(owners, flags).map((owner) => rowOf(owner, progress)) : all;
  const gaps = gapsOf(chosen, inspector, selection.choosesSource);
  const { titles } = inspector;
  const rollouts = rolloutsOf(inspector.owners, owners);
  const isFiltered = flags.phase ?? flags.selector;
  const lines = () => [
    ...(absence
      ? [absence]
      : rows.length === 0 && isFiltered
        ? ['No owner matches.']
        : ownerLines(rows, inspector.namespace)),
    ...rollouts.flatMap((rollout) => progressLines(rollout, titles)),
    ...section(
      'Not covered',
      gaps.flatMap((gap) => gapLines(gap, titles)),
    ),
    ...(all.length > 0 ? ['', countLine(all)] : []),
  ];
  const notes = [...inspector.notes, ...limitsOf(inspector, selection, flags.wait ? owners : [])];
  await finish(flags.output, {
    data: { controller: inspector.presence.state, owners: rows, rollouts, gaps },
    lines,
    notes: notes.filter((note) => note !== absence || isStructured(flags.output)),
    ...verdictOn(owners, late),
  });
}

function limitsOf(
  { rules: { namespaces }, namespace }: Inspector,
  { targets }: Selection,
  awaited: Owner[],
): string[] {
  const remote = awaited.filter(({ elsewhere, record }) => elsewhere && record);
  return [
    namespaces.length > 0 &&
      !namespace &&
      targets.length === 0 &&
      `Only the namespaces in --namespaces are covered: ${abridged(namespaces)}.`,
    remote.length > 0 &&
      `A write in another cluster cannot be seen from here, and may be still to come for ${abridged(labelsOf(remote))}.`,
  ].filter((note) => note !== false);
}

function gapLines({ reason, message, owners }: Gap, titles: Inspector['titles']): string[] {
  return [`${reason}: ${message}`, `  ${abridged(owners.map(titles))}`];
}
