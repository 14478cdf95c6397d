import type { Command } from 'commander';
import type { Explanation } from '../../adapter.ts';
import { abridged } from '../../query/abridged.ts';
import { explainOwner, LATEST, type OwnerReport } from '../../query/explain-owner.ts';
import { explainSource, type SourceReport } from '../../query/explain-source.ts';
import { type HistoryRow, timelineOf } from '../../query/history.ts';
import type { Inspector } from '../../query/inspector.ts';
import { labelOf } from '../../query/owner.ts';
import { select } from '../../query/selection.ts';
import { ownersOf, parseNames, type Target } from '../../query/target.ts';
import { SetupError } from '../../runtime/errors.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, type InspectFlags } from '../flags.ts';
import { addCommand } from '../help.ts';
import { historyLines } from '../history-table.ts';
import { ageOf, finish, outputFlag, section, table } from '../output.ts';
import { planLines } from '../rollout-table.ts';

type Titles = Inspector['titles'];

const HELP = {
  summary: 'Explain what a change to a Secret would redeploy, or where a release stands',
  more: [
    'For a Secret or ConfigMap it also lists the readers that would not be redeployed, each with its reason.',
  ],
  examples: {
    'See what a rotation would do': 'secret/db -n shop',
    'See why a release has not been redeployed': 'helmrelease/web -n shop',
  },
};

export function addWhyCommand(program: Command): void {
  const command = addCommand(program, 'why', HELP)
    .argument(
      '<KIND/NAME...>',
      'a Secret, a ConfigMap, a release, a workload, or their origin, such as a GitRepo',
    )
    .addOption(outputFlag('table'));
  addInspectFlags(command).action(why);
}

async function why(args: string[], flags: InspectFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  const { targets } = await select(inspector, names);
  const items = (await Promise.all(targets.map((target) => explain(inspector, target)))).flat();
  const { titles } = inspector;
  const lines = () =>
    items
      .flatMap((item) => [
        '',
        ...(item.type === 'source' ? sourceLines(item, titles) : ownerLines(item, titles)),
      ])
      .slice(1);
  await finish(flags.output, { data: { items }, lines, notes: inspector.notes });
}

async function explain(
  inspector: Inspector,
  target: Target,
): Promise<((SourceReport & { history: HistoryRow[] }) | OwnerReport)[]> {
  if (target.type === 'source') {
    const history = timelineOf(inspector.owners, [], [target]).slice(-LATEST);
    return [{ ...(await explainSource(inspector, target.source)), history }];
  }
  const owners = ownersOf(inspector.owners, target);
  if (owners.length === 0) {
    throw new SetupError(
      `${target.label} is no owner, and none that was read comes from it: ask about a source or an owner`,
    );
  }
  return owners.map((owner) => explainOwner(inspector, owner));
}

function sourceLines(
  { source, triggers, plans, notTriggered, findings, history }: SourceReport & { history: HistoryRow[] },
  titles: Titles,
): string[] {
  const rows = triggers.flatMap(({ keys, owner, phase, reason, held }) =>
    keys.map((key) => [key, titles(labelOf(owner)), phase, reason + (held ? ' (on hold)' : '')]),
  );
  const reaches = triggers.flatMap(({ reach, alsoRedeployed = [] }) => {
    const others =
      alsoRedeployed.length > 0
        ? `, including what does not read it: ${abridged(alsoRedeployed.map(titles))}`
        : '';
    return reach ? `${reach}${others}` : [];
  });
  const forecasts = new Map<string, string[]>();
  for (const { owner, forecast } of triggers) {
    if (forecast)
      forecasts.set(sentence(forecast), [
        ...(forecasts.get(sentence(forecast)) ?? []),
        titles(labelOf(owner)),
      ]);
  }
  return [
    labelOf(source),
    ...(rows.length > 0
      ? section('A change triggers', table(['KEY', 'OWNER', 'PHASE', 'REASON'], rows.sort()))
      : ['', `Nothing reads this ${source.kind} as a tracked source, so a change to it triggers nothing.`]),
    ...plans.flatMap((plan) => planLines(plan, titles)),
    ...section('That redeploys', [...new Set(reaches)]),
    ...section(
      'How',
      [...forecasts].flatMap(([how, owners]) => [abridged(owners), `  ${how}`]),
    ),
    ...section(
      'Not triggered',
      notTriggered.flatMap((entry) => [titles(labelOf(entry.owner)), `  ${sentence(entry)}`]),
    ),
    ...latestLines(history, true),
    ...section('Findings', findings.map(sentence)),
  ];
}

function ownerLines(report: OwnerReport, titles: Titles): string[] {
  const {
    phase,
    reason,
    message,
    lastChange,
    lastResync,
    verification,
    lastSharedTrigger: shared,
    undeliveredSince,
    reach,
    alsoRedeployed = [],
  } = report;
  const when = (time: string) => `${time} (${ageOf(time)} ago)`;
  const facts = {
    Object: report.knownAs && labelOf(report.owner),
    Adapter: report.adapter,
    [phase ? 'Phase' : report.tracked === false ? 'Not tracked' : 'Unknown']: phase
      ? `${phase} (${reason})`
      : reason,
    Message: message,
    Policy: report.policy && `${report.policy.name}, wave ${report.policy.wave}`,
    'Sources in': report.sourcesIn,
    'Last change': lastChange && `${lastChange.source}, ${when(lastChange.at)}`,
    Undelivered: undeliveredSince && `since ${when(undeliveredSince)}`,
    'Last resync': lastResync
      ? `${lastResync.reason}, ${when(lastResync.at)}`
      : phase && (shared ? 'none for a change of its own' : 'never'),
    Verified: verification && `${verification.verdict} (${verification.reason}), ${when(verification.at)}`,
    'With others': shared && `${shared.cause}, so ${shared.target} was triggered, ${when(shared.at)}`,
    Redeploys:
      reach &&
      reach + (alsoRedeployed.length > 0 ? `, including ${abridged(alsoRedeployed.map(titles))}` : ''),
  };
  const rows = report.references.map(({ source, key, optional, state }) => [
    labelOf(source),
    key,
    state + (optional ? ' (optional)' : ''),
  ]);
  return [
    titles(labelOf(report.owner)),
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `  ${`${name}:`.padEnd(14)}${value}` : [])),
    ...section('References', rows.length > 0 ? table(['SOURCE', 'KEY', 'STATE'], rows) : []),
    ...section(
      'On a change',
      report.forecasts.flatMap((forecast) => [labelOf(forecast.source), `  ${sentence(forecast)}`]),
    ),
    ...latestLines(report.history.toReversed(), false),
    ...section('Findings', report.findings.map(sentence)),
  ];
}

function latestLines(rows: HistoryRow[], withOwners: boolean): string[] {
  return section('Latest changes', rows.length > 0 ? historyLines(rows, withOwners) : []);
}

function sentence({ reason, message }: Explanation): string {
  return `${reason}: ${message}`;
}
