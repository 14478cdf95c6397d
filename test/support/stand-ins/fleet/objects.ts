// Fleet's kinds and labels, and pieces of its specs.
import type { Manifest } from '../../cluster/api.ts';

const apiVersion = 'fleet.cattle.io/v1alpha1';
export const GIT_REPO = { apiVersion, kind: 'GitRepo' };
export const HELM_OP = { apiVersion, kind: 'HelmOp' };
export const BUNDLE = { apiVersion, kind: 'Bundle' };
export const BUNDLE_DEPLOYMENT = { apiVersion, kind: 'BundleDeployment' };
export const FLEET_CLUSTER = { apiVersion, kind: 'Cluster' };
export const CLUSTER_GROUP = { apiVersion, kind: 'ClusterGroup' };

export const LABELS = {
  repo: 'fleet.cattle.io/repo-name',
  helmOp: 'fleet.cattle.io/fleet-helm-name',
  bundle: 'fleet.cattle.io/bundle-name',
  bundleNamespace: 'fleet.cattle.io/bundle-namespace',
  cluster: 'fleet.cattle.io/cluster',
  clusterNamespace: 'fleet.cattle.io/cluster-namespace',
  copy: 'fleet.cattle.io/bundledeployment',
};

export type BundleSpec = Record<string, any>;

/** The spec of a Bundle that reads `values.yaml` of each source, by namespace and name. */
export function bundleReading(sources: Manifest[], clusters = ['local']): BundleSpec {
  const valuesFrom = sources.map(({ kind, metadata: { namespace, name } }) => ({
    [kind === 'Secret' ? 'secretKeyRef' : 'configMapKeyRef']: { namespace, name },
  }));
  return { helm: { valuesFrom }, targets: clusters.map((clusterName) => ({ clusterName })) };
}
