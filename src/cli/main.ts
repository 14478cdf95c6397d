import './small-heap.ts';
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { messageOf } from '../kube/errors.ts';
import { expandBooleans } from './config.ts';
import { addCrdCommand } from './crd.ts';
import { addRunCommand } from './run.ts';

function oneLine(text: string): string {
  return `gitops-resync: ${text.trim().replace(/\s*\n\s*/g, ' ')}\n`;
}

const program = new Command('gitops-resync')
  .description(manifest.description)
  .version(manifest.version)
  .configureOutput({
    outputError: (text, write) => write(oneLine(`${text.trim().replace(/^error: /, '')}; see --help`)),
  });
addRunCommand(program);
addCrdCommand(program);

// As with `| head`: the reader has what it wanted.
process.stdout.on('error', () => process.exit(0));

try {
  await program.parseAsync(expandBooleans(process.argv));
} catch (error) {
  process.stderr.write(oneLine(messageOf(error)), () => process.exit(1));
}
