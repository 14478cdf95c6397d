import { randomUUID } from 'node:crypto';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import type { Command } from 'commander';
import type { Logger } from 'pino';
import { takeCensus } from '../engine/census.ts';
import { Engine } from '../engine/engine.ts';
import { Leadership } from '../engine/leadership.ts';
import { leaseMetadata } from '../inspect/instances.ts';
import { pause } from '../kube/backoff.ts';
import type { Client } from '../kube/client.ts';
import { Lease } from '../kube/lease.ts';
import { Digester } from '../sources/digest.ts';
import { loadKey } from '../sources/key.ts';
import { createLog } from '../telemetry/log.ts';
import { Metrics } from '../telemetry/metrics.ts';
import { serveProbes } from '../telemetry/probes.ts';
import { assemble, type Assembly } from './assemble.ts';
import { addFlags, resolveConfig, strayVariables } from './config.ts';
import { createNotifier } from './notifications.ts';
import type { RunConfig } from './options.ts';
import { checkSelector, patiently, requireCrd } from './preflight.ts';
import { publicationOf } from './published-settings.ts';

const READY_POLL = 50;
/** The Lease is free by then, so this delays no handover. */
const LONGEST_FLUSH = 2000;

export function addRunCommand(program: Command): void {
  addFlags(program.command('run').description('run the controller'))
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

  const metrics = new Metrics();
  const onRequest = (verb: string, code: number) => metrics.apiRequests.inc({ verb, code });
  const beforeWrite = () => {
    if (config.dryRun || !leadership.mayWrite) throw new Error('this replica may not write');
  };
  const assembly = await assemble(config, log, { onRequest, beforeWrite });
  const { caches, controllerNamespace } = assembly;
  // The key and the Lease are written before this replica leads.
  const unfenced = assembly.connect({ onRequest });
  let key = await preflight(config, assembly, unfenced);
  for (const { name } of assembly.adapters) metrics.startAtZero(name);
  const notifier = createNotifier(config, unfenced, controllerNamespace, { log, metrics });

  const lease = createLease(config, unfenced, controllerNamespace, log);
  const leadership = new Leadership({
    lease,
    isWarm: () => caches.settled,
    onChange: (leading) => log.info(leading ? 'leading' : 'no longer leading'),
    createEngine: async () => {
      // The Secret may have been replaced or deleted while this replica stood by.
      if (lease) key = await loadKey(unfenced, controllerNamespace, false, key).catch(() => key);
      const { rate, burst } = config;
      return new Engine({
        caches,
        policy: config,
        digester: new Digester(key),
        rate,
        burst,
        audience: { log, metrics, onOutcome: (outcome) => notifier?.notify(outcome) },
        hooks: { onRequest },
      });
    },
  });
  const problems = () => [
    ...caches.problems(),
    ...missingCrd(assembly, config),
    ...(lease?.problem ? [`Lease: ${lease.problem}`] : []),
  ];
  const server = await serveProbes(
    config.listen,
    { problems, census: () => takeCensus(caches, leadership.engine) },
    metrics,
  );
  log.info({ port: (server.address() as AddressInfo).port }, 'listening');
  log.info(
    { server: assembly.server, adapters: assembly.adapters.map(({ name }) => name), dryRun: config.dryRun },
    'started',
  );
  for (const variable of strayVariables(process.env)) log.warn({ variable }, 'unknown variable is ignored');

  onSignal = () => {
    log.info('stopping');
    onSignal = () => process.exit(1);
    stopping.abort();
  };
  // The watches outlive the signal, so that passes that are under way can end.
  void caches.run(new AbortController().signal);
  void announceReady(problems, log, stopping.signal);
  await leadership.run(stopping.signal);
  await notifier?.flush(LONGEST_FLUSH);
  log.info('stopped');
  process.exit(0);
}

/** Finds what a person must put right before anything starts. Returns the digest key. */
async function preflight(
  config: RunConfig,
  { caches, server, controllerNamespace }: Assembly,
  client: Client,
): Promise<Buffer> {
  for (const site of caches.sites) {
    const name = site.remote ? 'the cluster that holds the owners' : server;
    const selector = site.remote ? undefined : config.namespaceSelector;
    if (!config.dryRun) await patiently(name, () => requireCrd(site));
    if (selector) await patiently(name, () => checkSelector(site, selector));
  }
  return patiently(server, () => loadKey(client, controllerNamespace, config.dryRun));
}

function createLease(config: RunConfig, client: Client, namespace: string, log: Logger): Lease | undefined {
  if (!config.leaderElect || config.dryRun) return undefined;
  return new Lease({
    client,
    log,
    namespace,
    name: config.leaseName,
    metadata: leaseMetadata(publicationOf(config)),
    identity: `${hostname()}_${randomUUID()}`,
  });
}

function missingCrd({ caches }: Assembly, { dryRun }: RunConfig): string[] {
  const missing = caches.sites.some(({ records: { store } }) => store.isSynced() && !store.api);
  return missing && !dryRun ? ['Resync: its CRD has been removed'] : [];
}

async function announceReady(problems: () => string[], log: Logger, signal: AbortSignal): Promise<void> {
  while (problems().length > 0 && !signal.aborted) await pause(READY_POLL, signal);
  if (!signal.aborted) log.info('ready');
}
