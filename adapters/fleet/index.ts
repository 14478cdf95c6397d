import { type AdapterModule, helmStamp, type Option } from '../../src/adapter.ts';
import { bundleDeployment, COPY_LABEL } from './bundle-deployment.ts';
import { bundle, cluster, clusterGroup, gitRepo, helmOp } from './kinds.ts';
import { STRATEGIES } from './situation.ts';

const options = {
  fleet: { type: 'boolean', default: true, description: 'track Fleet BundleDeployments' },
  fleetStrategy: {
    type: 'choice',
    choices: STRATEGIES,
    description:
      'auto redeploys only what reads the change; owner (the default), the whole GitRepo, HelmOp or Bundle; deployment, each Bundle on each cluster at once',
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

export const fleet: AdapterModule<typeof options> = {
  title: 'Fleet',
  options,
  forAudit: (values) => ({ fleetDownstream: values.fleetManagementKubeconfig === undefined }),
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
    // Not for an annotation alone, as an install whose flag has another strategy may lack the rights.
    const seesGroups = values.fleetStrategy === 'auto';
    const owner = bundleDeployment({
      inside,
      seesGroups,
      strategy: values.fleetStrategy ?? (inside ? 'deployment' : 'owner'),
      strategyChosen: values.fleetStrategy !== undefined,
      maxBystanders: values.fleetMaxBystanders,
      localCluster: values.fleetLocalCluster,
      downstream: values.fleetDownstream,
    });
    return [
      {
        name: 'fleet',
        owners: [owner],
        related: inside ? [] : [bundle, gitRepo, helmOp, cluster, ...(seesGroups ? [clusterGroup] : [])],
        optional: seesGroups || values.fleetDownstream ? [] : [cluster],
        annotations: { 'fleet-strategy': inside ? ['auto', 'deployment'] : STRATEGIES },
        sourceMarks: [COPY_LABEL],
        stampKeys: Object.keys(helmStamp('', '')),
        ownersKubeconfig: values.fleetManagementKubeconfig,
      },
    ];
  },
};
