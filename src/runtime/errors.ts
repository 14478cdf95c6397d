/** A mistake that the user must correct. Its message is one line with the cause and the fix. */
export class SetupError extends Error {}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // Node reports a refused connection to a dual-stack name with an empty message.
  return error.message || ((error as NodeJS.ErrnoException).code ?? error.name);
}
