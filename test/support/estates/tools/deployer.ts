// What the model of each deploying tool offers, and what those models share.
import type { Manifest } from '../../cluster/api.ts';
import { manifest } from '../api/kinds.ts';
import type { ClusterName, Mishap, Owner } from '../estate.ts';
import { encoded } from '../manifests.ts';
import type { World } from '../world.ts';
import type { Release } from './helm.ts';

export interface Deployer {
  readonly release?: Release;
  /** The owner as it is in the cluster. */
  readonly live: Manifest | undefined;
  /** Whether its last run has succeeded, and nothing has undone that. */
  readonly isReady: boolean;
  /** What a person does to have it read its sources and deploy. If it `forces`, that is so with the same values too. */
  redeploy(forces?: boolean): void;
  suffer(mishap: Mishap): void;
}

export const serverOf = (cluster: ClusterName) => `https://${cluster}.invalid`;

/** `clusters` has, by the Secret's key, the cluster that it reaches. */
export function putKubeconfigs(
  world: World,
  namespace: string,
  name: string,
  clusters: Record<string, ClusterName>,
) {
  const kubeconfigs = Object.entries(clusters).map(([key, cluster]) => [
    key,
    JSON.stringify({
      'current-context': 'only',
      clusters: [{ name: 'only', cluster: { server: serverOf(cluster) } }],
      users: [{ name: 'only', user: { token: 'admin' } }],
      contexts: [{ name: 'only', context: { cluster: 'only', user: 'only' } }],
    }),
  ]);
  const fields = { type: 'Opaque', data: encoded(Object.fromEntries(kubeconfigs)) };
  world.home.apply({ manager: 'kubectl-create' }, manifest('Secret', namespace, name, fields));
}

/** The values that a release's source adds. */
export function valuesFrom(world: World, { reads, from }: Owner) {
  if (reads !== 'source') return {};
  return { ...(from!.form === 'values' && { replicas: 1 }), password: world.valueIn(from!) };
}
