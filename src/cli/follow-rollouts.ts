import type { Inspector } from '../query/inspector.ts';
import type { Owner } from '../query/owner.ts';
import { rolloutsOf } from '../query/rollout-progress.ts';
import { printable } from './output.ts';
import { summaryOf } from './rollout-table.ts';

/** Gives a function that writes a line to standard error for each rollout that has moved since its last call. */
export function rolloutFollower(inspector: Inspector): (owners: Owner[]) => void {
  let shown: string[] = [];
  let seen: Owner[] | undefined;
  return (owners) => {
    if (seen === inspector.owners) return;
    seen = inspector.owners;
    const lines = rolloutsOf(seen, owners).map(summaryOf);
    for (const line of lines) if (!shown.includes(line)) process.stderr.write(`${printable(line)}\n`);
    shown = lines;
  };
}
