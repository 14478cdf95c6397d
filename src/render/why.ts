import { abridged } from '../runtime/abridged.ts';
import type { OwnerReport } from '../query/why/explain-owner.ts';
import type { SourceReport } from '../query/why/explain-source.ts';
import type { HistoryRow } from '../query/history.ts';
import { labelOf } from '../inspect/owner.ts';
import type { WhyReport } from '../query/why.ts';
import { historyLines } from './history.ts';
import { planLines, warningLines } from './rollouts.ts';
import { ageOf, section, sentence, table, type Titles } from './text.ts';

export function whyLines({ items }: WhyReport, titles: Titles): string[] {
  return items
    .flatMap((item) => [
      '',
      ...(item.type === 'source' ? sourceLines(item, titles) : ownerLines(item, titles)),
    ])
    .slice(1);
}

function sourceLines(
  { source, triggers, plans, notTriggered, downstream, warnings, findings, history }: SourceReport,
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
    ...warningLines(warnings, titles),
    ...section('That redeploys', [...new Set(reaches)]),
    ...section(
      'How',
      [...forecasts].flatMap(([how, owners]) => [abridged(owners), `  ${how}`]),
    ),
    ...section(
      'Further down',
      downstream.flatMap((entry) => [
        `${titles(labelOf(entry.owner))}, through ${abridged(entry.through.map(titles))}`,
        `  ${sentence(entry)}`,
      ]),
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
