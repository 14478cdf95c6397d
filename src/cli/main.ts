import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { printable } from '../render/printable.ts';
import { messageOf } from '../runtime/errors.ts';
import { addApproveCommand } from './commands/approve.ts';
import { addAuditCommand } from './commands/audit.ts';
import { addCompletionCommand } from './commands/completion.ts';
import { addCrdCommand } from './commands/crd.ts';
import { addGraphCommand } from './commands/graph.ts';
import { addHistoryCommand } from './commands/history.ts';
import { addRotateCommand } from './commands/rotate.ts';
import { addRunCommand } from './commands/run.ts';
import { addSourcesCommand } from './commands/sources.ts';
import { addStatusCommand } from './commands/status.ts';
import { addTriggerCommand } from './commands/trigger.ts';
import { addWhyCommand } from './commands/why.ts';
import { asKubectlReads } from './kubectl-args.ts';
import { AS_PLUGIN, PROGRAM, showProgress } from './output.ts';

function oneLine(text: string): string {
  return `gitops-resync: ${printable(text.trim().replace(/\s*\n\s*/g, ' '))}\n`;
}

const program = new Command(PROGRAM)
  .description(
    `${manifest.description}.\n\nExamples:\n  # Find the stale releases in a cluster, with nothing installed\n  ${PROGRAM} audit -A\n\n  # See what rotating a Secret would redeploy\n  ${PROGRAM} why secret/db -n shop`,
  )
  .version(manifest.version)
  .configureHelp({ minWidthToWrap: 30 })
  .configureOutput({
    outputError: (text, write) => write(oneLine(`${text.trim().replace(/^error: /, '')}; see --help`)),
  });
program.commandsGroup('Look:');
addAuditCommand(program);
addStatusCommand(program);
addWhyCommand(program);
addHistoryCommand(program);
addSourcesCommand(program);
addGraphCommand(program);
program.commandsGroup('Act:');
addRotateCommand(program);
addTriggerCommand(program);
addApproveCommand(program);
program.commandsGroup('Set up:');
if (!AS_PLUGIN) addRunCommand(program);
addCrdCommand(program);
if (!AS_PLUGIN) addCompletionCommand(program);
program.helpCommand('help [command]', 'Show the help of a command');

// As with `| head`: the reader has what it wanted.
process.stdout.on('error', () => process.exit());

try {
  const commands = program.commands.map((command) => command.name());
  // What follows `--` is another program's.
  const end = process.argv.includes('--') ? process.argv.indexOf('--') : undefined;
  const [typed, rest] = [process.argv.slice(2, end), end ? process.argv.slice(end) : []];
  // Checking a value loads the schemas, which help and completion can do without.
  const hasValues = typed[0] !== 'complete' && typed.some((word) => /^--[a-z-]+=/.test(word));
  const args = hasValues ? (await import('./args.ts')).expandBooleans(typed) : typed;
  await program.parseAsync([...asKubectlReads(args, commands), ...rest], { from: 'user' });
} catch (error) {
  showProgress('');
  process.stderr.write(oneLine(messageOf(error)), () => process.exit(1));
}
