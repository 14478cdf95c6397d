import type { Command } from 'commander';
import { addInspectFlags, clusterContextFlag, type ClusterFlags, lazily, timeoutFlag } from '../flags.ts';
import { addCommand } from '../help.ts';
import { outputFlag } from '../output.ts';

export interface TriggerFlags extends ClusterFlags {
  stale?: boolean;
  baselined?: boolean;
  wait?: boolean;
  dryRun?: boolean;
  timeout: number;
}

const HELP = {
  summary: 'Ask the controller to redeploy releases or workloads now',
  more: ['Holds and rollout policies still apply.'],
  examples: {
    'Redeploy one release, and wait for the outcome': 'helmrelease/web -n shop --wait',
    'List the stale releases that would be redeployed': '--stale -A --dry-run',
  },
};

export function addTriggerCommand(program: Command): void {
  const command = addCommand(program, 'trigger', HELP)
    .argument(
      '[KIND/NAME...]',
      'releases or workloads, or the Secrets, ConfigMaps or GitRepos that they come from',
    )
    .option('--baselined', 'only what the controller has never redeployed; without names, all of those')
    .option('--stale', 'only what an audit finds stale; without names, all of those')
    .addOption(clusterContextFlag())
    .option('--wait', 'wait for the outcome; exits with 2 if one is Failed or Blocked, and 3 on timeout')
    .addOption(timeoutFlag())
    .addOption(outputFlag('table'));
  addInspectFlags(command, ['dryRun']).action(lazily(() => import('../actions/trigger.ts')));
}
