import type { Explanation } from '../adapter.ts';
import type { CachedObject } from '../cache/objects.ts';
import { TOO_LARGE } from '../kube/informer/too-large.ts';
import { messageOf } from '../runtime/errors.ts';

/** An adapter threw, or gave an answer that makes no sense. It fails that owner alone. */
export class AdapterError extends Error {}

export function callAdapter<T>(question: () => T): T {
  try {
    return question();
  } catch (error) {
    throw error instanceof NotSynced ? error : new AdapterError(messageOf(error).slice(0, 300));
  }
}

/** Why an adapter could not look at this owner. */
export function explainFailure(
  adapter: string,
  owner: CachedObject,
  error: unknown,
): Explanation & { phase: 'Blocked' | 'Failed' } {
  if (owner.broken === TOO_LARGE) {
    const message = `It is not read, as ${TOO_LARGE}. Move its inline data into a Secret or ConfigMap; changes are delivered then.`;
    return { phase: 'Blocked', reason: 'TooLarge', message };
  }
  const message = `The ${adapter} adapter failed: ${messageOf(error)}`;
  return { phase: 'Failed', reason: 'AdapterError', message };
}

/** Something that the owner depends on has not been listed yet. It is looked at again once it has. */
export class NotSynced extends Error {}
