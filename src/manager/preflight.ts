import { RESYNC_KIND } from '../api/resync.ts';
import type { OwnerCluster } from '../cache/owner-cluster.ts';
import type { RunConfig } from '../config/options.ts';
import { hasCode, unusable } from '../kube/errors.ts';
import { NAMESPACES, pathOf } from '../kube/resources.ts';
import { retry } from '../runtime/backoff.ts';
import type { Clock } from '../runtime/clock.ts';
import { SetupError } from '../runtime/errors.ts';
import type { Assembly } from './setup.ts';

/** Long enough to ride out a hiccup, short enough for someone at a terminal. */
const PATIENCE = 10_000;
/** One request that goes silent takes longer than that by itself. */
const FEWEST_ATTEMPTS = 2;

/** Repeats a first request that fails for a reason that may pass, then gives up in one line. */
export async function retryAtStart<T>(clock: Clock, server: string, request: () => Promise<T>): Promise<T> {
  const deadline = clock.monotonic() + PATIENCE;
  const shouldRetry = (error: unknown, failures: number) =>
    !(error instanceof SetupError) && (failures < FEWEST_ATTEMPTS || clock.monotonic() <= deadline);
  try {
    return await retry(clock, { longest: 1000, shouldRetry }, request);
  } catch (error) {
    throw unusable(server, error);
  }
}

/** Finds what a person must put right in the clusters before anything starts. */
export async function preflight(clock: Clock, config: RunConfig, { cache, server }: Assembly): Promise<void> {
  for (const ownerCluster of cache.ownerClusters) {
    const name = ownerCluster.remote ? 'the cluster that holds the owners' : server;
    const selector = ownerCluster.remote ? undefined : config.namespaceSelector;
    const hasCrd = await retryAtStart(clock, name, () => ownerCluster.discovery.locate(RESYNC_KIND));
    if (!hasCrd && !config.dryRun) throw missingCrd(ownerCluster);
    if (selector) await retryAtStart(clock, name, () => checkSelector(ownerCluster, selector));
  }
}

function missingCrd(ownerCluster: OwnerCluster): SetupError {
  const where = ownerCluster.remote ? ' in the cluster that holds the owners' : '';
  return new SetupError(
    `the Resync CRD is not installed${where}: run "gitops-resync crd | kubectl apply -f -"`,
  );
}

/** The server is the judge of a selector's syntax. */
async function checkSelector({ client }: OwnerCluster, labelSelector: string): Promise<void> {
  try {
    await client.list(pathOf(NAMESPACES), { query: { labelSelector, limit: '1' } });
  } catch (error) {
    if (!hasCode(error, 400, 403)) throw error;
    const fix =
      error.code === 400 ? 'write a label selector such as team=web' : 'grant list and watch on namespaces';
    throw new SetupError(`cannot use --namespace-selector (${error.message}): ${fix}`);
  }
}
