import type { Command } from 'commander';
import { graphOf, toDot, toMermaid } from '../../inspect/graph.ts';
import { select } from '../../inspect/selection.ts';
import { parseNames } from '../../inspect/target.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, type InspectFlags } from '../flags.ts';
import { finish, outputFlag } from '../output.ts';

export function addGraphCommand(program: Command): void {
  const command = program
    .command('graph')
    .description('draw which owners follow which sources')
    .argument('[KIND/NAME...]', 'only these owners, or the owners of these sources')
    .addOption(outputFlag('mermaid', 'dot'));
  addInspectFlags(command).action(graph);
}

async function graph(args: string[], flags: InspectFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  const data = graphOf((await select(inspector, names)).owners());
  const lines = () => (flags.output === 'dot' ? toDot(data) : toMermaid(data));
  await finish(flags.output, { data, lines, notes: inspector.notes });
}
