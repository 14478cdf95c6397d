import { type Resource, selects, type View } from '../../src/adapter.ts';
import { FLEET } from './kinds.ts';
import type { Deployment } from './outcome.ts';
import type { DeploymentState } from './state.ts';

function labelsOf(state: DeploymentState): Record<string, string> {
  const own = {
    'bundle-name': state.bundleName,
    'bundle-namespace': state.bundleNamespace,
    'repo-name': state.repo,
    'fleet-helm-name': state.helmOp,
    cluster: state.clusterName,
    'cluster-namespace': state.clusterNamespace,
  };
  const entries = Object.entries(own).flatMap(([key, value]) =>
    value ? [[`${FLEET.group}/${key}`, value] as const] : [],
  );
  return { ...state.labels, ...Object.fromEntries(entries) };
}

/** As the agent finds them: among the BundleDeployments of its own cluster, which are named after their Bundles. */
export function dependenciesOf(
  { type, namespace, state }: Deployment,
  view: View,
): Pick<Resource, 'namespace' | 'name'>[] {
  return (state.dependsOn ?? []).flatMap(({ name, selector }) => {
    if (name) return [{ namespace, name }];
    if (!selector) return [];
    const found = view.find(type, namespace).filter((other) => selects(selector, labelsOf(other.state)));
    return found.length > 0 ? found : [{ namespace, name: '(by selector)' }];
  });
}
