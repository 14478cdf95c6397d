import { type Command, Option as Flag, InvalidArgumentError } from 'commander';
import { type Option, parseDuration } from '../adapter.ts';
import { ALL_OPTIONS, RUN_OPTIONS } from '../config/options.ts';
import { flagOf } from '../config/resolve.ts';

const SHOWN_IN_HELP = ['kubeconfig', 'context', 'controllerNamespace', 'leaseName'];

export interface InspectFlags extends Record<string, unknown> {
  namespace?: string;
  allNamespaces?: boolean;
  output: string;
}

/** Adds `--config` and every option. Those that are not `shown` are left out of the help. */
export function addFlags(command: Command, shown: (name: string) => boolean = () => true): Command {
  command.option('--config <file>', 'a YAML file with these options as camelCase keys');
  for (const [name, option] of Object.entries(ALL_OPTIONS)) {
    const flag = `--${flagOf(name)}`;
    const preset = 'default' in option && option.default !== undefined ? ` (default: ${option.default})` : '';
    const declared = new Flag(`${flag}${placeholderOf(option)}`, option.description + preset);
    if (option.type === 'list')
      declared.argParser((value, earlier: string[] | undefined) => [...(earlier ?? []), value]);
    command.addOption(declared.hideHelp(!shown(name)));
    if (option.type === 'boolean')
      command.addOption(new Flag(`--no-${flagOf(name)}`).hideHelp(!option.default || !shown(name)));
  }
  return command;
}

function placeholderOf(option: Option): string {
  if (option.type === 'boolean') return '';
  if (option.type === 'choice') return ` <${option.choices.join('|')}>`;
  return ` <${'placeholder' in option ? option.placeholder : option.type === 'structure' ? 'yaml' : option.type}>`;
}

/** Adds kubectl's `-n` and `-A`, and every flag of `run`, so that its arguments can be pasted. */
export function addInspectFlags(command: Command, alsoShown: string[] = []): Command {
  command
    .option('-n, --namespace <name>', 'the namespace to look at', parseNamespace)
    .option('-A, --all-namespaces', 'look at every namespace');
  return addFlags(command, (name) => [...SHOWN_IN_HELP, ...alsoShown].includes(name)).addHelpText(
    'after',
    '\nThe settings of a running controller are read from its Lease. Any flag of "gitops-resync run" overrides them.',
  );
}

/** In milliseconds; 0 is for ever. */
export function timeoutFlag(): Flag {
  return new Flag('--timeout <duration>', 'longest time to wait; 0 is for ever')
    .default(parseDuration('5m'), '5m')
    .argParser((text) => {
      const duration = parseDuration(text);
      if (duration === undefined) throw new InvalidArgumentError('Write a duration such as 30s or 5m');
      return duration;
    });
}

function parseNamespace(text: string): string {
  const { test, expected } = RUN_OPTIONS.controllerNamespace.pattern;
  if (!test.test(text)) throw new InvalidArgumentError(`Write ${expected}`);
  return text;
}
