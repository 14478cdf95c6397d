// Audits of made-up estates, concluded by the real code, for the tests of the HTML page.
import { conclude } from '../../../src/audit/conclusion.ts';
import { reportOf } from '../../../src/audit/report.ts';
import { Graph } from '../../../src/graph/graph.ts';
import type { Edge, GraphNode, Role } from '../../../src/graph/model.ts';
import { current, type Finding, stale, unknown } from '../../../src/verify/finding.ts';

export const START = Date.parse('2026-03-04T09:30:00Z');
const ROLES: Record<string, Role> = {
  'Provider key': 'provider-key',
  ExternalSecret: 'producer',
  PushSecret: 'producer',
  Secret: 'source',
  HelmRelease: 'owner',
  Bundle: 'owner',
};
const GOOD: Partial<Record<Role, Finding>> = {
  producer: current('Synced', 'It last synced at 2026-03-04T09:30:01Z.'),
  owner: current('ValuesMatch', 'The deployed values are those of its sources.'),
  workload: current('PodsNewer', 'Its containers started after the last change.'),
};
export const OLD_PODS = stale(
  'PodsOlder',
  'A container started before the Secret that it reads changed.',
  'Restart it: kubectl rollout restart deployment/web -n shop',
);

interface Extra {
  cluster?: string;
  finding?: Finding;
  edge?: Partial<Edge>;
}

export class MadeUpEstate {
  readonly graph = new Graph();
  readonly findings = new Map<string, Finding>();
  readonly omissions = new Map<string, { what: string; remedy?: string; blocking: boolean }>();
  readonly notes: string[] = [];

  /** `title` is KIND:NAMESPACE:NAME. */
  add(title: string, parents: GraphNode[] = [], { cluster, finding, edge }: Extra = {}) {
    const [kind, namespace, name] = title.split(':');
    const role = ROLES[kind] ?? 'workload';
    const place = {
      group: '',
      kind,
      namespace,
      name,
      cluster: cluster ? { id: cluster, name: cluster } : undefined,
    };
    const node = this.graph.add(place, role);
    for (const parent of parents) {
      const type = ({ 'provider-key': 'syncs', producer: 'writes', owner: 'renders' } as const)[parent.role];
      this.graph.link(parent, node, { type: type ?? 'reads', knownBy: 'spec', ...edge });
    }
    const judged = finding ?? GOOD[role];
    if (judged) this.findings.set(node.id, judged);
    return node;
  }

  audit(named?: GraphNode, { changed = true } = {}) {
    const { graph, findings, omissions, notes } = this;
    const roots = named
      ? [{ id: named.id, members: [...graph.nodes.keys()], writtenAt: START, changed }]
      : [];
    const conclusion = conclude({
      ...{ graph, findings, omissions: [...omissions.values()], roots, searched: changed },
      ...{ halted: [], unready: [], dueAt: new Map() },
    });
    const workloads = [...findings]
      .filter(([id]) => graph.nodes.get(id)!.role === 'workload')
      .map(([id, { verdict }]) => [
        id,
        { pods: { old: 0, new: 0, notReady: 0, [verdict === 'Current' ? 'new' : 'old']: 2 } },
      ]);
    const estate = { graph, omissions, producers: new Map(), lacked: new Set(), inspector: { notes } };
    const collected: any = { estate, roots: named ? [{ node: named }] : [], dormant: [] };
    return reportOf(collected, findings, new Map(workloads as any), conclusion);
  }
}

/** One password in two namespaces, with a stale Deployment, a copy made by hand and a pod that cannot be judged. */
export function smallAudit() {
  const estate = new MadeUpEstate();
  const key = estate.add('Provider key::kv/db in ClusterSecretStore vault');
  const db = estate.add('Secret:shop:db', [estate.add('ExternalSecret:shop:db', [key])]);
  const api = estate.add('HelmRelease:shop:api', [db]);
  estate.add('Deployment:shop:api', [estate.add('Secret:shop:api-env', [api])]);
  estate.add('Deployment:shop:web', [db], { finding: { ...OLD_PODS, paths: ['users.alice'] } });
  const sibling = estate.add('Secret:reports:db', [estate.add('ExternalSecret:reports:db', [key])]);
  estate.add('StatefulSet:reports:warehouse-loader-with-a-very-long-name-that-goes-on-and-on-eu', [sibling], {
    finding: unknown(
      'MayReread',
      'It mounts the Secret, and nothing shows that it has read the file again.',
      'Restart it.',
    ),
  });
  estate.add('Secret:legacy:db-copy', [db], {
    finding: stale(
      'HoldsOldValue',
      'Its key url holds the old value.',
      'Write the new value into it, or delete it.',
    ),
    edge: { type: 'copies', knownBy: 'value' },
  });
  return estate.audit(db);
}

/** Each cluster syncs the password, and has a Bundle and two Deployments. Three of the clusters are behind. */
export function fleetAudit(clusters = 500) {
  const estate = new MadeUpEstate();
  const key = estate.add('Provider key::kv/db in ClusterSecretStore vault');
  const named = estate.add('Secret:shop:db', [estate.add('ExternalSecret:shop:db', [key])]);
  for (let index = 0; index < clusters; index++) {
    const cluster = `store-${String(index).padStart(3, '0')}`;
    const isBehind = [7, 70, 407].includes(index);
    const db = estate.add('Secret:shop:db', [estate.add('ExternalSecret:shop:db', [key], { cluster })], {
      cluster,
    });
    estate.add('Deployment:shop:till', [estate.add('Bundle:shop:till', [db], { cluster })], { cluster });
    estate.add('Deployment:shop:web', [db], { cluster, finding: isBehind ? OLD_PODS : undefined });
  }
  return estate.audit(named);
}

export function rotationOf(audit: ReturnType<typeof smallAudit>, syncs = 2) {
  const steps = [
    ['map', 'The credential is in 3 Secrets.'],
    ['command', 'The command has ended.'],
    ...Array.from({ length: syncs }, (_, index) => ['sync', `ExternalSecret number ${index} has synced.`]),
    ['deliver', 'HelmRelease shop/api is deployed.'],
    ['prove', 'Deployment shop/web still has old pods.'],
  ];
  const time = (index: number) => new Date(START + index * 1400).toISOString();
  return {
    ...{
      result: 'unproven' as const,
      summary: 'Do not revoke the old credential yet.',
      source: 'Secret shop/db',
    },
    ...{
      startedAt: time(0),
      endedAt: time(steps.length),
      audit,
      commandDone: true,
      changedKeys: ['password'],
    },
    plan: {
      syncs: [{ title: 'ExternalSecret shop/db', wave: 1 }],
      redeploys: [],
      restarts: [],
      manual: [{ title: 'Secret legacy/db-copy', message: 'It was made by hand.' }],
      policies: [],
      warnings: [],
    },
    events: steps.map(([step, message], index) => ({ at: time(index + 1), step: step as any, message })),
  };
}
