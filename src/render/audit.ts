import type { AuditReport, ReportNode, ReportRow } from '../audit/report.ts';
import { titleOfNode } from '../graph/model.ts';
import { abridged } from '../runtime/abridged.ts';
import { once } from '../runtime/remembered.ts';
import { section, table } from './text.ts';

export function titleOfRow(row: ReportRow): string {
  return titleOfNode({ ...row, cluster: row.cluster === undefined ? undefined : { name: row.cluster } });
}

export function auditLines(report: AuditReport): string[] {
  const { owners, conclusions, nodes } = report;
  const trees = nodes.some(({ named }) => named) ? [...treeLines(report), ''] : [];
  const empty = trees.length > 0 ? [] : ['Found nothing that is deployed from a Secret or ConfigMap.'];
  const closing = conclusions.length > 0 || owners.length === 0 ? conclusions : [`${countsOf(report)}.`];
  const body = [...(owners.length > 0 ? tableLines(owners) : empty), ...detailLines(report)];
  return [...trees, ...body, ...(body.length > 0 && closing.length > 0 ? [''] : []), ...closing];
}

export function detailLines({ conclusion }: AuditReport): string[] {
  const details = conclusion.blockers.flatMap(({ title, node, message, paths = [], remedy }) => [
    node ? `${title}: ${message}` : `Not looked at: ${title}.`,
    ...paths.map((path) => `    ${path}`),
    ...(remedy ? [`  ${remedy}`] : []),
  ]);
  return section('Details', details);
}

function tableLines(rows: AuditReport['owners']): string[] {
  const clusterOf = (row: ReportRow) => row.knownAs?.cluster ?? row.cluster;
  const inClusters = rows.some(clusterOf);
  return table(
    ['NAMESPACE', 'OWNER', 'VERDICT', 'REASON', ...(inClusters ? ['CLUSTER'] : [])],
    rows.map((row) => {
      const { namespace, kind, name } = row.knownAs ?? row;
      return [namespace, `${kind}/${name}`, row.verdict, row.reason, ...(inClusters ? [clusterOf(row)] : [])];
    }),
  );
}

export function verdictLabel({ verdict, reason }: ReportNode): string {
  return verdict ? `: ${verdict} (${reason})` : '';
}

/** From the provider down. What is reached a second time is named, and not unfolded again. */
export function treeLines(
  { nodes, edges }: Pick<AuditReport, 'nodes' | 'edges'>,
  labelOf: (node: ReportNode) => string = verdictLabel,
): string[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const [children, parents] = [new Map<string, ReportNode[]>(), new Map<string, string[]>()];
  for (const { from, to } of edges) {
    once(children, from, () => []).push(byId.get(to) as ReportNode);
    once(parents, to, () => []).push(from);
  }
  const byValue = new Set(
    edges.filter(({ knownBy }) => knownBy === 'value').map(({ from, to }) => `${from} ${to}`),
  );
  const rendered = new Set(edges.filter(({ type }) => type === 'renders').map(({ to }) => to));
  const below = ({ id }: ReportNode) => {
    const all = children.get(id) ?? [];
    const throughSources = new Set(
      all.flatMap((each) => (each.role === 'source' ? (children.get(each.id) ?? []) : [])),
    );
    // A rendered source that nothing reads says nothing, and a workload is shown below what it reads.
    const isIdle = (each: ReportNode) =>
      each.role === 'source' && rendered.has(each.id) && !children.has(each.id) && !each.verdict;
    return all
      .filter(
        (each) =>
          !isIdle(each) &&
          !(each.role === 'workload' && byId.get(id)?.role === 'owner' && throughSources.has(each)),
      )
      .sort((a, b) => titleOfRow(a).localeCompare(titleOfRow(b)));
  };
  const seen = new Set<string>();
  const lines: string[] = [];
  const walk = (node: ReportNode, branch: string, indent: string, parent?: string) => {
    const how = byValue.has(`${parent} ${node.id}`) ? ' (found by value)' : '';
    lines.push(branch + titleOfRow(node) + how + labelOf(node));
    if (seen.has(node.id)) return;
    seen.add(node.id);
    const all = below(node);
    for (const [index, next] of all.entries()) {
      const isLast = index === all.length - 1;
      walk(next, indent + (isLast ? '└─ ' : '├─ '), indent + (isLast ? '   ' : '│  '), node.id);
    }
  };
  const tops = nodes.filter(
    ({ id, role }) =>
      !parents.has(id) && (role === 'provider-key' || role === 'source' || role === 'producer'),
  );
  const rank = ({ role }: ReportNode) => Number(role !== 'provider-key');
  for (const top of [...tops.sort((a, b) => rank(a) - rank(b)), ...nodes.filter(({ named }) => named)]) {
    const isShown =
      seen.has(top.id) || (top.role === 'producer' && below(top).every(({ id }) => seen.has(id)));
    if (!isShown) walk(top, '', '');
  }
  return lines;
}

export function countsOf({ owners }: AuditReport): string {
  const count = (wanted: string) => `${owners.filter(({ verdict }) => verdict === wanted).length} ${wanted}`;
  return ['Current', 'Stale', 'Unknown'].map(count).join(', ');
}

/** What still stands against an all-clear, in one line. */
export function blockersLine({ conclusion: { blockers } }: AuditReport): string {
  return abridged(
    blockers.map(({ title, reason }) => `${title} (${reason})`),
    3,
  );
}
