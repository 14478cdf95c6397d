import type { AddressInfo } from 'node:net';
import type { Command } from 'commander';
import type { RunConfig } from '../../config/options.ts';
import { resolveConfig, strayVariables } from '../../config/resolve.ts';
import { createManager } from '../../manager/manager.ts';
import { unattendedHost } from '../../manager/setup.ts';
import { createLog } from '../../telemetry/log.ts';
import { serveProbes } from '../../telemetry/probes.ts';
import { addFlags } from '../flags.ts';
import { followBacklog } from '../heap.ts';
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
    .action((flags: Record<string, unknown>) => run(resolveConfig(flags, process.env)));
}

async function run(config: RunConfig): Promise<void> {
  const log = createLog(config.logLevel, config.logFormat);
  const stopping = new AbortController();
  // Until the controller runs there is nothing to finish; a second signal does not wait either.
  let onSignal: () => void = () => process.exit(0);
  for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => onSignal());

  const manager = await createManager(unattendedHost, config, log);
  followBacklog(manager.backlog);
  const server = await serveProbes(config.listen, manager);
  log.info({ port: (server.address() as AddressInfo).port }, 'listening');
  for (const variable of strayVariables(process.env)) log.warn({ variable }, 'unknown variable is ignored');

  onSignal = () => {
    log.info('stopping');
    onSignal = () => process.exit(1);
    stopping.abort();
  };
  await manager.run(stopping.signal);
  process.exit(0);
}
