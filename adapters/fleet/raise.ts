// Raising `forceSyncGeneration`, and following a raise on its way to the agent.
import {
  describeCommand,
  type Explanation,
  nameOf,
  type Request,
  type Step,
  type Wait,
  type Write,
} from '../../src/adapter.ts';
import type { BundleState } from './kinds.ts';
import { agentHasIt, type FleetMemo } from './outcome.ts';
import { isInNoPartition } from './partitions.ts';
import { bundlesOf, isMasked, type Situation } from './situation.ts';

/** Siblings see one change within moments of each other, and a raise takes longer than this to reach them. */
const SAME_MOMENT = 500;

export type Raise =
  | { type: 'none' }
  | { type: 'on-its-way'; step: Step<FleetMemo> }
  /** Fleet runs one Job for each number, and never again if that Job fails or is lost. */
  | { type: 'lost'; why: Explanation }
  /** The number was raised, and has been put back before this BundleDeployment got it. */
  | { type: 'reverted'; number: number };

/** How a raise stands that would cover this BundleDeployment, whoever made it. */
export function raiseFor(situation: Situation, { memo, written, overdue }: Request<FleetMemo>): Raise {
  const { deployment, top, bundle: own } = situation;
  const { number } = top.state;
  const awaited = (written ? memo.raising : undefined) ?? memo.awaited;
  if (awaited !== undefined && number < awaited) return { type: 'reverted', number: awaited };
  if (number <= deployment.state.number || isMasked(deployment.state, own.state)) return { type: 'none' };
  if (isInNoPartition(situation)) return { type: 'none' };
  const why = whyLost(situation, overdue);
  if (why) return { type: 'lost', why };
  const step = agentHasIt(memo);
  return {
    type: 'on-its-way',
    step: awaited === undefined ? { ...step, memo: { ...memo, awaited: number } } : step,
  };
}

/** `besides` completes the sentence that says what was written. */
export function raise({ deployment, top }: Situation, memo: FleetMemo, besides = ''): Write<FleetMemo> {
  const { id, release, number: deployed } = deployment.state;
  // The deployed number is the higher one if someone has raised it on the Bundle by hand.
  const number = Math.max(top.state.number, deployed) + 1;
  return {
    action: 'write',
    target: top,
    patch: { spec: { forceSyncGeneration: number } },
    summary: `Raised forceSyncGeneration of ${nameOf(top)} to ${number}${besides}`,
    memo: { ...memo, id, release, bumped: true, raising: number, awaited: undefined },
  };
}

export function isDue(dueAt: number, { change }: Situation): boolean {
  return dueAt <= change.now + SAME_MOMENT;
}

/** One raise is to serve them all, so it waits until the sources of every sibling have settled. */
export function awaitSiblings({ top }: Situation, until: number): Wait {
  const message = `Other BundleDeployments of ${nameOf(top)} have changes too. Waiting for further changes.`;
  return { action: 'wait', indefinite: true, until, reason: 'Debouncing', message };
}

/**
 * `gitJobStatus` is `Current` both while a Job runs and after it, so this looks for work that the Job has
 * yet to do. A Job that was deleted looks the same, which is why the wait for one has an end.
 */
export function jobHasWork(situation: Situation): boolean {
  const { repo } = situation;
  if (!repo) return false;
  const { state } = repo;
  const isBehind = ({ number, commit }: BundleState) =>
    number < state.number || (commit !== undefined && state.commit !== undefined && commit !== state.commit);
  return bundlesOf(situation).some((each) => isBehind(each.state));
}

function whyLost({ repo, bundle: own }: Situation, overdue: boolean): Explanation | undefined {
  if (!repo || own.state.number === repo.state.number) return undefined;
  const advice = `It is tried again with back-off. See: ${describeCommand(repo)}`;
  if (repo.state.jobFailed) {
    return { reason: 'JobFailed', message: `The Job of ${nameOf(repo)} failed. ${advice}` };
  }
  if (!overdue) return undefined;
  return {
    reason: 'JobLost',
    message: `The Job of ${nameOf(repo)} has not updated the Bundle. ${advice}`,
  };
}
