import type { Command } from 'commander';
import { addCommand } from '../help.ts';

const HELP = {
  summary: 'Print the Resync CustomResourceDefinition',
  more: [
    'The Helm chart installs it by itself. Apply it by hand only if you run the controller without the chart, or with crds.install=false.',
  ],
  examples: {
    'Install or upgrade it': '| kubectl apply -f -',
  },
};

export function addCrdCommand(program: Command): void {
  addCommand(program, 'crd', HELP).action(async () => (await import('../actions/crd.ts')).run());
}
