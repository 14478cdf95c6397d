// A stand-in for Flux. Intervals never elapse: it acts on a new spec, a request, or a labelled source.
import { Api, type Manifest } from '../../cluster/api.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { CONFIG_MAP, SECRET } from '../../cluster/objects.ts';
import { Gates } from '../gates.ts';
import { Reconciler, specChanged, watchIn } from '../reconciler.ts';
import { Releases } from '../releases.ts';
import { reconcileHelmRelease } from './helm.ts';
import { reconcileKustomization } from './kustomize.ts';
import { type Entry, HELM_RELEASE, KUSTOMIZATION, REQUESTED_AT, WATCH_LABEL } from './objects.ts';

export interface FluxOptions {
  /** Default: all. */
  namespaces?: string[];
  /** The served kinds. Default: HelmRelease v2 and Kustomization v1. */
  types?: { apiVersion: string; kind: string }[];
}

function wakes(before: Manifest, after: Manifest) {
  const token = after.metadata.annotations?.[REQUESTED_AT];
  return (
    specChanged(before, after) ||
    (token !== undefined && token !== before.metadata.annotations?.[REQUESTED_AT])
  );
}

function reads({ spec, metadata }: Manifest, source: Manifest) {
  const entries: Entry[] = spec.valuesFrom ?? spec.postBuild?.substituteFrom ?? [];
  const named = entries.some(({ kind, name }) => kind === source.kind && name === source.metadata.name);
  return named && metadata.namespace === source.metadata.namespace;
}

export type Flux = Awaited<ReturnType<typeof startFlux>>;

export async function startFlux(
  cluster: Cluster,
  { namespaces, types = [HELM_RELEASE, KUSTOMIZATION] }: FluxOptions,
) {
  const tools = {
    api: new Api(cluster.info, 'flux'),
    /**
     * `start` holds a pass before it reads its sources, and `install` after. `acknowledge` holds a
     * Kustomization between its Ready and its history.
     */
    gates: new Gates<'start' | 'install' | 'acknowledge'>(),
    releases: new Releases(),
  };
  const reconcilers = types.map((type) => {
    const pass = type.kind === 'HelmRelease' ? reconcileHelmRelease : reconcileKustomization;
    return new Reconciler(tools.api, { type, namespaces, wakes, reconcile: (object) => pass(tools, object) });
  });
  await Promise.all(reconcilers.map((reconciler) => reconciler.start()));
  const ownWatches = await Promise.all(
    [SECRET, CONFIG_MAP].map((type) =>
      watchIn(tools.api, type, namespaces, (_, source) => {
        if (source.metadata.labels?.[WATCH_LABEL] !== 'Enabled') return;
        for (const reconciler of reconcilers) reconciler.enqueueAll((owner) => reads(owner, source));
      }),
    ),
  );
  return {
    gates: tools.gates,
    releases: tools.releases,
    stop: () => [...reconcilers, ...ownWatches].forEach((part) => part.stop()),
  };
}
