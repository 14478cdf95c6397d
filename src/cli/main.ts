import './heap.ts';
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { messageOf } from '../runtime/errors.ts';
import { asKubectlReads, expandBooleans } from './args.ts';
import { addApproveCommand } from './commands/approve.ts';
import { addAuditCommand } from './commands/audit.ts';
import { addCrdCommand } from './commands/crd.ts';
import { addGraphCommand } from './commands/graph.ts';
import { addHistoryCommand } from './commands/history.ts';
import { addRunCommand } from './commands/run.ts';
import { addStatusCommand } from './commands/status.ts';
import { addTriggerCommand } from './commands/trigger.ts';
import { addWhyCommand } from './commands/why.ts';
import { AS_PLUGIN, printable, PROGRAM, showProgress } from './output.ts';

function oneLine(text: string): string {
  return `gitops-resync: ${printable(text.trim().replace(/\s*\n\s*/g, ' '))}\n`;
}

const program = new Command(PROGRAM)
  .description(manifest.description)
  .version(manifest.version)
  .configureOutput({
    outputError: (text, write) => write(oneLine(`${text.trim().replace(/^error: /, '')}; see --help`)),
  });
if (!AS_PLUGIN) addRunCommand(program);
addAuditCommand(program);
addStatusCommand(program);
addWhyCommand(program);
addHistoryCommand(program);
addGraphCommand(program);
addTriggerCommand(program);
addApproveCommand(program);
addCrdCommand(program);

// As with `| head`: the reader has what it wanted.
process.stdout.on('error', () => process.exit());

try {
  const commands = program.commands.map((command) => command.name());
  const args = asKubectlReads(expandBooleans(process.argv.slice(2)), commands);
  await program.parseAsync(args, { from: 'user' });
} catch (error) {
  showProgress('');
  process.stderr.write(oneLine(messageOf(error)), () => process.exit(1));
}
