import type { AddressInfo } from 'node:net';
import { resolveConfig, strayVariables } from '../config/resolve.ts';
import { createLog } from '../telemetry/log.ts';
import { serveProbes } from '../telemetry/probes.ts';
import { createManager } from './manager.ts';
import { unattendedHost } from './setup.ts';

/** Runs one replica as this process, until a signal ends it. */
export async function runReplica(flags: Record<string, unknown>): Promise<void> {
  const config = resolveConfig(flags, process.env);
  const log = createLog(config.logLevel, config.logFormat);
  const stopping = new AbortController();
  // Until the controller runs there is nothing to finish; a second signal does not wait either.
  let onSignal: () => void = () => process.exit(0);
  for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => onSignal());

  const manager = await createManager(unattendedHost, config, log);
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
