import { nameOf, type Resource, type View } from '../../src/adapter.ts';
import { type Bumpable, bundle, type BundleState, gitRepo, type GitRepoState, helmOp } from './kinds.ts';
import type { DeploymentState } from './state.ts';

/** What a BundleDeployment comes from. Fleet links these by labels alone. */
export interface Lineage {
  bundle?: Resource<BundleState>;
  repo?: Resource<GitRepoState>;
  op?: Resource<Bumpable & { pinned: boolean }>;
  /** Where the number is raised. Never an owned Bundle: its owner would put the number back. */
  top?: Resource<Bumpable>;
}

export function lineageOf(state: DeploymentState, view: View): Lineage {
  const namespace = state.bundleNamespace;
  const own = view.get(bundle, namespace, state.bundleName);
  const repo = state.repo ? view.get(gitRepo, namespace, state.repo) : undefined;
  const op = state.helmOp ? view.get(helmOp, namespace, state.helmOp) : undefined;
  return { bundle: own, repo, op, top: repo ?? op ?? (state.repo || state.helmOp ? undefined : own) };
}

/** A BundleDeployment inherits them, and the nearest wins. None lifts the hold of its Cluster. */
export function annotationsOf(
  deployment: Resource,
  { top, bundle: own }: Lineage,
  clusterHeld: boolean,
): Resource['annotations'] {
  return {
    ...top?.annotations,
    ...own?.annotations,
    ...deployment.annotations,
    ...(clusterHeld && { hold: 'true' }),
  };
}

/** `Bundle NAME on cluster NAME`, for messages. */
export function placeOf({ state }: Resource<DeploymentState>): string {
  return `${bundle.kind} ${state.bundleName} on cluster ${state.clusterName}`;
}

/** What a raise redeploys. */
export function reachOf({ repo, top }: Lineage): string | undefined {
  if (repo) return `every Bundle of ${nameOf(repo)}, on all of its clusters`;
  return top && `${nameOf(top)}, on all of its clusters`;
}
