import type { WaitProgress } from '../../ops/wait.ts';
import { rolloutLine } from '../../render/rollouts.ts';
import { printable } from '../../render/text.ts';

/** Gives a function that writes a line to standard error for each rollout that has moved since its last call. */
export function rolloutFollower(): (progress: WaitProgress) => void {
  let shown: string[] = [];
  return ({ rollouts }) => {
    const lines = rollouts.map(rolloutLine);
    for (const line of lines) if (!shown.includes(line)) process.stderr.write(`${printable(line)}\n`);
    shown = lines;
  };
}
