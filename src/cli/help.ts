import type { Command } from 'commander';
import { adapterOptions } from '../../adapters/options.ts';
import type { RUN_OPTIONS } from '../config/options.ts';
import { PROGRAM } from './output.ts';

export const CONNECTION = 'Connection';
export const SELECTION = 'Selection';

const CORE_GROUPS: Record<string, (keyof typeof RUN_OPTIONS)[]> = {
  [CONNECTION]: ['kubeconfig', 'context', 'controllerNamespace', 'leaseName'],
  'What is tracked': [
    ...(['namespaces', 'excludeNamespaces', 'namespaceSelector', 'optIn'] as const),
    ...(['allowCrossNamespace', 'namespaceAnnotations', 'verify', 'plugin'] as const),
  ],
  'When to redeploy': [
    'hold',
    'policies',
    'debounce',
    'maxDelay',
    'minInterval',
    'deleteGrace',
    'rate',
    'burst',
    'confirmTimeout',
  ],
  Notifications: ['notifySecret', 'notifyFormat', 'notifyOn'],
  Process: ['dryRun', 'leaderElect', 'listen', 'logLevel', 'logFormat'],
};

/** The names of the options under each heading of `run --help`. */
export const GROUPS = new Map<string, string[]>(Object.entries(CORE_GROUPS));
for (const { title = 'Adapters', options } of adapterOptions)
  GROUPS.set(title, [...(GROUPS.get(title) ?? []), ...Object.keys(options)]);

export interface Help {
  /** For the list of commands. */
  summary: string;
  /** Paragraphs after the summary. */
  more: string[];
  /** What each does, and its arguments. */
  examples: Record<string, string>;
}

/** Adds a command whose help reads like kubectl's: what it is for, examples, and then the flags. */
export function addCommand(program: Command, name: string, { summary, more, examples }: Help): Command {
  const shown = Object.entries(examples).map(
    ([what, args]) => `  # ${what}\n  ${`${PROGRAM} ${name} ${args}`.trim()}`,
  );
  const text = [`${summary}.`, ...more, `Examples:\n${shown.join('\n\n')}`].join('\n\n');
  // The description stays one line, since shell completion shows it.
  return program
    .command(name)
    .description(summary)
    .configureHelp({ ...program.configureHelp(), commandDescription: () => text });
}
