import { parseArgs } from 'node:util';
import tab from '@bomb.sh/tab/commander';
import type { Command } from 'commander';
import type { Wanted } from '../actions/completion.ts';

const OBJECTS = 'KIND/NAME';
const NAMESPACE_FLAGS = ['-n', '--namespace', '--controller-namespace'];

/** It completes the commands that have been added so far, their flags, and the names of objects and namespaces. */
export function addCompletionCommand(program: Command): void {
  const root = tab(program, { completionCommandName: 'completion' });
  let names: string[] = [];
  const offer = (complete: (value: string, description: string) => void) => {
    for (const name of names) complete(name, '');
  };
  for (const { options, arguments: positionals } of root.commands.values()) {
    for (const [name, option] of options) if (NAMESPACE_FLAGS.includes(`--${name}`)) option.handler = offer;
    for (const [name, argument] of positionals) if (name === OBJECTS) argument.handler = offer;
  }
  // The library's handlers cannot wait, so the cluster is asked before it calls them.
  program.commands
    .find((command) => command.name() === 'complete')
    ?.hook('preAction', async ({ args }) => void (names = await namesInCluster(program, args)))
    .hook('postAction', () => void process.stdout.write('', () => process.exit()));
  program.commands
    .find((command) => command.name() === 'completion')
    ?.description('Print a script that completes commands, flags and names in your shell')
    .addHelpText(
      'after',
      `
Examples:
  # For bash, in ~/.bashrc; it needs the bash-completion package
  source <(gitops-resync completion bash)

  # For zsh, in ~/.zshrc after compinit
  source <(gitops-resync completion zsh)

  # For fish
  gitops-resync completion fish > ~/.config/fish/completions/gitops-resync.fish`,
    );
}

/** `words` end with the one at the cursor. */
async function namesInCluster(program: Command, words: string[]): Promise<string[]> {
  const before = words.slice(0, -1);
  const command = program.commands.find((each) => before.includes(each.name()));
  if (!command) return [];
  const { values, positionals } = parseArgs({
    args: before.filter((_, i) => i !== before.indexOf(command.name())),
    strict: false,
    options: Object.fromEntries(
      command.options.map(({ long = '', short, required }) => [
        long.slice(2),
        { type: required ? 'string' : 'boolean', ...(short && { short: short.slice(1) }) },
      ]),
    ),
  });
  const wanted = wantedAt(command, words, positionals);
  if (!wanted) return [];
  const text = (name: string) =>
    typeof values[name] === 'string' ? values[name].replace(/^=/, '') : undefined;
  const { namesFor } = await import('../actions/completion.ts');
  return namesFor(wanted, {
    ...{ kubeconfig: text('kubeconfig'), context: text('context'), namespace: text('namespace') },
    allNamespaces: values['all-namespaces'] === true,
  });
}

function wantedAt(command: Command, words: string[], earlier: string[]): Wanted | undefined {
  const [previous = '', word = ''] = words.slice(-2);
  const flag = word.startsWith('-') ? /^(.+)=/.exec(word)?.[1] : previous;
  if (flag && NAMESPACE_FLAGS.includes(flag)) return { type: 'namespace' };
  const isValue = command.options.some(
    ({ long, short, required }) => required && [long, short].includes(previous),
  );
  const takesObjects = command.registeredArguments.some((argument) => argument.name() === OBJECTS);
  return takesObjects && !isValue && !word.startsWith('-') ? { type: 'object', word, earlier } : undefined;
}
