// An audit as `-o json` prints it. It holds no value, and no hash of one.
import type { KnownAs } from '../adapter.ts';
import { timestamp } from '../api/resync.ts';
import type { Collected } from '../collect/collect.ts';
import type { Omission } from '../collect/estate.ts';
import { type Edge, type GraphNode, type Role, titleOfNode } from '../graph/model.ts';
import { abridged } from '../runtime/abridged.ts';
import { once } from '../runtime/remembered.ts';
import type { Finding } from '../verify/finding.ts';
import type { Blocker, Conclusion } from './conclusion.ts';
import type { JudgedWorkload, PodCounts } from './workloads.ts';

export interface ReportRow extends Partial<Finding> {
  group?: string;
  kind: string;
  namespace: string;
  name: string;
  cluster?: string;
  knownAs?: KnownAs;
}

export interface ReportNode extends ReportRow {
  id: string;
  role: Role;
  /** It was named on the command line. */
  named?: boolean;
  /** Of a producer. */
  syncedAt?: string;
  /** Of a workload. */
  pods?: PodCounts;
}

export interface AuditReport {
  /** The releases and workloads, and whatever else is not Current. */
  owners: (ReportRow & Finding)[];
  conclusions: string[];
  conclusion: Omit<Conclusion, 'blockers' | 'sentences'> & { blockers: Omit<Blocker, 'notBefore'>[] };
  nodes: ReportNode[];
  edges: Edge[];
  notLookedAt: Omission[];
  notes: string[];
}

export function reportOf(
  { estate, roots, dormant }: Collected,
  findings: ReadonlyMap<string, Finding>,
  workloads: ReadonlyMap<string, JudgedWorkload>,
  { sentences, blockers, ...conclusion }: Conclusion,
): AuditReport {
  const { graph, producers, inspector, lacked } = estate;
  const orderOf = (node: GraphNode) => {
    const { namespace, kind, name } = node.knownAs ?? node;
    return [namespace, kind, name, node.knownAs?.cluster ?? node.cluster?.name].join(' ');
  };
  const sorted = [...graph.nodes.values()]
    .map((node) => ({ node, order: orderOf(node) }))
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .map(({ node }) => node);
  // A node's own ID can contain a digest of a store's settings.
  const ids = new Map(sorted.map(({ id }, index) => [id, `n${index}`]));
  const publicId = (id: string) => ids.get(id) ?? '';
  const blocking = new Map(blockers.toReversed().map((blocker) => [blocker.node, blocker]));
  const named = new Set(roots.map(({ node }) => node.id));
  const nodes = sorted.map(({ id, role, group, kind, namespace, name, cluster, knownAs }): ReportNode => {
    const { verdict, reason, message, remedy, paths } = blocking.get(id) ?? findings.get(id) ?? {};
    const { syncedAt } = producers.get(id)?.production ?? {};
    return {
      ...{ id: publicId(id), role, group, kind, namespace, name, cluster: cluster?.name, knownAs },
      ...{ verdict, reason, message, remedy, paths, named: named.has(id) || undefined },
      syncedAt: syncedAt === undefined ? undefined : timestamp(syncedAt),
      pods: workloads.get(id)?.pods,
    };
  });
  const isRow = ({ role, verdict }: ReportNode) =>
    verdict !== undefined && (verdict !== 'Current' || /^(owner|workload|object)$/.test(role));
  const places = new Map<string, string[]>();
  for (const { dormant: why = '', object, cluster } of dormant)
    once(places, why, () => []).push(titleOfNode({ ...object, cluster: cluster.ref }));
  const notLookedAt = [...estate.omissions.values()];
  return {
    owners: nodes
      .filter(isRow)
      .map(({ id, role, named, syncedAt, pods, ...row }) => row as ReportRow & Finding),
    conclusions: sentences,
    conclusion: {
      ...conclusion,
      blockers: blockers.map(({ notBefore, node, ...blocker }) => ({
        node: node && publicId(node),
        ...blocker,
      })),
    },
    nodes,
    edges: graph.edges.map((edge) => ({ ...edge, from: publicId(edge.from), to: publicId(edge.to) })),
    notLookedAt,
    notes: [
      ...inspector.notes,
      ...(lacked.size > 0 ? [`These rights were lacking: ${abridged([...lacked], 30)}.`] : []),
      ...[...places].map(([why, titles]) => `The old value is also in ${why}: ${abridged(titles)}.`),
      ...notLookedAt.filter(({ blocking }) => !blocking).map(({ what }) => `This does not cover ${what}.`),
    ],
  };
}
