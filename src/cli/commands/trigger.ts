import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import { ownerKey } from '../../api/keys.ts';
import { TRIGGER_ANNOTATION } from '../../api/resync.ts';
import { abridged } from '../../query/abridged.ts';
import { audit } from '../../audit/audit.ts';
import { titleOfLink } from '../../audit/conclusion.ts';
import type { Inspector } from '../../query/inspector.ts';
import { standingOf } from '../../query/owner.ts';
import { awaitsPickUp, isUnderWay, Progress } from '../../query/progress.ts';
import { select, type Selection } from '../../query/selection.ts';
import { labelOfTarget, type Named, ownersOf, parseNames } from '../../query/target.ts';
import { SetupError } from '../../runtime/errors.ts';
import { annotateRecords, PICK_UP } from '../annotate-records.ts';
import { type AuditFlags, auditOptionsOf, clusterContextFlag } from '../audit-access.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, timeoutFlag } from '../flags.ts';
import { addCommand } from '../help.ts';
import { EXIT, finish, outputFlag, PROGRAM, section } from '../output.ts';
import { labelsOf, ownerLines, rowOf, verdictOn } from '../owner-table.ts';

interface TriggerFlags extends AuditFlags {
  stale?: boolean;
  baselined?: boolean;
  wait?: boolean;
  dryRun?: boolean;
  timeout: number;
}

const HELP = {
  summary: 'Ask the controller to redeploy releases or workloads now',
  more: ['Holds and rollout policies still apply.'],
  examples: {
    'Redeploy one release, and wait for the outcome': 'helmrelease/web -n shop --wait',
    'List the stale releases that would be redeployed': '--stale -A --dry-run',
  },
};

export function addTriggerCommand(program: Command): void {
  const command = addCommand(program, 'trigger', HELP)
    .argument(
      '[KIND/NAME...]',
      'releases or workloads, or the Secrets, ConfigMaps or GitRepos that they come from',
    )
    .option('--baselined', 'only what the controller has never redeployed; without names, all of those')
    .option('--stale', 'only what an audit finds stale; without names, all of those')
    .addOption(clusterContextFlag())
    .option('--wait', 'wait for the outcome; exits with 2 if one is Failed or Blocked, and 3 on timeout')
    .addOption(timeoutFlag())
    .addOption(outputFlag('table'));
  addInspectFlags(command, ['dryRun']).action(trigger);
}

async function trigger(args: string[], flags: TriggerFlags, command: Command): Promise<void> {
  const names = parseNames(args);
  if (names.length === 0 && !flags.baselined && !flags.stale)
    throw new SetupError('nothing to trigger: give KIND/NAME, --stale or --baselined');
  const inspector = await inspect(flags, names);
  inspector.requireInstall();
  inspector.requireRecords();
  const selection = await select(inspector, names);
  checkTargets(inspector, selection, names);
  const stale = flags.stale ? await staleOwners(inspector, selection, flags) : undefined;
  const candidates = stale?.owners ?? selection.owners();
  const chosen = candidates.filter(({ record }) => {
    return record && !(flags.baselined && (record.status.lastResync ?? record.status.request));
  });

  const keys = new Set(chosen.map(({ id }) => ownerKey(id)));
  const reaches = new Map(
    chosen.map((owner) => [
      ownerKey(owner.id),
      inspector.forecaster.ofResync(owner, keys)?.reach ??
        (owner.forecast ? undefined : owner.tracking?.description.reach),
    ]),
  );
  const current = () => inspector.owners.filter(({ id, record }) => record && keys.has(ownerKey(id)));
  const unsettled = () =>
    current().filter((owner) => awaitsPickUp(owner) || (flags.wait && isUnderWay(owner)));
  if (!flags.dryRun) {
    const annotations = { [TRIGGER_ANNOTATION]: randomUUID() };
    await annotateRecords('trigger', chosen, () => annotations);
    const patient = flags.wait || command.getOptionValueSource('timeout') === 'cli';
    await inspector.waitUntil(() => unsettled().length === 0, patient ? flags.timeout : PICK_UP);
  }

  const late = flags.dryRun ? [] : unsettled();
  const notes = [
    ...inspector.notes,
    ...(stale?.notes ?? []),
    ...(late.length > 0 ? ['The request stays, and is carried out when the controller can.'] : []),
  ];
  const early = candidates.filter(({ record, untracked }) => !record && !untracked);
  if (early.length > 0)
    notes.push(
      `Left out, for want of a record: ${abridged(labelsOf(early))}. Run this again once they have one.`,
    );
  const progress = new Progress(inspector.cache);
  const rows = current().map((owner) => ({
    ...rowOf(owner, progress),
    reach: reaches.get(ownerKey(owner.id)),
  }));
  const lines = () =>
    rows.length === 0
      ? [`Nothing to do: no owner here is ${flags.stale ? 'stale and at rest' : 'still at its baseline'}.`]
      : [
          `${flags.dryRun ? 'Would ask' : 'Asked'} for a resync of:`,
          ...ownerLines(rows, undefined),
          ...section('That redeploys', [...new Set(rows.flatMap(({ reach }) => reach ?? []))]),
        ];
  const verdict = flags.dryRun ? { code: EXIT.ok } : verdictOn(flags.wait ? current() : [], late);
  await finish(flags.output, {
    data: { owners: rows, dryRun: Boolean(flags.dryRun) },
    lines,
    notes,
    ...verdict,
  });
}

/** The record's verdict counts where the person may not read what the controller has. */
async function staleOwners(inspector: Inspector, { targets }: Selection, flags: AuditFlags) {
  const { links, lacked } = await audit(inspector, targets, auditOptionsOf(flags));
  const stale = links.filter(
    ({ finding: { verdict }, owner }) =>
      verdict === 'Stale' ||
      (verdict === 'Unknown' && owner?.record?.status.verification?.verdict === 'Stale'),
  );
  const untracked = stale.filter(({ owner }) => !owner || owner.untracked).map(titleOfLink);
  const underWay = stale.filter(({ owner }) => owner && isUnderWay(owner)).map(titleOfLink);
  const notes = [
    untracked.length > 0 &&
      `Stale, but not tracked: ${abridged(untracked)}. Restart or redeploy them yourself.`,
    underWay.length > 0 && `Stale, but already Pending or Resyncing: ${abridged(underWay)}.`,
    lacked.length > 0 && `The records decided where these rights were lacking: ${abridged(lacked)}.`,
  ].filter((note) => note !== false);
  return { owners: stale.flatMap(({ owner }) => (owner && !isUnderWay(owner) ? owner : [])), notes };
}

/** Before anything is written, so that a mistake in one argument triggers nothing. */
function checkTargets({ owners }: Inspector, { targets }: Selection, names: Named[]): void {
  if (targets.length > names.length) {
    throw new SetupError(
      `a name fits several objects (${abridged(targets.map(labelOfTarget))}): choose one with -n`,
    );
  }
  for (const target of targets) {
    const found = ownersOf(owners, target);
    if (found.some(({ record }) => record)) continue;
    const cause = found[0] ? standingOf(found[0]).message : 'No tracked owner follows it.';
    throw new SetupError(`cannot trigger ${labelOfTarget(target)}: ${cause} See "${PROGRAM} why".`);
  }
}
