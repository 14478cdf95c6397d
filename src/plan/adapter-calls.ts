import type { Kind, Step } from '../adapter.ts';
import { resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { ReducedObject } from '../api/resource.ts';
import { bugFramesOf, messageOf, NotSynced } from '../runtime/errors.ts';
import type { StatusSummary } from './action.ts';

/** An adapter threw, or gave an answer that makes no sense. It fails that owner alone. */
export class AdapterError extends Error {}

export function callAdapter<T>(question: () => T): T {
  try {
    return question();
  } catch (error) {
    throw error instanceof NotSynced
      ? error
      : new AdapterError(messageOf(error).slice(0, 300), { cause: error });
  }
}

/** Why an adapter could not look at this owner. Any other error is thrown on. */
export function explainFailure(adapter: string, owner: ReducedObject, error: unknown): StatusSummary {
  if (!(error instanceof AdapterError)) throw error;
  if (owner.tooLarge) {
    const message = `It is not read, as ${owner.broken}. Move its inline data into a Secret or ConfigMap; changes are delivered then.`;
    return { phase: 'Blocked', reason: REASONS.tooLarge, message, stage: 'unobserved' };
  }
  const message = `The ${adapter} adapter failed: ${error.message}`;
  return {
    phase: 'Failed',
    reason: REASONS.adapterError,
    message,
    stage: 'unobserved',
    stack: bugFramesOf(error.cause),
  };
}

const ACTIONS = ['read', 'write', 'wait', 'progress', 'blocked', 'failed', 'done'];

/** Throws for a step that cannot be carried out. A plugin can return anything. */
export function checkStep(
  step: Step | undefined,
  live: ReadonlySet<string>,
  isWatched: (kind: Kind) => boolean,
): Step {
  if (!step || !ACTIONS.includes(step.action)) throw new Error('"step" returned no known action');
  if (step.action === 'failed' && step.retry) checkStep(step.retry, live, isWatched);
  if (step.action !== 'read' && step.action !== 'write') return step;
  const object = step.action === 'read' ? { ...step, type: step.kind } : step.target;
  if (!isWatched(object.type))
    throw new Error(
      `${object.type.kind} is not served, or not among the adapter's "owners" or "related" kinds`,
    );
  if (step.action === 'read' && live.has(resourceKey(object)))
    throw new Error('it asked for the same live read twice');
  return step;
}
