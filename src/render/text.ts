// The pieces that every table and list is made of.
import { systemClock } from '../runtime/clock.ts';

export { printable } from './printable.ts';

const LINE_WIDTH = 110;
const GUTTER = '   ';

/** Aligned as kubectl aligns. An empty cell shows as a dash, so that `awk` counts right. */
export function table(header: string[], rows: (string | undefined)[][], indent = ''): string[] {
  const cells = [header, ...rows].map((row) => row.map((cell) => cell || '-'));
  const widths = header.map((_, i) =>
    cells.reduce((widest, row) => Math.max(widest, row[i]?.length ?? 0), 0),
  );
  return cells.map(
    (row) =>
      indent +
      row
        .map((cell, i) => cell.padEnd(widths[i] ?? 0))
        .join(GUTTER)
        .trimEnd(),
  );
}

/** A heading and its lines after an empty line, or nothing if there are no lines. */
export function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? ['', `${heading}:`, ...lines.map((line) => `  ${line}`)] : [];
}

export function ageOf(time: string, now = systemClock.now()): string {
  return spanOf(now - Date.parse(time));
}

/** In its largest unit of which there are at least two, as kubectl shows an age. */
export function spanOf(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds / 1000);
  const units = [
    ['d', 86_400],
    ['h', 3600],
    ['m', 60],
  ] as const;
  const [unit, length] = units.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

/** Turns an owner's label into the one that people know it by. */
export type Titles = (label: string) => string;

export function sentence({ reason, message }: { reason: string; message: string }): string {
  return `${reason}: ${message}`;
}

/** Every one of the names, on as few lines as fit a terminal. */
export function wrapped(names: string[], indent: string): string[] {
  const lines: string[] = [];
  for (const name of names) {
    const last = lines.pop();
    if (last === undefined) lines.push(indent + name);
    else if (last.length + name.length < LINE_WIDTH) lines.push(`${last}, ${name}`);
    else lines.push(`${last},`, indent + name);
  }
  return lines;
}
