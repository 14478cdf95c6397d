import type { Cluster, Description, EvidenceCluster, Resource, View } from '../../src/adapter.ts';
import { cluster, type ClusterState } from './kinds.ts';
import type { DeploymentState } from './state.ts';

/** Fleet itself takes a kubeconfig only from these, from `cluster-*`, and from the Cluster's own namespace. */
const FLEET_NAMESPACES = [
  'fleet-local',
  'fleet-default',
  'cattle-fleet-system',
  'cattle-fleet-clusters-system',
  'fleet-system',
  'fleet-clusters-system',
];
const INSTALL_INSIDE = 'install gitops-resync in that cluster with --fleet-management-kubeconfig';

export interface Placement {
  localCluster: string;
  downstream: boolean;
}

export function isLocal(
  { clusterNamespace, clusterName }: DeploymentState,
  { localCluster }: Placement,
): boolean {
  return `${clusterNamespace}/${clusterName}` === localCluster;
}

export function deploysTo(
  state: DeploymentState,
  placement: Placement & { inside: boolean },
): Description['deploysTo'] {
  return { namespace: state.releaseNamespace, elsewhere: !placement.inside && !isLocal(state, placement) };
}

export function clusterOf(
  { clusterNamespace = '', clusterName = '' }: DeploymentState,
  view: View,
): Resource<ClusterState> | undefined {
  return view.get(cluster, clusterNamespace, clusterName);
}

export function isHeld(target: Resource<ClusterState> | undefined): boolean {
  return target?.annotations.hold?.trim().toLowerCase() === 'true';
}

/** The agent reads `valuesFrom` in the cluster that it deploys to, so that is where the sources are. */
export function whereSourcesAre(
  state: DeploymentState,
  placement: Placement,
  view: View,
): Pick<Description, 'cluster' | 'unwatched'> {
  const { clusterNamespace = '', clusterName = '' } = state;
  const name = `${clusterNamespace}/${clusterName}`;
  if (isLocal(state, placement)) return {};
  const unwatched = (advice: string) => ({
    unwatched: {
      reason: 'ClusterNotWatched',
      message: `Its sources are in cluster ${name}, which is not watched. ${advice}.`,
    },
  });
  if (!placement.downstream) return unwatched(`Set --fleet-downstream, or ${INSTALL_INSIDE}`);

  const found = clusterOf(state, view)?.state;
  if (!found) return unwatched('Check that the Cluster exists and is within --namespaces');
  if (!found.secret) return unwatched(`The Cluster has no kubeConfigSecret: ${INSTALL_INSIDE}`);
  const namespace = found.secretNamespace || clusterNamespace;
  const allowed =
    namespace === clusterNamespace ||
    FLEET_NAMESPACES.includes(namespace) ||
    namespace.startsWith('cluster-');
  const refusal = allowed
    ? undefined
    : `Fleet accepts no kubeconfig from namespace ${namespace}, so it is refused: move the Secret to ${clusterNamespace}`;
  return { cluster: { name, kubeconfig: { namespace, name: found.secret, key: 'value' }, refusal } };
}

/** The release is beside its sources. `watched` is what `whereSourcesAre` gave. */
export function whereEvidenceIs(
  state: DeploymentState,
  placement: Placement,
  watched: Cluster | undefined,
): EvidenceCluster | undefined {
  if (isLocal(state, placement)) return undefined;
  const name = `${state.clusterNamespace}/${state.clusterName}`;
  if (!watched || watched.refusal) return { name };
  return { name, kubeconfig: { ...watched.kubeconfig, keys: [watched.kubeconfig.key] } };
}
