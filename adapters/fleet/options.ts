import type { Option } from '../../src/adapter.ts';

export const STRATEGIES = ['auto', 'owner', 'deployment'];

export const title = 'Fleet';

export const options = {
  fleet: { type: 'boolean', default: true, description: 'track Fleet BundleDeployments' },
  fleetStrategy: {
    type: 'choice',
    choices: STRATEGIES,
    default: 'auto',
    description:
      'auto redeploys only what reads the change; owner, the whole GitRepo, HelmOp or Bundle; deployment, each Bundle on each cluster at once',
  },
  fleetMaxBystanders: {
    type: 'integer',
    default: 10,
    description: 'how many Bundles strategy owner may redeploy although they do not read the source',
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
