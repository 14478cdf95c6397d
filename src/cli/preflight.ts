import { setTimeout as sleep } from 'node:timers/promises';
import type { Site } from '../engine/caches.ts';
import { RESYNC_KIND } from '../engine/record.ts';
import { NAMESPACES, pathOf } from '../kube/api.ts';
import { backoff } from '../kube/backoff.ts';
import { hasCode, messageOf, SetupError } from '../kube/errors.ts';

/** Long enough to ride out a hiccup, short enough for someone at a terminal. */
const PATIENCE = 10_000;
/** One request that goes silent takes longer than that by itself. */
const FEWEST_ATTEMPTS = 3;

/** Repeats a first request that fails for a reason that may pass, then gives up in one line. */
export async function patiently<T>(server: string, request: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + PATIENCE;
  for (let failures = 1; ; failures++) {
    try {
      return await request();
    } catch (error) {
      if (error instanceof SetupError) throw error;
      if (failures >= FEWEST_ATTEMPTS && performance.now() > deadline) {
        const fix = hasCode(error, 401, 403)
          ? "renew the kubeconfig's credentials"
          : 'check the kubeconfig and the network';
        throw new SetupError(`cannot use ${server} (${messageOf(error)}): ${fix}`);
      }
      await sleep(backoff(failures, 1000, error));
    }
  }
}

export async function requireCrd(site: Site): Promise<void> {
  if (await site.discovery.locate(RESYNC_KIND)) return;
  const where = site.remote ? ' in the cluster that holds the owners' : '';
  throw new SetupError(
    `the Resync CRD is not installed${where}: run "gitops-resync crd | kubectl apply -f -"`,
  );
}

/** The server is the judge of a selector's syntax. */
export async function checkSelector({ client }: Site, labelSelector: string): Promise<void> {
  try {
    await client.list(pathOf(NAMESPACES), { query: { labelSelector, limit: '1' } });
  } catch (error) {
    if (!hasCode(error, 400, 403)) throw error;
    const fix =
      error.code === 400 ? 'write a label selector such as team=web' : 'grant list and watch on namespaces';
    throw new SetupError(`cannot use --namespace-selector (${error.message}): ${fix}`);
  }
}
