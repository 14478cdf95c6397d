import { NotSynced } from '../runtime/errors.ts';

/** Undefined while a cache that is read has not been filled. */
export function unlessNotSynced<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof NotSynced) return undefined;
    throw error;
  }
}
