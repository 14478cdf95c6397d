import { type AdapterModule, helmStamp } from '../../src/adapter.ts';
import { bundleDeployment, COPY_LABEL } from './bundle-deployment.ts';
import { bundle, cluster, clusterGroup, gitRepo, helmOp } from './kinds.ts';
import { options, STRATEGIES, title } from './options.ts';

export const fleet: AdapterModule<typeof options> = {
  title,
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
      strategy: values.fleetStrategy,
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
