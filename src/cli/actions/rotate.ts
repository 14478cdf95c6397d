import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { parseNames } from '../../inspect/target.ts';
import type { RotationEvent, RotationReport, RotationResult } from '../../ops/rotate/report.ts';
import { rotate } from '../../ops/rotate/rotate.ts';
import { cautionLines, rotationLines } from '../../render/rotation.ts';
import { SetupError } from '../../runtime/errors.ts';
import { auditOptionsOf, readOldValues } from '../audit-access.ts';
import type { RotateFlags } from '../commands/rotate.ts';
import { inspect } from '../connect.ts';
import { EXIT, finish, isStructured, PROGRAM, showProgress } from '../output.ts';
import { checkReportFile, writeReport } from '../report-file.ts';
import { RotationView } from '../rotation-view.ts';

const CODES: Record<Exclude<RotationResult, 'interrupted'>, number> = {
  revocable: EXIT.ok,
  planned: EXIT.ok,
  failed: EXIT.troubled,
  unchanged: EXIT.timedOut,
  unproven: EXIT.unknown,
};

export async function run(args: string[], flags: RotateFlags): Promise<void> {
  const typed = process.argv.slice(2);
  const end = typed.includes('--') ? typed.indexOf('--') : typed.length;
  const [own, words] = [typed.slice(0, end), typed.slice(end + 1)];
  if (end < typed.length && words.length === 0)
    throw new SetupError('no command follows "--": give one, or leave that out');
  const named = args.slice(0, args.length - words.length);
  // What follows may be a command whose "--" was forgotten, and may hold the value.
  if (named.length === 0 || named.length > (named[0]?.includes('/') ? 1 : 2))
    throw new SetupError('name one Secret, and put "--" before the command that writes the new value');
  const [name] = parseNames(named);
  const options = { ...auditOptionsOf(flags), oldValues: await readOldValues(flags) };
  if (flags.report !== undefined) await checkReportFile(flags.report);
  showProgress('Reading the cluster');
  const inspector = await inspect({ ...flags, dryRun: undefined }, name ? [name] : [], 'audit');
  if (!name) return;

  const view = new RotationView(isStructured(flags.output) ? process.stderr : process.stdout);
  const interrupt = new AbortController();
  let isMapping = true;
  const onSignal = (signal: NodeJS.Signals) =>
    isMapping || interrupt.signal.aborted
      ? process.exit(128 + constants.signals[signal])
      : interrupt.abort(signal);
  // The listener must stay: the live view's library ends the process on a signal that nothing else listens for.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, onSignal);
  let step: RotationEvent['step'] = 'map';
  const report = await rotate(
    inspector,
    name,
    {
      ...{ ...options, ...pick(flags), noSoak: !flags.soak },
      command: words.length > 0 ? (signal) => runCommand(words, flags, signal) : undefined,
      onProgress: (text) => isMapping && showProgress(text),
      onPlan: (plan) => flags.dryRun ?? view.print(cautionLines(plan, inspector.titles)),
      onEvent(event) {
        [isMapping, step] = [false, event.step];
        if (!flags.dryRun) view.tell(event);
      },
      onRound: (audit) =>
        view.show(
          audit,
          step === 'prove' ? 'the search for the old value' : 'no new content has been delivered yet',
        ),
    },
    interrupt.signal,
  ).finally(() => view.close());

  const resume = resumeOf(report, own);
  const complaint = flags.report === undefined ? undefined : await writeReport(flags.report, report);
  const code =
    report.result === 'interrupted'
      ? 128 + constants.signals[interrupt.signal.reason as NodeJS.Signals]
      : CODES[report.result];
  await finish(flags.output, {
    data: { ...report, resume },
    lines: () => [
      ...rotationLines(report, inspector.titles, {
        dryRun: flags.dryRun ?? false,
        columns: process.stdout.columns,
      }),
      ...(resume ? ['To finish it, run:', `  ${resume}`] : []),
    ],
    notes: report.audit.notes,
    code: complaint && code === EXIT.ok ? 1 : code,
    complaint,
  });
}

function pick({ restart, now, dryRun, timeout }: RotateFlags) {
  return { restart, now, dryRun, timeout };
}

/** With no shell. No message repeats its arguments, which may hold the new value. */
async function runCommand(
  [program = '', ...args]: string[],
  { output }: RotateFlags,
  signal: AbortSignal,
): Promise<void> {
  const child = spawn(program, args, {
    stdio: ['inherit', isStructured(output) ? process.stderr : 'inherit', 'inherit'],
    signal,
  });
  const [code, killedBy] = (await once(child, 'exit').catch(({ code }: NodeJS.ErrnoException) => {
    const hint = /\s/.test(program)
      ? ': it is run with no shell, so write "sh -c" before a quoted command'
      : '';
    throw new SetupError(`the command could not be started (${code}), so nothing was changed${hint}`);
  })) as [number | null, string | null];
  if (code !== 0)
    throw new SetupError(
      `the command failed with ${killedBy ?? `exit code ${code}`}, so nothing else was done`,
    );
}

/** The same command line, without the command that has been run. */
function resumeOf(
  { result, commandDone, startedAt, events }: RotationReport,
  own: string[],
): string | undefined {
  const hasBegun = events.some(({ step }) => step !== 'map');
  if (
    result === 'revocable' ||
    result === 'planned' ||
    !hasBegun ||
    (!commandDone && result !== 'interrupted')
  )
    return undefined;
  const words = own.filter((word, index) => !word.startsWith('--since') && own[index - 1] !== '--since');
  const quoted = (word: string) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return [PROGRAM, ...[...words, '--since', startedAt].map(quoted)].join(' ');
}
