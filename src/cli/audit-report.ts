import type { Audit } from '../audit/audit.ts';
import type { Link, SourceLink } from '../audit/chain.ts';
import { titleOfLink } from '../audit/conclusion.ts';
import { section, table } from './output.ts';

export function sortedLinks({ links }: Audit): Link[] {
  const orderOf = (link: Link) => {
    const { namespace, kind, name } = link.knownAs ?? link;
    return [namespace, kind, name, link.knownAs?.cluster ?? link.cluster?.name].join(' ');
  };
  return links
    .map((link) => ({ link, order: orderOf(link) }))
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .map(({ link }) => link);
}

export function rowOfLink({ owner, kind, namespace, name, cluster, knownAs, finding }: Link) {
  return { group: owner?.id.group, kind, namespace, name, cluster: cluster?.name, knownAs, ...finding };
}

export function tableLines(links: Link[]): string[] {
  const clusterOf = (link: Link) => link.knownAs?.cluster ?? link.cluster?.name;
  const inClusters = links.some(clusterOf);
  return table(
    ['NAMESPACE', 'OWNER', 'VERDICT', 'REASON', ...(inClusters ? ['CLUSTER'] : [])],
    links.map((link) => {
      const { namespace, kind, name } = link.knownAs ?? link;
      return [
        namespace,
        `${kind}/${name}`,
        link.finding.verdict,
        link.finding.reason,
        ...(inClusters ? [clusterOf(link)] : []),
      ];
    }),
  );
}

/** What is reached a second time is named, and not unfolded again. */
export function treeLines(root: SourceLink): string[] {
  const seen = new Set<SourceLink | Link>();
  const lines: string[] = [];
  const walk = (node: SourceLink | Link, branch: string, indent: string) => {
    const verdict = 'finding' in node ? `: ${node.finding.verdict} (${node.finding.reason})` : '';
    lines.push(branch + titleOfLink(node) + verdict);
    if (seen.has(node)) return;
    seen.add(node);
    const below = ('readers' in node ? node.readers : node.renders).toSorted((a, b) =>
      titleOfLink(a).localeCompare(titleOfLink(b)),
    );
    for (const [index, next] of below.entries()) {
      const isLast = index === below.length - 1;
      walk(next, indent + (isLast ? '└─ ' : '├─ '), indent + (isLast ? '   ' : '│  '));
    }
  };
  walk(root, '', '');
  return lines;
}

export function detailLines(links: Link[], program: string): string[] {
  const details = links
    .filter(({ finding }) => finding.verdict !== 'Current')
    .flatMap((link) => [
      `${titleOfLink(link)}: ${link.finding.message}`,
      ...(link.finding.paths ?? []).map((path) => `    ${path}`),
      ...(remedyOf(link, program) ? [`  ${remedyOf(link, program)}`] : []),
    ]);
  return section('Details', details);
}

export function remedyOf({ finding, owner }: Link, program: string): string | undefined {
  if (finding.remedy !== undefined || finding.verdict !== 'Stale') return finding.remedy;
  const { phase, reason, request } = owner?.record?.status ?? {};
  if (request) return `Its resync is ${phase} (${reason}): see "${program} why".`;
  return owner?.record
    ? `Run "${program} trigger --stale".`
    : `Redeploy it, or install the controller and run "${program} trigger --stale".`;
}

export function countsOf(links: Link[]): string {
  const count = (verdict: string) =>
    `${links.filter(({ finding }) => finding.verdict === verdict).length} ${verdict}`;
  return ['Current', 'Stale', 'Unknown'].map(count).join(', ');
}
