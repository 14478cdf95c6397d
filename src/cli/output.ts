import { basename } from 'node:path';
import { Option as Flag } from 'commander';
import { Document, Scalar, visit } from 'yaml';
import { escapeUnsafe } from '../runtime/escape.ts';
import { coloured } from './colour.ts';

/** kubectl runs `kubectl-resync` for `kubectl resync`. */
export const AS_PLUGIN = basename(process.argv[1] ?? '').startsWith('kubectl-resync');
export const PROGRAM = AS_PLUGIN ? 'kubectl resync' : 'gitops-resync';

/** 1 is any error. */
export const EXIT = { ok: 0, troubled: 2, timedOut: 3, unknown: 4 };
const GUTTER = '   ';

/** The first of the command's own formats is the default. */
export function outputFlag(...own: string[]): Flag {
  return new Flag('-o, --output <format>', 'output format').choices([...own, 'json', 'yaml']).default(own[0]);
}

/** Names and messages come from the cluster, and must not be able to drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, ' ');
}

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

export function ageOf(time: string): string {
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  const units = [
    ['d', 86_400],
    ['h', 3600],
    ['m', 60],
  ] as const;
  const [unit, length] = units.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

/** An escape means its character only between double quotes. */
function toYaml(data: object): string {
  const document = new Document(data, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && escapeUnsafe(node.value) !== node.value)
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return escapeUnsafe(document.toString({ lineWidth: 0 }));
}

/** One line on a terminal, which the next one replaces. The empty text clears it. */
export function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
}

export interface Answer {
  /** What `-o json` and `-o yaml` print, with the notes added. */
  data: object;
  lines(): string[];
  notes: string[];
  code?: number;
  /** Why the code is not 0. */
  complaint?: string;
}

export function isStructured(format: string): boolean {
  return format === 'json' || format === 'yaml';
}

/** Prints the answer on standard output, and what qualifies it on standard error. */
export async function print(format: string, answer: Answer): Promise<void> {
  const { notes, complaint } = answer;
  const data = { ...answer.data, notes };
  const text = !isStructured(format)
    ? answer
        .lines()
        .map((line) => `${coloured(printable(line))}\n`)
        .join('')
    : format === 'json'
      ? `${escapeUnsafe(JSON.stringify(data, undefined, 2))}\n`
      : toYaml(data);
  const remarks = [
    ...notes.map((note) => `Note: ${note}`),
    ...(complaint ? [`gitops-resync: ${complaint}`] : []),
  ];
  showProgress('');
  await new Promise((resolve) => process.stdout.write(text, resolve));
  await new Promise((resolve) =>
    process.stderr.write(remarks.map((line) => `${printable(line)}\n`).join(''), resolve),
  );
}

export async function finish(format: string, answer: Answer): Promise<never> {
  process.exitCode = answer.code ?? EXIT.ok;
  await print(format, answer);
  process.exit();
}
