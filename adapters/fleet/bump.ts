import {
  describeCommand,
  type Explanation,
  nameOf,
  type Request,
  type Resource,
  type Step,
  type Stop,
  type View,
} from '../../src/adapter.ts';
import { type Bumpable, bundle, type BundleState, gitRepo, type GitRepoState, helmOp } from './kinds.ts';
import { type Lineage, lineageOf } from './lineage.ts';
import { agentHasIt, type Deployment, type FleetMemo, outcomeOf, waitFor } from './outcome.ts';
import type { DeploymentState } from './state.ts';

const USE_DEPLOYMENT = 'set gitops-resync.io/fleet-strategy: deployment';

interface Situation extends Lineage {
  deployment: Deployment;
  bundle: Resource<BundleState>;
  top: Resource<Bumpable>;
  request: Request<FleetMemo>;
  view: View;
}

/** Strategy `owner`: raises `forceSyncGeneration`, unless a raise that will cover this deployment is on its way. */
export function bumpStep(
  deployment: Deployment,
  request: Request<FleetMemo>,
  view: View,
  maxBystanders: number,
): Step<FleetMemo> {
  const { state } = deployment;
  const outcome = outcomeOf(deployment, request.memo);
  if (outcome) return outcome;
  const lineage = lineageOf(state, view);
  if (!lineage.bundle || !lineage.top) return orphaned(state, lineage);
  const situation = { ...lineage, bundle: lineage.bundle, top: lineage.top, deployment, request, view };

  if (state.gate ?? situation.top.state.paused) return waitFor(state.gate ?? 'Paused');
  if (state.staged) return waitFor('RolloutHeld');
  if (isMasked(state, situation.bundle.state)) return masked(situation);
  const onItsWay = situation.top.state.number > state.number;
  const lost = onItsWay ? whyLost(situation) : undefined;
  if (onItsWay && !lost) return agentHasIt(request.memo);
  return bump(situation, maxBystanders, lost);
}

function bump(
  situation: Situation,
  maxBystanders: number,
  retrying: Explanation | undefined,
): Step<FleetMemo> {
  const { deployment, top, repo, op, request } = situation;
  if (!repo && op && !op.state.pinned) {
    const message = `${nameOf(op)} has no exact chart version, so a resync could upgrade the chart. Pin spec.helm.version, or ${USE_DEPLOYMENT} on it.`;
    return { action: 'blocked', reason: 'ChartNotPinned', message };
  }
  const bystanders = countBystanders(situation);
  if (bystanders > maxBystanders && request.settings['fleet-strategy'] !== 'owner') {
    const message = `A resync of ${nameOf(top)} would also redeploy ${bystanders} Bundles that do not read the source; --fleet-max-bystanders is ${maxBystanders}. On the GitRepo, ${USE_DEPLOYMENT} to redeploy this one alone, or gitops-resync.io/fleet-strategy: owner to redeploy them all.`;
    return { action: 'blocked', reason: 'TooManyBystanders', message };
  }
  if (repo && !request.overdue && jobIsRunning(repo, situation.view)) {
    return {
      action: 'wait',
      reason: 'JobRunning',
      message: `The Job of ${nameOf(repo)} is running, and a resync would kill it.`,
    };
  }
  const { id, release, number: deployed } = deployment.state;
  // The deployed number is the higher one if someone has raised it on the Bundle by hand.
  const number = Math.max(top.state.number, deployed) + 1;
  const others = bystanders === 1 ? '1 Bundle that does' : `${bystanders} Bundles that do`;
  const reach = bystanders > 0 ? `, which also redeploys ${others} not read the source` : '';
  return {
    action: 'write',
    target: top,
    patch: { spec: { forceSyncGeneration: number } },
    summary: `Raised forceSyncGeneration of ${nameOf(top)} to ${number}${reach}`,
    memo: { ...request.memo, id, release, bumped: true },
    retrying,
  };
}

/**
 * `gitJobStatus` is `Current` both while a Job runs and after it, so this looks for work that the Job has
 * yet to do. A Job that was deleted looks the same, which is why the wait for one has an end.
 */
function jobIsRunning({ namespace, name, state }: Resource<GitRepoState>, view: View): boolean {
  const isBehind = ({ number, commit }: BundleState) =>
    number < state.number || (commit !== undefined && state.commit !== undefined && commit !== state.commit);
  return (
    !state.jobFailed &&
    view.find(bundle, `${namespace}/${name}`).some((each) => !each.deleting && isBehind(each.state))
  );
}

/** Fleet runs one Job for each number, and never again if that Job fails or is lost. */
function whyLost({ repo, bundle: own, request }: Situation): Explanation | undefined {
  if (!repo || own.state.number === repo.state.number) return undefined;
  const advice = `It is tried again with back-off. See: ${describeCommand(repo)}`;
  if (repo.state.jobFailed) {
    return { reason: 'JobFailed', message: `The Job of ${nameOf(repo)} failed. ${advice}` };
  }
  if (!request.overdue) return undefined;
  return {
    reason: 'JobLost',
    message: `The Job of ${nameOf(repo)} has not updated the Bundle. ${advice}`,
  };
}

function isMasked({ stagedNumber }: DeploymentState, own: BundleState): boolean {
  return own.observed && stagedNumber !== own.number && own.targetNumbers.includes(stagedNumber);
}

function masked({ deployment, bundle: own, request }: Situation): Step<FleetMemo> {
  // The cache may show the Bundle's new number before this deployment's.
  if (!request.isLive(deployment)) {
    return { action: 'read', kind: deployment.type, namespace: deployment.namespace, name: deployment.name };
  }
  const message = `A target of ${nameOf(own)} has its own forceSyncGeneration, so raising the number does nothing for this cluster. Remove it from the target, or ${USE_DEPLOYMENT}.`;
  return { action: 'blocked', reason: 'TargetMasked', message };
}

function orphaned(state: DeploymentState, lineage: Lineage): Stop {
  const parent = state.repo ? `${gitRepo.kind} ${state.repo}` : `${helmOp.kind} ${state.helmOp}`;
  const missing = lineage.bundle ? parent : `${bundle.kind} ${state.bundleName}`;
  const message = `Its ${missing} is not found in namespace ${state.bundleNamespace}. Check that it exists and is within --namespaces, or ${USE_DEPLOYMENT}.`;
  return { action: 'blocked', reason: 'ParentNotFound', message };
}

/** The GitRepo's Bundles that read none of the changed sources in this cluster. */
function countBystanders({ deployment, bundle: own, repo, request, view }: Situation): number {
  if (!repo) return 0;
  const readsCause = ({ references }: DeploymentState) =>
    references.some((reference) =>
      request.causes.some(
        ({ kind, namespace, name }) =>
          kind === reference.kind && namespace === reference.namespace && name === reference.name,
      ),
    );
  // A source that the GitRepo's own annotation declares is read by all of its Bundles.
  if (request.causes.length > 0 && !readsCause(deployment.state) && repo.annotations.sources) return 0;
  return view.find(bundle, `${repo.namespace}/${repo.name}`).filter(({ name }) => {
    const sibling = view.get(deployment.type, deployment.namespace, name);
    return name !== own.name && !(sibling && readsCause(sibling.state));
  }).length;
}
