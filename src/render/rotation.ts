import type { PlanItem, RotationEvent, RotationPlan, RotationReport } from '../ops/rotate/report.ts';
import { detailLines, treeLines } from './audit.ts';
import { planLines, warningLines } from './rollouts.ts';
import { section, type Titles } from './text.ts';

const NARROWEST = 20;

/** Breaks a text between words, so that it fits a terminal. A pipe has no columns, and gets one line. */
export function fitted(text: string, columns: number | undefined, lead = ''): string[] {
  const room = (columns ?? 0) - lead.length;
  if (room < NARROWEST) return [lead + text];
  const lines = text.match(new RegExp(`\\S.{0,${room - 1}}(?= |$)|\\S+`, 'gu')) ?? [];
  return lines.map((line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + line);
}

export function eventLines({ at, step, message }: RotationEvent, columns?: number): string[] {
  return fitted(message, columns, `${at.slice(11, 19)}  ${step.padEnd(7)}  `);
}

/** What is said before the command runs. That a reader gets ahead is a fact of the estate, and is left to the dry run. */
export function cautionLines(plan: RotationPlan, titles: Titles): string[] {
  const warnings = plan.warnings.filter(({ reason }) => reason !== 'GetsAhead');
  const lines = manualLines({ ...plan, warnings }, titles);
  return lines.length > 0 ? [...lines, ''] : [];
}

function manualLines({ manual, warnings }: RotationPlan, titles: Titles): string[] {
  return [
    ...section(
      'Needs a person',
      manual.flatMap(({ title, message }) => [title, `  ${message}`]),
    ),
    ...warningLines(warnings, titles),
  ];
}

export function rotationPlanLines(plan: RotationPlan, titles: Titles): string[] {
  const items = (all: PlanItem[]) => all.map(({ title, wave }) => `${title}${wave ? ` (wave ${wave})` : ''}`);
  return [
    ...section('Would sync, in this order', items(plan.syncs)),
    ...section('Would be redeployed by the controller', items(plan.redeploys)),
    ...section('Would restart, unless a deploy does', items(plan.restarts)),
    ...plan.policies.flatMap((policy) => planLines(policy, titles)),
    ...manualLines(plan, titles),
  ];
}

/** What follows the events. */
export function rotationLines(
  report: RotationReport,
  titles: Titles,
  { dryRun, columns }: { dryRun: boolean; columns?: number },
): string[] {
  const { audit, plan, result, summary } = report;
  if (dryRun) return [...treeLines(audit), ...rotationPlanLines(plan, titles), '', summary];
  const hasBegun = report.events.some(({ step }) => step !== 'map');
  const details = result === 'revocable' ? [] : detailLines(audit);
  return [...(hasBegun ? [...details, ''] : []), ...fitted(summary, columns)];
}
