import { messageOf } from '../kube/errors.ts';
import { NotSynced } from './view.ts';

/** An adapter threw, or gave an answer that makes no sense. It fails that owner alone. */
export class AdapterError extends Error {}

export function askAdapter<T>(question: () => T): T {
  try {
    return question();
  } catch (error) {
    throw error instanceof NotSynced ? error : new AdapterError(messageOf(error).slice(0, 300));
  }
}
