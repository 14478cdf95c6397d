import { styleText } from 'node:util';

const COLOURS = {
  Current: 'green',
  Pending: 'yellow',
  Resyncing: 'cyan',
  Unknown: 'yellow',
  Blocked: 'red',
  Failed: 'red',
  Stale: 'red',
} as const;

/** In the third column of a table, or after an entry of a tree. The escape keeps the bundle in ASCII. */
const STATE = new RegExp(
  String.raw`(?<=^\S+ {3,}\S+ {3,}|\u2500 .*: )(${Object.keys(COLOURS).join('|')})(?= )`,
);

/** Colours a line's phase or verdict, on a terminal that wants that. Node honours NO_COLOR and TERM. */
export function coloured(line: string): string {
  if (!process.stdout.isTTY || !process.stdout.hasColors()) return line;
  return line.replace(STATE, (state) => styleText(COLOURS[state as keyof typeof COLOURS], state));
}
