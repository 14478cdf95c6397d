import type { Command } from 'commander';
import { graphOf, toDot, toMermaid } from '../../query/graph.ts';
import { select } from '../../query/selection.ts';
import { parseNames } from '../../query/target.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, type InspectFlags } from '../flags.ts';
import { addCommand } from '../help.ts';
import { finish, outputFlag } from '../output.ts';

const HELP = {
  summary: 'Draw which releases and workloads read which Secrets and ConfigMaps',
  more: [],
  examples: {
    'Print a Mermaid diagram of a namespace': '-n shop',
    'Render the whole cluster with Graphviz': '-A -o dot | dot -Tsvg > graph.svg',
  },
};

export function addGraphCommand(program: Command): void {
  const command = addCommand(program, 'graph', HELP)
    .argument('[KIND/NAME...]', 'releases or workloads, or Secrets and ConfigMaps whose readers are meant')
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
