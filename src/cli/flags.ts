import { type Command, Option as Flag, InvalidArgumentError } from 'commander';
import { type LabelSelector, type Option, parseDuration } from '../adapter.ts';
import { ALL_OPTIONS, flagOf, RUN_OPTIONS } from '../config/options.ts';
import { CONNECTION, GROUPS, SELECTION } from './help.ts';

export interface InspectFlags extends Record<string, unknown> {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: LabelSelector;
  output: string;
}

/** Adds `--config` and every option. `headingOf` gives its heading in the help, or undefined to leave it out. */
export function addFlags(
  command: Command,
  headingOf: (name: string, group: string) => string | undefined = (_, group) => group,
): Command {
  const config = new Flag('--config <file>', 'a YAML file with the flags of "run" as camelCase keys');
  command.addOption(config.helpGroup(`${CONNECTION}:`));
  for (const [group, names] of GROUPS) {
    for (const [name, option] of Object.entries(ALL_OPTIONS).filter(([name]) => names.includes(name))) {
      const heading = headingOf(name, group);
      for (const flag of flagsOf(name, option))
        command.addOption(heading ? flag.helpGroup(`${heading}:`) : flag.hideHelp());
    }
  }
  return command;
}

/** Of a switch, the help shows only the form that changes anything. */
function flagsOf(name: string, option: Option): Flag[] {
  const { description } = option;
  if (option.type === 'boolean') {
    return [
      new Flag(`--${flagOf(name)}`, description).hideHelp(option.default),
      new Flag(`--no-${flagOf(name)}`, `do not ${description}`).hideHelp(!option.default),
    ];
  }
  const preset = 'default' in option && option.default !== undefined ? ` (default: ${option.default})` : '';
  const choices = option.type === 'choice' ? ` (choices: ${option.choices.join(', ')})` : '';
  const flag = new Flag(`--${flagOf(name)}${placeholderOf(option)}`, description + choices + preset);
  if (option.type === 'list')
    flag.argParser((value, earlier: string[] | undefined) => [...(earlier ?? []), value]);
  return [flag];
}

function placeholderOf(option: Option): string {
  if (option.type === 'choice') return ' <choice>';
  return ` <${'placeholder' in option ? option.placeholder : option.type === 'structure' ? 'yaml' : option.type}>`;
}

/** Adds kubectl's `-n` and `-A`, and every flag of `run`, so that its arguments can be pasted. */
export function addInspectFlags(command: Command, alsoShown: string[] = []): Command {
  const everywhere = new Flag('-A, --all-namespaces', 'look at every namespace');
  const namespace = new Flag('-n, --namespace <name>', 'the namespace to look at').argParser(parseNamespace);
  for (const flag of [namespace, everywhere]) command.addOption(flag.helpGroup(`${SELECTION}:`));
  const headingOf = (name: string, group: string) =>
    alsoShown.includes(name) ? 'Options' : group === CONNECTION ? group : undefined;
  return addFlags(command, headingOf).addHelpText(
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

/** Without `--wait`, the default of `--timeout` would be far too long for a request to be taken up. */
export function timeoutIfMeant(flags: { wait?: boolean; timeout: number }, command: Command) {
  return flags.wait || command.getOptionValueSource('timeout') === 'cli' ? flags.timeout : undefined;
}

export interface ClusterFlags extends InspectFlags {
  clusterContext?: [cluster: string, context: string][];
}

export function clusterContextFlag(): Flag {
  return new Flag(
    '--cluster-context <cluster=context>',
    'reach another cluster through this context of your kubeconfig; repeatable',
  ).argParser((text, earlier: ClusterFlags['clusterContext']): ClusterFlags['clusterContext'] => {
    const [, cluster, context] = /^([^=]+)=(.+)$/.exec(text) ?? [];
    if (!cluster || !context)
      throw new InvalidArgumentError('Write CLUSTER=CONTEXT, such as fleet-default/east=east');
    return [...(earlier ?? []), [cluster, context]];
  });
}

/** An action whose code is loaded only when it runs, so that help and completion stay quick. */
export function lazily<Flags>(
  load: () => Promise<{ run(args: string[], flags: Flags, command: Command): Promise<void> }>,
): (args: string[], flags: Flags, command: Command) => Promise<void> {
  return async (...given) => (await load()).run(...given);
}

function parseNamespace(text: string): string {
  const { test, expected } = RUN_OPTIONS.controllerNamespace.pattern;
  if (!test.test(text)) throw new InvalidArgumentError(`Write ${expected}`);
  return text;
}
