// When strategy `owner` must not raise the number, and what its raise does besides.
import { type Change, type Explanation, nameOf, type Source, type View } from '../../src/adapter.ts';
import { bundle, gitRepo, helmOp } from './kinds.ts';
import { lineageOf, placeOf } from './lineage.ts';
import type { Deployment } from './outcome.ts';
import { isInNoPartition } from './partitions.ts';
import { isLocal } from './placement.ts';
import {
  bundlesOf,
  isMasked,
  isOwn,
  peerOf,
  reachedByRaise,
  type Sibling,
  type Situation,
} from './situation.ts';
import type { DeploymentState } from './state.ts';

export const USE_AUTO = 'set gitops-resync.io/fleet-strategy: auto';

interface Obstacle extends Explanation {
  sibling: Deployment;
}

/** `status` asks about each of a GitRepo's BundleDeployments with the same peers, and one look at them serves all. */
const obstaclesByPeers = new WeakMap<Change['peer'], Map<object, Obstacle[]>>();

export function whyBlocked(situation: Situation): Explanation | undefined {
  const { deployment, bundle: own, top, repo, op, change, settings } = situation;
  const chosen = change.settings['fleet-strategy'] === 'owner';
  if (isMasked(deployment.state, own.state)) {
    const message = `A target of ${nameOf(own)} has its own forceSyncGeneration, so raising the number does nothing for this cluster. Remove it from the target, or ${USE_AUTO}.`;
    return { reason: 'TargetMasked', message };
  }
  if (isInNoPartition(situation)) {
    const message = `This cluster is in no partition of the rolloutStrategy of ${nameOf(own)}, so Fleet passes no raised number to it. Add it to one, or ${USE_AUTO}.`;
    return { reason: 'NotInPartition', message };
  }
  if (!repo && op && !op.state.pinned) {
    const message = `${nameOf(op)} has no exact chart version, so a resync could upgrade the chart. Pin spec.helm.version, or ${USE_AUTO} on it.`;
    return { reason: 'ChartNotPinned', message };
  }
  if (top.state.numberManager && !chosen) {
    const message = `Field manager "${top.state.numberManager}" applies forceSyncGeneration of ${nameOf(top)}, so a raise would be undone or make its next apply fail. Remove the field from that manifest, or ${USE_AUTO}.`;
    return { reason: 'NumberManaged', message };
  }
  const bystanders = countBystanders(situation);
  if (bystanders > settings.maxBystanders && !chosen) {
    const message = `A resync of ${nameOf(top)} would also redeploy ${bystanders} Bundles that do not read the source; --fleet-max-bystanders is ${settings.maxBystanders}. On the GitRepo, ${USE_AUTO} to redeploy this one alone, or gitops-resync.io/fleet-strategy: owner to redeploy them all.`;
    return { reason: 'TooManyBystanders', message };
  }
  const obstacle = obstaclesOf(situation).find(({ sibling }) => !isOwn(sibling, situation));
  return obstacle && { reason: obstacle.reason, message: obstacle.message };
}

export function orphaned({ state }: Deployment, view: View): Explanation {
  const parent = state.repo ? `${gitRepo.kind} ${state.repo}` : `${helmOp.kind} ${state.helmOp}`;
  const missing = lineageOf(state, view).bundle ? parent : `${bundle.kind} ${state.bundleName}`;
  const message = `Its ${missing} is not found in namespace ${state.bundleNamespace}. Check that it exists and is within --namespaces, or ${USE_AUTO}.`;
  return { reason: 'ParentNotFound', message };
}

export function commitWarning({ repo }: Situation): Explanation | undefined {
  if (!repo?.state.unpolled) return undefined;
  const message = `${nameOf(repo)} is not polled promptly, so a raise also deploys any commit that is waiting on its branch. To avoid that, ${USE_AUTO}`;
  return { reason: 'MayDeployCommit', message };
}

/** The first two, as one of them may be the BundleDeployment that asks. */
function obstaclesOf(situation: Situation): Obstacle[] {
  const { change, top } = situation;
  const known = obstaclesByPeers.get(change.peer) ?? new Map<object, Obstacle[]>();
  obstaclesByPeers.set(change.peer, known);
  let obstacles = known.get(top);
  if (obstacles) return obstacles;
  obstacles = [];
  for (const sibling of reachedByRaise(situation)) {
    const obstacle = obstacleIn(sibling, situation);
    if (obstacle && obstacles.push(obstacle) === 2) break;
  }
  known.set(top, obstacles);
  return obstacles;
}

function obstacleIn(sibling: Sibling, situation: Situation): Obstacle | undefined {
  const { top, change, settings } = situation;
  const { state } = sibling.deployment;
  const { held, gatedBy, missing } = peerOf(sibling, situation);
  const obstacle = (reason: string, rest: string) => ({
    sibling: sibling.deployment,
    reason,
    message: `A resync of ${nameOf(top)} would also redeploy ${placeOf(sibling.deployment)}, ${rest}, or ${USE_AUTO}.`,
  });
  if (held) return obstacle('SiblingHeld', 'which is on hold. Lift that hold');
  if (gatedBy && gatedBy !== 'dependency')
    return obstacle('SiblingGated', `whose change waits for its ${gatedBy}. Wait for that`);
  if (!state.release || state.failure) return undefined;
  const lacking = state.references.find(
    (reference) =>
      missing.some((other) => isSame(reference, other) && other.key === reference.key) ||
      (!reference.listed && isLocal(state, settings) && change.isMissing(reference)),
  );
  if (!lacking) return undefined;
  const { kind, namespace, name, key } = lacking;
  return obstacle(
    'SiblingSourceMissing',
    `which would fail without key "${key}" of ${kind} ${namespace}/${name}. Restore that`,
  );
}

function isSame(a: Source, b: Source): boolean {
  return a.kind === b.kind && a.namespace === b.namespace && a.name === b.name;
}

/** The GitRepo's Bundles that read none of the changed sources in this cluster. */
export function countBystanders(situation: Situation): number {
  const { deployment, bundle: own, repo, change, view } = situation;
  if (!repo) return 0;
  const readsCause = ({ references }: DeploymentState) =>
    references.some((reference) => change.causes.some((cause) => isSame(cause, reference)));
  // A source that the GitRepo's own annotation declares is read by all of its Bundles.
  if (change.causes.length > 0 && !readsCause(deployment.state) && repo.annotations.sources) return 0;
  return bundlesOf(situation).filter(({ name }) => {
    const sibling = view.get(deployment.type, deployment.namespace, name);
    return name !== own.name && !(sibling && readsCause(sibling.state));
  }).length;
}
