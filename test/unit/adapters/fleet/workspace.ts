// Fleet's objects, as its adapter is given them.
import { fleet } from '../../../../adapters/fleet/index.ts';
import { reduced, requestWith, viewOf } from '../resources.ts';

const READS = { helm: { valuesFrom: [{ secretKeyRef: { namespace: 'apps', name: 'values' } }] } };
const labelled = (labels: object) =>
  Object.fromEntries(Object.entries(labels).map(([name, value]) => [`fleet.cattle.io/${name}`, value]));

/**
 * A GitRepo with a Bundle that is deployed. Each field is laid over one of its objects; `null` removes that.
 * `clusters` adds the Bundle's BundleDeployments on other clusters.
 */
export function workspace({
  flags,
  parent = 'repo-name',
  spec,
  options,
  status,
  labels,
  bundle = {},
  top = {},
  cluster,
  bystanders = 0,
  clusters = {},
  marks,
}: any = {}) {
  const [
    {
      owners: [type],
      related = [],
    },
  ] = fleet.create({
    fleet: true,
    fleetStrategy: 'owner',
    fleetMaxBystanders: 2,
    fleetLocalCluster: 'ws/local',
    ...flags,
  });
  const make = (kind: string, name: string, { labels = {}, annotations, managedFields, ...fields }: any) =>
    reduced(
      related.find((each) => each.kind === kind)!,
      {
        ...fields,
        metadata: {
          namespace: 'ws',
          name,
          generation: 1,
          labels: labelled(labels),
          annotations,
          managedFields,
        },
        status: { observedGeneration: 1, ...fields.status },
      },
    );
  const lineage = parent ? { [parent]: 'top' } : {};
  const deployment = (name: string, { labels, spec, options, status }: any) =>
    reduced(type, {
      metadata: {
        ...{ namespace: `cluster-${name}`, name: 'web' },
        labels: labelled({
          'bundle-namespace': 'ws',
          'cluster-namespace': 'ws',
          cluster: name,
          ...lineage,
          ...labels,
        }),
      },
      spec: { deploymentID: 'one', options: { ...READS, ...options }, ...spec },
      status: { appliedDeploymentID: 'one', release: 'web:1', syncGeneration: 0, ready: true, ...status },
    });
  const owner = deployment('local', { labels, spec, options, status });
  const others = [
    bundle && make('Bundle', 'web', { labels: lineage, ...bundle }),
    top && parent && make(parent === 'repo-name' ? 'GitRepo' : 'HelmOp', 'top', top),
    ...Object.entries(clusters).map(([name, fields]) => deployment(name, fields)),
    cluster && make('Cluster', 'edge', { spec: cluster }),
    ...Array.from({ length: bystanders }, (_, n) => make('Bundle', `other-${n}`, { labels: lineage })),
  ];
  return { type, owner, view: viewOf([owner, ...others.filter(Boolean)], marks) };
}

export function stepOf(now: object, { memo = {}, ...request }: any = {}): any {
  const noted = workspace();
  const { type, owner, view } = workspace(now);
  const note = noted.type.note(noted.owner, undefined, noted.view) as object;
  return type.step(owner, requestWith({ memo: { ...note, ...memo }, ...request }), view);
}

export const failing = (type: string, message: string) => ({
  conditions: [{ type, status: 'False', message, lastUpdateTime: 'now' }],
});
export const numbered = (forceSyncGeneration: number, more = {}) => ({
  spec: { forceSyncGeneration },
  ...more,
});
const HELM_OP = { parent: 'fleet-helm-name' };
export const chart = (helm: object) => ({
  ...HELM_OP,
  top: { spec: { helm: { repo: 'https://charts.invalid', ...helm } } },
});
export const MASKED = {
  spec: { stagedOptions: { forceSyncGeneration: 5 } },
  bundle: { spec: { targets: [{ forceSyncGeneration: 5 }] } },
};
