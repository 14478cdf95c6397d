import type { Command } from 'commander';
import { addInspectFlags, lazily } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';

const HELP = {
  summary: 'Explain what a change to a Secret would redeploy, or where a release stands',
  more: [
    'For a Secret or ConfigMap it also lists the readers that would not be redeployed, each with its reason.',
  ],
  examples: {
    'See what a rotation would do': 'secret/db -n shop',
    'See why a release has not been redeployed': 'helmrelease/web -n shop',
  },
};

export function addWhyCommand(program: Command): void {
  const command = addCommand(program, 'why', HELP)
    .argument(
      '<KIND/NAME...>',
      'a Secret, a ConfigMap, a release, a workload, or their origin, such as a GitRepo',
    )
    .addOption(outputFlag('table'));
  addInspectFlags(command).action(lazily(() => import('../actions/why.ts')));
}
