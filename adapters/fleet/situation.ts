import type { Change, Peer, Resource, View } from '../../src/adapter.ts';
import { type Bumpable, bundle, type BundleState, cluster, WITH_HOLD } from './kinds.ts';
import { annotationsOf, type Lineage, lineageOf } from './lineage.ts';
import { STRATEGIES } from './options.ts';
import type { Deployment } from './outcome.ts';
import { inNoPartition } from './partitions.ts';
import { deploysTo, isHeld, type Placement } from './placement.ts';
import type { DeploymentState } from './state.ts';

export interface FleetSettings extends Placement {
  strategy: string;
  maxBystanders: number;
  /** We run in a downstream cluster, and see only its BundleDeployments. */
  inside: boolean;
  /** Clusters and ClusterGroups are watched, so that the members of partitions are known. */
  seesGroups: boolean;
}

/** A BundleDeployment with a change, and what it comes from. */
export interface Situation extends Lineage {
  deployment: Deployment;
  bundle: Resource<BundleState>;
  top: Resource<Bumpable>;
  change: Change;
  settings: FleetSettings;
  view: View;
}

/** A BundleDeployment that comes from the same GitRepo, HelmOp or Bundle. */
export interface Sibling {
  deployment: Deployment;
  bundle: Resource<BundleState>;
}

export function strategyOf(annotations: Readonly<Record<string, string>>, settings: FleetSettings): string {
  const chosen = annotations['fleet-strategy']?.trim().toLowerCase() ?? '';
  if (settings.inside) return 'deployment';
  return STRATEGIES.includes(chosen) ? chosen : settings.strategy;
}

/** Undefined if its Bundle, GitRepo or HelmOp is not in view. */
export function situationOf(
  deployment: Deployment,
  change: Change,
  settings: FleetSettings,
  view: View,
): Situation | undefined {
  const { bundle: own, top, ...rest } = lineageOf(deployment.state, view);
  return own && top && { ...rest, bundle: own, top, deployment, change, settings, view };
}

export function bundleKey({ bundleNamespace, bundleName }: DeploymentState): string {
  return `${bundleNamespace}/${bundleName}`;
}

/** The Bundles that get a raised number. */
export function bundlesOf({ repo, bundle: own, view }: Situation): Resource<BundleState>[] {
  return repo
    ? view.find(bundle, `${repo.namespace}/${repo.name}`).filter(({ deleting }) => !deleting)
    : [own];
}

export function deploymentsOf(
  { namespace, name }: Resource<BundleState>,
  { deployment, view }: Situation,
): Deployment[] {
  return view.find(deployment.type, `${namespace}/${name}`).filter(({ deleting }) => !deleting);
}

/** Every BundleDeployment that a raise would redeploy, one at a time: there can be thousands. */
export function* reachedByRaise(situation: Situation): Generator<Sibling> {
  for (const each of bundlesOf(situation)) {
    const all = deploymentsOf(each, situation);
    const left = inNoPartition(all, each.state.rollout, situation);
    for (const deployment of all)
      if (!isMasked(deployment.state, each.state) && !left?.has(deployment))
        yield { deployment, bundle: each };
  }
}

export function isOwn({ namespace, name }: Deployment, { deployment }: Situation): boolean {
  return namespace === deployment.namespace && name === deployment.name;
}

export function peerOf(
  { deployment, bundle: own }: Sibling,
  { top, change, settings, view }: Situation,
): Peer {
  const { state } = deployment;
  // Asking for each sibling's own Cluster would make every owner depend on every Cluster.
  const isOnHold = view
    .find(cluster, WITH_HOLD)
    .some(
      (each) => isHeld(each) && each.namespace === state.clusterNamespace && each.name === state.clusterName,
    );
  return change.peer(
    deployment,
    annotationsOf(deployment, { top, bundle: own }, isOnHold),
    deploysTo(state, settings),
  );
}

/** A target's own number hides a raise from this cluster. */
export function isMasked({ stagedNumber }: DeploymentState, own: BundleState): boolean {
  return own.observed && stagedNumber !== own.number && own.targetNumbers.includes(stagedNumber);
}
