import type { Resource, View } from '../../src/adapter.ts';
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
