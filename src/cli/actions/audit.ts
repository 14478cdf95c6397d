import { Auditor, type Round } from '../../audit/audit.ts';
import { auditUntilClear, type Waited } from '../../audit/wait.ts';
import { resolveTargets } from '../../collect/targets.ts';
import { parseNames } from '../../inspect/target.ts';
import { auditLines, blockersLine, countsOf } from '../../render/audit.ts';
import { printable } from '../../render/text.ts';
import { abridged } from '../../runtime/abridged.ts';
import { SetupError } from '../../runtime/errors.ts';
import { auditOptionsOf, readOldValues } from '../audit-access.ts';
import type { AuditFlags } from '../commands/audit.ts';
import { inspect } from '../connect.ts';
import { occasionOf } from '../occasion.ts';
import { finish, PROGRAM, showProgress } from '../output.ts';

export async function run(args: string[], flags: AuditFlags): Promise<void> {
  const [startedAt, names] = [Date.now(), parseNames(args)];
  const options = { ...auditOptionsOf(flags), oldValues: await readOldValues(flags) };
  showProgress('Reading the cluster');
  const inspector = await inspect(flags, names, 'audit');
  const auditor = new Auditor(inspector, options);
  const { targets } = await resolveTargets(inspector, auditor.connections, names);
  if ((options.oldValues ?? options.keys) && !targets.some(({ type }) => type === 'source'))
    throw new SetupError('--old-value and --key are about a source: name it, as in secret/db');

  const waited = flags.wait
    ? await auditUntilClear(auditor, targets, { timeout: flags.timeout, startedAt, onRound: waitReporter() })
    : { round: await auditor.round(targets), timedOut: false, notDue: [] };
  const { report } = waited.round;
  const { notes, ...data } = report;
  const complaint = complaintOf(waited, args, flags);
  const page =
    flags.output === 'html' &&
    (await import('../../render/html/page.ts')).auditPage(report, occasionOf(args, inspector), complaint);
  const lines = () => (page ? page.trimEnd().split('\n') : auditLines(report));
  await finish(flags.output, { data, notes, lines, code: data.conclusion.exitCode, complaint });
}

/** Says what is waited for, each time that it changes. */
function waitReporter(): (round: Round) => void {
  let last = '';
  return ({ report }) => {
    const line = printable(`Waiting for ${blockersLine(report)}`);
    showProgress('');
    if (line !== last) process.stderr.write(`${line}\n`);
    last = line;
  };
}

function complaintOf(
  { round, timedOut, notDue }: Waited,
  args: string[],
  flags: AuditFlags,
): string | undefined {
  if (timedOut) return `timed out with ${countsOf(round.report)}: follow the remedies, or raise --timeout`;
  if (notDue.length === 0) return undefined;
  const rotate = [
    PROGRAM,
    'rotate',
    args[0] ?? 'SOURCE',
    ...(flags.namespace ? ['-n', flags.namespace] : []),
  ].join(' ');
  const since =
    flags.since === undefined ? ', or pass --since if the provider changed before the last sync' : '';
  return `no sync of ${abridged(
    notDue.map(({ title }) => title),
    3,
  )} is due before the timeout: run "${rotate}" to sync now${since}`;
}
