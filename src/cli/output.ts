import { basename } from 'node:path';
import { Option as Flag } from 'commander';
import type { Outcome } from '../query/outcome.ts';
import { printable } from '../render/printable.ts';
import { escapeUnsafe } from '../runtime/escape.ts';
import { coloured } from './colour.ts';

/** kubectl runs `kubectl-resync` for `kubectl resync`. */
export const AS_PLUGIN = basename(process.argv[1] ?? '').startsWith('kubectl-resync');
export const PROGRAM = AS_PLUGIN ? 'kubectl resync' : 'gitops-resync';

/** 1 is any error. */
export const EXIT = { ok: 0, troubled: 2, timedOut: 3, unknown: 4 };

export function exitOf({ result, complaint }: Outcome): Pick<Answer, 'code' | 'complaint'> {
  return { code: EXIT[result], complaint };
}

/** The first of the command's own formats is the default. */
export function outputFlag(...own: string[]): Flag {
  return new Flag('-o, --output <format>', 'output format').choices([...own, 'json', 'yaml']).default(own[0]);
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
      : (await import('../render/yaml.ts')).toYaml(data);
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
