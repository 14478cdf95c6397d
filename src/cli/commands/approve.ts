import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import { approvalFor } from '../../api/approval.ts';
import { ownerKey } from '../../api/keys.ts';
import { APPROVE_ANNOTATION } from '../../api/resync.ts';
import { abridged } from '../../query/abridged.ts';
import { type Owner, standingOf } from '../../query/owner.ts';
import { awaitsPickUp, isUnderWay, Progress } from '../../query/progress.ts';
import { select } from '../../query/selection.ts';
import { labelOfTarget, parseNames } from '../../query/target.ts';
import { SetupError } from '../../runtime/errors.ts';
import { annotateRecords, PICK_UP } from '../annotate-records.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, type InspectFlags, timeoutFlag } from '../flags.ts';
import { rolloutFollower } from '../follow-rollouts.ts';
import { addCommand } from '../help.ts';
import { EXIT, finish, outputFlag, PROGRAM, section } from '../output.ts';
import { labelsOf, ownerLines, rowOf, verdictOn } from '../owner-table.ts';

interface ApproveFlags extends InspectFlags {
  now?: boolean;
  wait?: boolean;
  dryRun?: boolean;
  timeout: number;
}

const HELP = {
  summary: 'Let a change go on that a rollout policy holds back',
  more: [
    'It passes a wait for approval, a halt, a block for bad values, and a wait for the copy in another cluster. It counts for the content at this moment, so a later change needs a new approval.',
  ],
  examples: {
    'See what would go': 'secret/db -n shop --dry-run',
    'Replace a leaked password outside the maintenance window': 'secret/db -n shop --now --wait',
  },
};

export function addApproveCommand(program: Command): void {
  const command = addCommand(program, 'approve', HELP)
    .argument('<KIND/NAME...>', 'Secrets, ConfigMaps, releases or workloads')
    .option('--now', 'also pass a closed window, as for a leaked credential')
    .option('--wait', 'wait for the outcome; exits with 2 if one is Failed or Blocked, and 3 on timeout')
    .addOption(timeoutFlag())
    .addOption(outputFlag('table'));
  addInspectFlags(command, ['dryRun']).action(approve);
}

/** It has a change under a policy that it has not been triggered for. */
function isWaiting({ record }: Owner): boolean {
  const { request, rollout, stage } = record?.status ?? {};
  return Boolean(request && rollout && (!request.startedAt || stage === 'gated'));
}

async function approve(args: string[], flags: ApproveFlags, command: Command): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  inspector.requireInstall();
  inspector.requireRecords();
  const selection = await select(inspector, names, 'with copies');
  const labels = abridged(selection.targets.map(labelOfTarget));
  if (selection.targets.length > names.length)
    throw new SetupError(`a name fits several objects (${labels}): choose one with -n`);
  if (!selection.owners().some(({ record }) => record))
    throw new SetupError(`cannot approve ${labels}: no tracked owner was found. See "${PROGRAM} why".`);

  // An approval is for what the records hold, so they must first have every write that was made before it.
  const progress = new Progress(inspector.cache, selection.includesSource);
  const behind = () => selection.owners().filter((owner) => progress.unseen(owner).length > 0);
  const patience =
    (flags.wait ?? command.getOptionValueSource('timeout') === 'cli') ? flags.timeout : PICK_UP;
  if (!(await inspector.waitUntil(() => behind().length === 0, Math.min(patience || PICK_UP, PICK_UP))))
    throw new SetupError(
      `the controller has not seen the last change for ${abridged(labelsOf(behind()))}: check that it runs`,
    );

  const chosen = selection.owners().filter(isWaiting);
  const values = new Map(
    chosen.map(({ id, record }) => [
      ownerKey(id),
      record && approvalFor(record.status, randomUUID(), Boolean(flags.now)),
    ]),
  );
  const current = () => inspector.owners.filter(({ id }) => values.has(ownerKey(id)));
  const unsettled = () =>
    current().filter((owner) => awaitsPickUp(owner) || (flags.wait && isUnderWay(owner)));
  const approved = chosen.map((owner) => ({
    ...rowOf(owner, progress),
    wave: owner.record?.status.rollout?.wave,
  }));
  if (!flags.dryRun) {
    await annotateRecords('approve', chosen, ({ id }) => ({
      [APPROVE_ANNOTATION]: values.get(ownerKey(id)),
    }));
    const follow = rolloutFollower(inspector);
    await inspector.waitUntil(() => {
      if (flags.wait) follow(current());
      return unsettled().length === 0;
    }, patience);
  }

  const late = flags.dryRun ? [] : unsettled();
  const after = flags.dryRun ? [] : current();
  const outdated = after.filter(
    (owner) => isWaiting(owner) && !awaitsPickUp(owner) && !owner.record?.status.request?.approval,
  );
  const notes = [...inspector.notes];
  if (outdated.length > 0)
    notes.push(`The content has changed again, and needs a new approval: ${abridged(labelsOf(outdated))}.`);
  const lines = () =>
    chosen.length === 0
      ? ['Nothing to do: no change waits here under a policy.']
      : [
          flags.dryRun ? 'Would approve the change of:' : 'Approved the change of:',
          ...ownerLines(
            approved.toSorted((a, b) => (a.wave ?? 0) - (b.wave ?? 0)),
            undefined,
          ),
          ...section(
            'Now',
            after.length > 0
              ? ownerLines(
                  after.map((owner) => rowOf(owner, progress)),
                  undefined,
                )
              : [],
          ),
        ];
  const data = {
    approved,
    owners: after.map((owner) => ({ ...owner.id, ...standingOf(owner) })),
    dryRun: Boolean(flags.dryRun),
  };
  const verdict = flags.dryRun ? { code: EXIT.ok } : verdictOn(flags.wait ? after : outdated, late);
  await finish(flags.output, { data, lines, notes, ...verdict });
}
