import type { AuditReport, ReportNode } from '../audit/report.ts';
import type { PlanItem, RotationEvent, RotationPlan, RotationReport } from '../ops/rotate/report.ts';
import { blockersLine, detailLines, treeLines, verdictLabel } from './audit.ts';
import { planLines, warningLines } from './rollouts.ts';
import { ageOf, section, type Titles } from './text.ts';

export function eventLine({ at, step, message }: RotationEvent): string {
  return `${at.slice(11, 19)}  ${step.padEnd(7)}  ${message}`;
}

export function manualLines({ manual, warnings }: RotationPlan, titles: Titles): string[] {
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
export function rotationLines(report: RotationReport, titles: Titles, dryRun: boolean): string[] {
  const { audit, plan, result, summary } = report;
  if (dryRun) return [...treeLines(audit), ...rotationPlanLines(plan, titles), '', summary];
  const hasBegun = report.events.some(({ step }) => step !== 'map');
  return [...(hasBegun && result !== 'revocable' ? detailLines(audit) : []), '', summary];
}

function liveLabel(node: ReportNode): string {
  const { pods, syncedAt, verdict, reason } = node;
  if (pods) {
    const counts = Object.entries({ old: pods.old, new: pods.new, 'not ready': pods.notReady });
    return `: ${counts.flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : [])).join(', ') || 'no pods'}`;
  }
  const trouble = verdict === 'Current' ? '' : ` (${reason})`;
  return syncedAt ? `: synced ${ageOf(syncedAt)} ago${trouble}` : verdictLabel(node);
}

/** Fits the terminal, since what has scrolled out of it cannot be drawn again. */
export function liveLines(
  audit: AuditReport,
  doing: string,
  { rows, columns }: { rows: number; columns: number },
): string[] {
  const unready = audit.nodes.filter(({ pods }) => pods?.notReady).length;
  const last =
    blockersLine(audit) ||
    (unready > 0 ? `pods of ${unready} ${unready > 1 ? 'workloads' : 'workload'} that are not ready` : doing);
  // The state is at the end of a line, so it is the name that gives way.
  const fit = (line: string) => {
    const [at, excess] = [line.lastIndexOf(': '), line.length - columns + 1];
    if (excess <= 0) return line;
    return at > excess + 12
      ? `${line.slice(0, at - excess - 1)}…${line.slice(at)}`
      : `${line.slice(0, columns - 2)}…`;
  };
  const tree = treeLines(audit, liveLabel).map(fit);
  const room = Math.max(1, rows - 4);
  const isDone = (line: string) =>
    !/ old\b|not ready|Stale|Unknown|ago \(/.test(line.slice(line.lastIndexOf(': ')));
  const kept = new Set(
    [...tree.keys()]
      .sort((a, b) => Number(isDone(tree[a] ?? '')) - Number(isDone(tree[b] ?? '')))
      .slice(0, room),
  );
  const hidden = tree.length - kept.size;
  const blocking = `Still blocks the revocation: ${last}`;
  return [
    ...tree.filter((_, index) => kept.has(index)),
    ...(hidden > 0 ? [`and ${hidden} more`] : []),
    blocking.length < columns
      ? blocking
      : `${blocking.slice(0, 2 * columns - 3)}${blocking.length > 2 * columns - 3 ? '…' : ''}`,
  ];
}
