// Strategy `auto`: raises `forceSyncGeneration` if that redeploys nothing but what waits, and else redeploys each by itself.
import { type Explanation, type Forecast, nameOf, type Request, type Step } from '../../src/adapter.ts';
import { placeOf, reachOf } from './lineage.ts';
import { type Deployment, type FleetMemo, outcomeOf, waitFor } from './outcome.ts';
import { isInNoPartition } from './partitions.ts';
import { awaitSiblings, isDue, jobHasWork, raise, raiseFor } from './raise.ts';
import { awaitRollout } from './rollout.ts';
import {
  bundlesOf,
  deploymentsOf,
  isMasked,
  isOwn,
  peerOf,
  reachedByRaise,
  type Sibling,
  type Situation,
  strategyOf,
} from './situation.ts';
import { resetStep } from './strategy-deployment.ts';

/** A raise serves, once the last sibling is due; or why it does not. The message completes "because". */
type Route = { raiseAt: number } | { alone: Explanation };

export function autoStep(
  deployment: Deployment,
  situation: Situation | undefined,
  request: Request<FleetMemo>,
): Step<FleetMemo> {
  const { memo } = request;
  if (!situation || memo.alone || memo.reset) return aloneStep(deployment, situation, request);
  const { state } = deployment;
  const outcome = outcomeOf(deployment, memo);
  if (outcome) return outcome;
  if (state.gate ?? situation.top.state.paused) return waitFor(state.gate ?? 'Paused');
  if (state.staged) return waitFor('RolloutHeld');
  const earlier = raiseFor(situation, request);
  if (earlier.type === 'on-its-way') return earlier.step;
  if (earlier.type !== 'none') return aloneStep(deployment, situation, request, 'a raise did not reach it');
  const route = routeOf(situation);
  if ('alone' in route) return aloneStep(deployment, situation, request, route.alone.message);
  return isDue(route.raiseAt, situation) ? raise(situation, memo) : awaitSiblings(situation, route.raiseAt);
}

export function autoForecast(deployment: Deployment, situation: Situation | undefined): Forecast {
  const route = situation ? routeOf(situation) : alone('ParentNotFound', 'what it comes from is not in view');
  if ('alone' in route) {
    const message = `Strategy auto redeploys it by itself, because ${route.alone.message}.`;
    return { reason: route.alone.reason, message, reach: `${placeOf(deployment)} alone` };
  }
  const target = situation?.top;
  const message = `Strategy auto raises forceSyncGeneration of ${target && nameOf(target)}, because everything that this redeploys has the change.`;
  return { reason: 'Raise', message, target, reach: situation && reachOf(situation) };
}

function aloneStep(
  deployment: Deployment,
  situation: Situation | undefined,
  request: Request<FleetMemo>,
  because?: string,
): Step<FleetMemo> {
  const step = resetStep(deployment, request);
  if (step.action !== 'write') return step;
  // A sibling may have raised the number while an earlier try at this write was failing.
  const raised = situation && raiseFor(situation, request);
  if (raised?.type === 'on-its-way') return raised.step;
  const summary = because && !step.followUp ? `${step.summary}, because ${because}` : step.summary;
  const memo = { ...(step.memo ?? request.memo), alone: true };
  return (situation && awaitRollout(situation)) ?? { ...step, summary, memo };
}

function alone(reason: string, message: string): { alone: Explanation } {
  return { alone: { reason, message } };
}

function routeOf(situation: Situation): Route {
  const objection = whatElseShips(situation);
  if (objection) return objection;
  let raiseAt = 0;
  for (const sibling of reachedByRaise(situation)) {
    const route = routeFor(sibling, situation);
    if ('alone' in route) return route;
    raiseAt = Math.max(raiseAt, route.raiseAt);
  }
  return whatIsHidden(situation) ?? { raiseAt };
}

function whatElseShips(situation: Situation): Route | undefined {
  const { deployment, bundle: own, top, repo, op } = situation;
  if (isMasked(deployment.state, own.state))
    return alone('TargetMasked', `a target of ${nameOf(own)} has its own forceSyncGeneration`);
  if (isInNoPartition(situation) !== false)
    return alone('NotInPartition', `no partition of ${nameOf(own)} is known to have its cluster`);
  if (top.state.numberManager)
    return alone(
      'NumberManaged',
      `field manager "${top.state.numberManager}" applies forceSyncGeneration of ${nameOf(top)}`,
    );
  if (!repo)
    return op && !op.state.pinned
      ? alone('ChartNotPinned', `the chart version of ${nameOf(op)} could move`)
      : undefined;
  if (repo.state.unpolled || repo.state.behind || repo.state.jobFailed || jobHasWork(situation))
    return alone('MayDeployCommit', `${nameOf(repo)} may have a commit that is not deployed`);
  const floating = bundlesOf(situation).find(({ state }) => state.floatingChart);
  return floating && alone('ChartNotPinned', `a chart version of ${nameOf(floating)} could move`);
}

/** BundleDeployments outside `--namespaces`, or not created yet, get a raised number too. */
function whatIsHidden(situation: Situation): Route | undefined {
  const partial = bundlesOf(situation).find(
    (each) => !each.state.observed || deploymentsOf(each, situation).length < each.state.clusters,
  );
  return partial && alone('SiblingUnknown', `not every cluster of ${nameOf(partial)} is in view`);
}

function routeFor(sibling: Sibling, situation: Situation): Route {
  const { deployment } = sibling;
  const { state } = deployment;
  const objection = (reason: string, why: string) =>
    alone(reason, `a raise would also redeploy ${placeOf(deployment)}, which ${why}`);
  if (isOwn(deployment, situation))
    return state.unapplied ? alone('DeployUnderWay', 'its last deploy has not finished') : { raiseAt: 0 };
  const { held, gatedBy, request, settings } = peerOf(sibling, situation);
  if (held) return objection('SiblingHeld', 'is on hold');
  if (gatedBy) return objection('SiblingGated', `waits for its ${gatedBy}`);
  const memo = request?.memo as Partial<FleetMemo> | undefined;
  // A sibling that was only asked about has no memo.
  const waits = request && (!memo || (memo.id === state.id && memo.release === state.release));
  if (!waits) return objection('SiblingUnchanged', 'has no change');
  // One whose own raise never arrived is as due as it was then.
  const dueAt = request.dueAt ?? (memo?.bumped && !memo.alone ? 0 : Infinity);
  const inTime = dueAt <= situation.change.dueBy || isDue(dueAt, situation);
  const busy = state.gate ?? (state.staged || state.unapplied);
  if (!inTime || busy || strategyOf(settings, situation.settings) === 'deployment')
    return objection('SiblingNotDue', 'may not go with it');
  return { raiseAt: dueAt };
}
