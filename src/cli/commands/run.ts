import type { Command } from 'commander';
import { addFlags } from '../flags.ts';
import { addCommand } from '../help.ts';

const HELP = {
  summary: 'Run the controller',
  more: [
    'It watches the Secrets and ConfigMaps that your releases and workloads read, and has them redeployed when the content changes. The first start redeploys nothing.',
  ],
  examples: {
    'See what it would do to the cluster of your kubeconfig, and write nothing': '--dry-run',
    'Serve two namespaces, and restart their Deployments too': '--namespaces shop,pay --workloads',
    'Take the settings from a file': '--config config.yaml',
  },
};

export function addRunCommand(program: Command): void {
  addFlags(addCommand(program, 'run', HELP))
    .addHelpText(
      'after',
      '\nEach flag has a variable: --max-delay is GITOPS_RESYNC_MAX_DELAY. Flags win over variables, and those over the file.',
    )
    .action(async (flags: Record<string, unknown>) => {
      const { runReplica } = await import('../../manager/replica.ts');
      await runReplica(flags);
    });
}
