import type { AdapterModule, Option } from '../../src/adapter.ts';
import { bundleDeployment, COPY_LABEL, STRATEGIES } from './bundle-deployment.ts';
import { bundle, cluster, gitRepo, helmOp } from './kinds.ts';

const options = {
  fleet: { type: 'boolean', default: true, description: 'track Fleet BundleDeployments' },
  fleetStrategy: {
    type: 'choice',
    choices: STRATEGIES,
    description:
      'owner (the default) redeploys the GitRepo, HelmOp or Bundle; deployment, one Bundle on one cluster',
  },
  fleetMaxBystanders: {
    type: 'integer',
    default: 10,
    description: 'Bundles that may be redeployed although they do not read the source',
  },
  fleetLocalCluster: {
    type: 'string',
    placeholder: 'namespace/name',
    default: 'fleet-local/local',
    pattern: { test: /^[a-z0-9-]+\/[a-z0-9.-]+$/, expected: 'NAMESPACE/NAME, such as fleet-local/local' },
    description: 'the Fleet Cluster that the controller runs in',
  },
  fleetDownstream: {
    type: 'boolean',
    default: false,
    description: "watch sources in downstream clusters, through each Cluster's kubeConfigSecret",
  },
  fleetManagementKubeconfig: {
    type: 'string',
    placeholder: 'file',
    description:
      "run in a downstream cluster: BundleDeployments are in this kubeconfig's cluster and namespace",
  },
} satisfies Record<string, Option>;

export const fleet: AdapterModule<typeof options> = {
  options,
  create(values) {
    if (!values.fleet) return [];
    const inside = values.fleetManagementKubeconfig !== undefined;
    if (inside && values.fleetStrategy === 'owner') {
      throw new Error('--fleet-management-kubeconfig cannot reach GitRepos: use --fleet-strategy deployment');
    }
    if (inside && values.fleetDownstream) {
      throw new Error(
        '--fleet-downstream is for the management cluster, and --fleet-management-kubeconfig for a downstream one: drop one',
      );
    }
    const owner = bundleDeployment({
      inside,
      strategy: values.fleetStrategy ?? (inside ? 'deployment' : 'owner'),
      maxBystanders: values.fleetMaxBystanders,
      localCluster: values.fleetLocalCluster,
      downstream: values.fleetDownstream,
    });
    return [
      {
        name: 'fleet',
        owners: [owner],
        related: inside ? [] : [bundle, gitRepo, helmOp, ...(values.fleetDownstream ? [cluster] : [])],
        annotations: { 'fleet-strategy': inside ? ['deployment'] : STRATEGIES },
        sourceMarks: [COPY_LABEL],
        ownersKubeconfig: values.fleetManagementKubeconfig,
      },
    ];
  },
};
