// Fleet's bundle controller: one BundleDeployment for each Bundle and cluster, first staged, then released.
import { type Api, type Manifest, ref } from '../../cluster/api.ts';
import type { Gates } from '../gates.ts';
import { keyOf, Reconciler, specChanged } from '../reconciler.ts';
import { digestOf } from '../releases.ts';
import { BUNDLE, BUNDLE_DEPLOYMENT, type BundleSpec, FLEET_CLUSTER, LABELS } from './objects.ts';

function targetFor(bundle: Manifest, cluster: Manifest): BundleSpec | undefined {
  const { name, labels } = cluster.metadata;
  return bundle.spec.targets?.find(({ clusterName, clusterSelector }: BundleSpec) =>
    clusterName
      ? clusterName === name
      : Object.entries(clusterSelector?.matchLabels ?? {}).every(([key, value]) => labels?.[key] === value),
  );
}

function mergeOptions(base: BundleSpec, target: BundleSpec) {
  const valuesFrom = [...(base.helm?.valuesFrom ?? []), ...(target.helm?.valuesFrom ?? [])];
  return {
    namespace: target.namespace ?? base.namespace,
    defaultNamespace: target.defaultNamespace ?? base.defaultNamespace,
    // A target's own number masks the Bundle's.
    forceSyncGeneration: target.forceSyncGeneration || base.forceSyncGeneration,
    downstreamResources: base.downstreamResources,
    helm: { ...base.helm, ...target.helm, valuesFrom },
  };
}

/** The sources in the Bundle's namespace that its `downstreamResources` name. */
export function originalsOf(options: BundleSpec, bundleNamespace: string): Manifest[] {
  return (options.downstreamResources ?? []).map(({ kind, name }: { kind: string; name: string }) =>
    ref(
      { apiVersion: 'v1', kind: kind.toLowerCase() === 'secret' ? 'Secret' : 'ConfigMap' },
      bundleNamespace,
      name,
    ),
  );
}

export class Bundles {
  readonly reconciler: Reconciler;
  readonly clusters: Reconciler;
  readonly #api: Api;
  readonly #gates: Gates<'stage'>;
  readonly #copies: boolean;
  readonly #heldRollouts = new Set<string>();
  readonly #copied = new Map<string, string>();

  constructor(api: Api, namespaces: string[], gates: Gates<'stage'>, copies: boolean) {
    this.#api = api;
    this.#gates = gates;
    this.#copies = copies;
    this.reconciler = new Reconciler(api, {
      type: BUNDLE,
      namespaces,
      wakes: specChanged,
      reconcile: (bundle) => this.#reconcile(bundle),
      remove: (bundle) => this.#prune(bundle, []),
    });
    const retarget = async (cluster: Manifest) =>
      this.reconciler.enqueueAll((bundle) => targetFor(bundle, cluster) !== undefined);
    this.clusters = new Reconciler(api, {
      type: FLEET_CLUSTER,
      namespaces,
      reconcile: retarget,
      remove: retarget,
    });
  }

  /** As a stuck partition does: new options are staged, but not released. */
  holdRollout(bundle: Manifest) {
    this.#heldRollouts.add(keyOf(bundle));
    return {
      release: () => {
        this.#heldRollouts.delete(keyOf(bundle));
        this.reconciler.enqueue(bundle);
      },
    };
  }

  sourceChanged(source: Manifest) {
    this.reconciler.enqueueAll(({ spec, metadata }) =>
      originalsOf(spec, metadata.namespace!).some((original) => keyOf(original) === keyOf(source)),
    );
  }

  async #reconcile(bundle: Manifest) {
    await this.#gates.pass(bundle, 'stage');
    const targeted = [...this.clusters.objects.values()].filter(
      (cluster) =>
        cluster.metadata.namespace === bundle.metadata.namespace &&
        cluster.status?.namespace &&
        targetFor(bundle, cluster),
    );
    for (const cluster of targeted) await this.#stage(bundle, cluster);
    await this.#prune(bundle, targeted);
    await this.#api.patchStatus(bundle, {
      observedGeneration: bundle.metadata.generation,
      summary: { desiredReady: targeted.length },
    });
  }

  async #stage(bundle: Manifest, cluster: Manifest) {
    const name = ref(BUNDLE_DEPLOYMENT, cluster.status.namespace, bundle.metadata.name);
    const existing = await this.#api.find(name);
    const options = mergeOptions(bundle.spec, targetFor(bundle, cluster)!);
    const id = `s-${digestOf(bundle.spec.resources ?? []).slice(0, 16)}:${digestOf(options)}`;
    const paused = bundle.spec.paused || cluster.spec?.paused || undefined;
    const released = !paused && !this.#heldRollouts.has(keyOf(bundle));
    const originals = await this.#readOriginals(bundle);
    const spec = {
      ...existing?.spec,
      paused,
      dependsOn: bundle.spec.dependsOn,
      stagedOptions: options,
      stagedDeploymentID: id,
      ...(released && { options, deploymentID: id }),
    };
    if (originals !== this.#copied.get(keyOf(name))) {
      spec.downstreamResourcesGeneration = (spec.downstreamResourcesGeneration ?? 0) + 1;
    }
    const labels = {
      ...bundle.metadata.labels,
      [LABELS.bundle]: bundle.metadata.name,
      [LABELS.bundleNamespace]: bundle.metadata.namespace,
      [LABELS.cluster]: cluster.metadata.name,
      [LABELS.clusterNamespace]: cluster.metadata.namespace,
    };
    const deployment = { ...name, metadata: { ...(existing ?? name).metadata, labels }, spec };
    await (existing ? this.#api.replace(deployment) : this.#api.create(deployment));
    if (originals) this.#copied.set(keyOf(name), originals);
  }

  async #readOriginals({ spec, metadata }: Manifest) {
    const originals = this.#copies ? originalsOf(spec, metadata.namespace!) : [];
    if (originals.length === 0) return undefined;
    return digestOf(
      await Promise.all(originals.map(async (original) => (await this.#api.get(original)).data)),
    );
  }

  async #prune({ metadata: { namespace, name } }: Manifest, targeted: Manifest[]) {
    const labelSelector = `${LABELS.bundle}=${name},${LABELS.bundleNamespace}=${namespace}`;
    for (const deployment of await this.#api.list(BUNDLE_DEPLOYMENT, { labelSelector })) {
      const wanted = targeted.some(({ status }) => status.namespace === deployment.metadata.namespace);
      if (!wanted) await this.#api.delete(deployment);
    }
  }
}
