// Fleet's agent: it reads BundleDeployments on the management cluster, and values in its own.
import { isDeepStrictEqual } from 'node:util';
import { type Api, type Manifest, ref } from '../../cluster/api.ts';
import { CONFIG_MAP, dataOf, SECRET } from '../../cluster/objects.ts';
import { withConditions } from '../conditions.ts';
import type { Gates } from '../gates.ts';
import { storeRelease } from '../helm-storage.ts';
import { Reconciler } from '../reconciler.ts';
import { installError, parseValues, type Releases, type Values } from '../releases.ts';
import { originalsOf } from './bundles.ts';
import { BUNDLE_DEPLOYMENT, type BundleSpec, LABELS } from './objects.ts';

export interface AgentOptions {
  management: Api;
  /** The cluster that it deploys to. */
  target: Api;
  /** Its cluster's namespace on the management cluster. */
  namespace: string;
  /** Whether `downstreamResources` works. */
  copies: boolean;
  gates: Gates<'start' | 'install'>;
  releases: Releases;
}

/** The agent compares `syncGeneration` by pointer: while it is set, any update wakes it; while not, no status does. */
function wakes(before: Manifest, after: Manifest) {
  const watched = ({ metadata }: Manifest) => [metadata.generation, metadata.labels, metadata.annotations];
  const numbered = [before, after].some(({ status }) => status?.syncGeneration !== undefined);
  return numbered || !isDeepStrictEqual(watched(before), watched(after));
}

function releaseNamespace(options: BundleSpec): string {
  return options.namespace || options.defaultNamespace || 'default';
}

export class Agent {
  readonly reconciler: Reconciler;
  readonly #options: AgentOptions;

  constructor(options: AgentOptions) {
    this.#options = options;
    this.reconciler = new Reconciler(options.management, {
      type: BUNDLE_DEPLOYMENT,
      namespaces: [options.namespace],
      wakes,
      reconcile: (deployment) => this.#reconcile(deployment),
    });
  }

  async #reconcile(deployment: Manifest) {
    const { spec, status } = deployment;
    if (spec.paused || spec.offSchedule || !spec.deploymentID) return;
    await this.#options.gates.pass(deployment, 'start');
    const forced = await this.#copyResources(deployment);
    const upToDate = spec.deploymentID === status?.appliedDeploymentID && !forced;
    const outcome: Values = upToDate ? {} : await this.#deploy(deployment);
    // The number is copied even when Helm was skipped, so it proves nothing.
    if ((upToDate ? status : outcome).release) outcome.syncGeneration = spec.options.forceSyncGeneration ?? 0;
    // Like the real agent's, the patch holds only what differs from its copy, and has no precondition.
    const changes = Object.entries(outcome).filter(
      ([key, value]) => !isDeepStrictEqual(value, status?.[key]),
    );
    if (changes.length > 0)
      await this.#options.management.patchStatus(deployment, Object.fromEntries(changes));
  }

  async #deploy(deployment: Manifest) {
    const { management, target, gates, releases } = this.#options;
    const values = await this.#readValues(deployment).catch(async (error: Error) => {
      const Deployed = { status: 'False', reason: 'Error', message: error.message } as const;
      await management.patchStatus(deployment, { conditions: withConditions(deployment, { Deployed }) });
      throw error;
    });
    await gates.pass(deployment, 'install');
    await releases.render(deployment, values);
    const revision = releases.add(deployment, values);
    const message = installError(values);
    const [namespace, { name }] = [releaseNamespace(deployment.spec.options), deployment.metadata];
    const chartAnnotations = { 'fleet.cattle.io/bundle-id': name };
    await storeRelease(target, {
      namespace,
      name,
      revision,
      values,
      chartAnnotations,
      status: message && 'failed',
    });
    const verdict = message
      ? ({ status: 'False', reason: 'Error', message } as const)
      : ({ status: 'True' } as const);
    // A failed install counts as applied and as Deployed, and is not tried again.
    return {
      appliedDeploymentID: deployment.spec.deploymentID,
      release: message ? null : `${namespace}/${name}:${revision}`,
      // Values with `unready: true` stand for pods that do not start.
      ready: !message && !values.unready,
      conditions: withConditions(deployment, {
        Deployed: { status: 'True' },
        Installed: verdict,
        Ready: verdict,
      }),
    };
  }

  async #readValues(deployment: Manifest) {
    const { helm } = deployment.spec.options;
    const values: Values = { ...helm?.values };
    for (const { configMapKeyRef, secretKeyRef } of helm?.valuesFrom ?? []) {
      if (configMapKeyRef)
        Object.assign(values, await this.#readKey(deployment, CONFIG_MAP, configMapKeyRef));
      if (secretKeyRef) Object.assign(values, await this.#readKey(deployment, SECRET, secretKeyRef));
    }
    return values;
  }

  async #readKey(
    deployment: Manifest,
    type: typeof SECRET,
    { namespace, name, key = 'values.yaml' }: BundleSpec,
  ) {
    const copied = this.#originals(deployment).some(
      ({ kind, metadata }) => kind === type.kind && metadata.name === name,
    );
    const from = (!copied && namespace) || releaseNamespace(deployment.spec.options);
    const text = dataOf(await this.#options.target.get(ref(type, from, name)))[key];
    if (text === undefined) throw new Error(`key ${key} is missing from ${from}/${name}`);
    return parseValues(text);
  }

  #originals({ spec, metadata }: Manifest) {
    return this.#options.copies ? originalsOf(spec.options, metadata.labels[LABELS.bundleNamespace]) : [];
  }

  /** True if a copy was updated, which forces an upgrade. Creating one does not. */
  async #copyResources(deployment: Manifest) {
    const { management, target } = this.#options;
    let updated = false;
    for (const original of this.#originals(deployment)) {
      const { data } = await management.get(original);
      const copy = ref(original, releaseNamespace(deployment.spec.options), original.metadata.name);
      const before = await target.find(copy);
      const labels = { [LABELS.copy]: deployment.metadata.name };
      await target.apply({ ...copy, metadata: { ...copy.metadata, labels }, data });
      updated ||= before !== undefined && !isDeepStrictEqual(before.data, data);
    }
    return updated;
  }
}
