import type { Command } from 'commander';
import { addInspectFlags, clusterContextFlag, lazily } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';

const HELP = {
  summary: 'Draw the chain from provider keys, through Secrets and releases, to workloads',
  more: [],
  examples: {
    'Print a Mermaid diagram of a namespace': '-n shop',
    'Write a page that any browser opens': '-A -o html > graph.html',
    'Render the whole cluster with Graphviz': '-A -o dot | dot -Tsvg > graph.svg',
  },
};

export function addGraphCommand(program: Command): void {
  const command = addCommand(program, 'graph', HELP)
    .argument('[KIND/NAME...]', 'releases or workloads, or Secrets and ConfigMaps whose readers are meant')
    .addOption(clusterContextFlag())
    .addOption(outputFlag('mermaid', 'dot', 'html'));
  addInspectFlags(command).action(lazily(() => import('../actions/graph.ts')));
}
