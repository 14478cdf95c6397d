/** A mistake that the user must correct. Its message is one line with the cause and the fix. */
export class SetupError extends Error {}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // Node reports a refused connection to a dual-stack name with an empty message.
  return error.message || ((error as NodeJS.ErrnoException).code ?? error.name);
}

/** A cache is not filled yet. Whoever asked is woken once it is. */
export class NotSynced extends Error {}

/** Where a mistake in a program was made, without the error's message. Undefined for any other error. */
export function bugFramesOf(error: unknown): string[] | undefined {
  const kinds = [TypeError, RangeError, ReferenceError, SyntaxError];
  if (!(error instanceof Error) || !kinds.some((kind) => error instanceof kind)) return undefined;
  const { stack = '', message } = error;
  const frames = stack.slice(stack.indexOf(message) + message.length).split('\n');
  return frames.map((line) => line.trim()).filter((line) => line.startsWith('at '));
}
