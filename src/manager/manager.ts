import { hostname } from 'node:os';
import type { Logger } from 'pino';
import type { Adapter } from '../adapter.ts';
import { Digester } from '../api/digest.ts';
import type { Cache } from '../cache/cache.ts';
import type { RunConfig } from '../config/options.ts';
import { leaseMetadata, publicationOf } from '../config/published.ts';
import { Controller } from '../controller/controller.ts';
import { readGauges } from '../controller/gauges.ts';
import type { ClusterAccess } from '../kube/informer/informer.ts';
import { RELIST_REASONS, type RelistReason } from '../kube/informer/reflector.ts';
import { Lease } from '../kube/lease.ts';
import { Metrics } from '../telemetry/metrics.ts';
import type { Probed } from '../telemetry/probes.ts';
import { loadKey } from './digest-key.ts';
import { LeaderElector } from './leader-election.ts';
import { preflight, retryAtStart } from './preflight.ts';
import { assemble, type Host } from './setup.ts';
import { createNotifier } from './webhook-secret.ts';

const READY_POLL = 50;
/** The Lease is free by then, so this delays no handover. */
const LONGEST_FLUSH = 2000;

/** One replica: its caches, its Lease, and a controller while it leads. */
export interface Manager extends Probed {
  /** Resolves after the signal, once nothing more is written. */
  run(signal: AbortSignal): Promise<void>;
}

/** Throws a `SetupError` for what a person must put right first. */
export async function createManager(host: Host, config: RunConfig, log: Logger): Promise<Manager> {
  const { clock } = host;
  const metrics = new Metrics();
  const onRequest = (verb: string, code: number) => metrics.apiRequests.inc({ verb, code });
  const beforeWrite = () => {
    if (config.dryRun || !elector.mayWrite) throw new Error('this replica may not write');
  };
  const onRelist = (reason: RelistReason, count = 1) => metrics.relists.inc({ reason }, count);
  for (const reason of RELIST_REASONS) onRelist(reason, 0);
  const assembly = await assemble(host, config, log, { onRequest, beforeWrite, onRelist });
  const { adapters, cache, controllerNamespace, server } = assembly;
  await preflight(clock, config, assembly);
  // The key and the Lease are written before this replica leads.
  const unfenced = assembly.connect({ onRequest });
  let key = await retryAtStart(clock, server, () =>
    loadKey(unfenced, log, controllerNamespace, config.dryRun),
  );
  for (const { name, owners } of adapters) if (owners.length > 0) metrics.startAtZero(name);
  const notifier = createNotifier(config, unfenced, controllerNamespace, { clock, log, metrics });

  const lease = createLease(config, controllerNamespace, { client: unfenced, clock, log });
  const elector = new LeaderElector({
    clock,
    lease,
    isWarm: () => cache.settled,
    onChange: (leading) => log.info(leading ? 'leading' : 'no longer leading'),
    createController: async () => {
      // The Secret may have been replaced or deleted while this replica stood by.
      if (lease) key = await loadKey(unfenced, log, controllerNamespace, false, key).catch(() => key);
      return new Controller({
        cache,
        settings: { ...config, rolloutPolicies: assembly.rolloutPolicies },
        digester: new Digester(key),
        rate: config.rate,
        burst: config.burst,
        telemetry: { clock, log, metrics, onOutcome: (outcome) => notifier?.notify(outcome) },
        createClient: (kubeconfig) => host.createClient(() => kubeconfig, { onRequest }),
      });
    },
  });
  const problems = () => [
    ...cache.problems(),
    ...missingRights(adapters, cache),
    ...(config.dryRun ? [] : missingCrd(cache)),
    ...(lease?.problem ? [`Lease: ${lease.problem}`] : []),
  ];
  const announceReady = async (signal: AbortSignal) => {
    let told = false;
    while (problems().length > 0 && !signal.aborted) {
      for (const detail of told ? [] : missingRights(adapters, cache)) {
        log.warn({ detail }, 'rights are missing');
        told = true;
      }
      await clock.sleep(READY_POLL, signal);
    }
    if (!signal.aborted) log.info('ready');
  };
  return {
    problems,
    renderMetrics: () => metrics.render(readGauges(cache, elector.controller)),
    async run(signal) {
      log.info({ server, adapters: adapters.map(({ name }) => name), dryRun: config.dryRun }, 'started');
      // The watches outlive the signal, so that reconciles that are under way can end.
      void cache.run(new AbortController().signal);
      void announceReady(signal);
      await elector.run(signal);
      await notifier?.flush(LONGEST_FLUSH);
      log.info('stopped');
    },
  };
}

function createLease(config: RunConfig, namespace: string, access: ClusterAccess): Lease | undefined {
  if (!config.leaderElect || config.dryRun) return undefined;
  return new Lease({
    ...access,
    namespace,
    name: config.leaseName,
    metadata: leaseMetadata(publicationOf(config)),
    identity: `${hostname()}_${access.clock.uuid()}`,
  });
}

function missingCrd({ ownerClusters }: Cache): string[] {
  const missing = ownerClusters.some(({ records: { informer } }) => informer.isSynced() && !informer.api);
  return missing ? ['Resync: its CRD has been removed'] : [];
}

/** The server's refusal names one right. This names all that the setting needs. */
function missingRights(adapters: Adapter[], { ownerClusters }: Cache): string[] {
  const refused = ownerClusters
    .flatMap(({ objects }) => objects.informers)
    .filter(({ problem }) => problem?.includes('forbidden'))
    .map(({ name }) => name);
  return adapters
    .flatMap(({ related = [] }) => related)
    .flatMap(({ kind, missingRights }) => (refused.includes(kind) ? (missingRights ?? []) : []));
}
