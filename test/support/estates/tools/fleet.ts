// Fleet's agent for one BundleDeployment, and the copies of `downstreamResources`.
import type { Manifest } from '../../cluster/api.ts';
import { manifest } from '../api/kinds.ts';
import { isSame } from '../api/managed-fields.ts';
import type { Mishap, Owner, Source } from '../estate.ts';
import { contentOf, sourceManifest } from '../manifests.ts';
import type { World } from '../world.ts';
import { type Deployer, putKubeconfigs, valuesFrom } from './deployer.ts';
import { Release } from './helm.ts';
import { declared } from './render.ts';

const AGENT = 'fleetagent';
const CONTROLLER = { manager: 'fleetcontroller' };
const ID = 's-1:1';

export class BundleDeployment implements Deployer {
  readonly release: Release;
  readonly #world: World;
  readonly #owner: Owner;
  readonly #object: Manifest;
  /** The Secret in the Bundle's namespace that Fleet copies downstream. */
  readonly #original: Source | undefined;
  #hasDrifted = false;

  constructor(world: World, owner: Owner) {
    this.#world = world;
    this.#owner = owner;
    const { writer } = owner.from!;
    this.#original = writer.by === 'fleet' ? writer.of : undefined;
    this.release = new Release(world, owner, {
      ...{ manager: AGENT, history: 2, chartAnnotations: { 'fleet.cattle.io/bundle-id': owner.name } },
      marks: { annotations: { 'objectset.rio.cattle.io/id': `default-${owner.name}` } },
    });
    this.#object = this.#install();
    const matters = (before: Manifest, after: Manifest) =>
      before.metadata.generation !== after.metadata.generation || after.status?.appliedDeploymentID !== ID;
    world.onWrite(world.home, this.#object, owner, () => this.#reconcile(), matters);
    if (this.#original) this.copyDownstream();
    else world.enqueue(owner, () => this.#reconcile());
  }

  get live() {
    return this.#world.home.live(this.#object)!;
  }

  get isReady() {
    return Boolean(this.live.status?.ready);
  }

  redeploy() {
    this.#world.home.setStatus('kubectl-patch', this.#object, { appliedDeploymentID: undefined });
  }

  /** Fleet corrects drift by a rollback to the revision that it has deployed. */
  suffer(mishap: Mishap) {
    if (mishap === 'roll-back') {
      this.#hasDrifted = true;
      return this.#world.enqueue(this.#owner, () => this.#reconcile());
    }
    this.release.failure = mishap === 'fail-hook' ? 'hook' : 'wait';
    this.redeploy();
  }

  /** The controller's half: a copy in the cluster's namespace, and a higher number. */
  copyDownstream() {
    const { home } = this.#world;
    const content = contentOf(this.#world.live(this.#original!)!);
    const before = this.#middleCopy();
    const copy = sourceManifest({ ...this.#original!, namespace: this.#object.metadata.namespace! }, content);
    if (home.put(CONTROLLER, copy) === before) return;
    const downstreamResourcesGeneration = (this.live.spec.downstreamResourcesGeneration ?? 0) + 1;
    home.patch(CONTROLLER.manager, this.#object, { spec: { downstreamResourcesGeneration } });
  }

  #middleCopy() {
    return this.#world.home.get('Secret', this.#object.metadata.namespace, this.#original!.name);
  }

  #install() {
    const { home } = this.#world;
    const { name, namespace, target, from, reads } = this.#owner;
    const [workspace, cluster] =
      target === 'home' ? ['fleet-local', 'local'] : [this.#original?.namespace ?? 'fleet-default', target];
    const clusterNamespace = `cluster-${workspace}-${cluster}`;
    const kubeConfigSecret = target === 'home' ? undefined : `${cluster}-kubeconfig`;
    if (kubeConfigSecret) putKubeconfigs(this.#world, workspace, kubeConfigSecret, { value: target });
    home.put(
      CONTROLLER,
      manifest('Cluster', workspace, cluster, {
        spec: { kubeConfigSecret },
        status: { namespace: clusterNamespace },
      }),
    );
    const options = {
      defaultNamespace: namespace,
      helm: {
        values: { tier: 'web' },
        valuesFrom: reads === 'source' ? [{ secretKeyRef: { name: from!.name } }] : undefined,
      },
      downstreamResources: this.#original && [{ kind: 'Secret', name: from!.name }],
    };
    const annotations = reads === 'lookup' ? declared(this.#owner) : undefined;
    const bundle = {
      metadata: { annotations },
      spec: { ...options, targets: [{ clusterName: cluster }] },
      status: { observedGeneration: 1 },
    };
    home.put(CONTROLLER, manifest('Bundle', workspace, name, bundle));
    const links = {
      'bundle-name': name,
      'bundle-namespace': workspace,
      cluster,
      'cluster-namespace': workspace,
    };
    const labels = Object.fromEntries(
      Object.entries(links).map(([key, value]) => [`fleet.cattle.io/${key}`, value]),
    );
    const spec = { options, stagedOptions: options, deploymentID: ID, stagedDeploymentID: ID };
    return home.put(
      CONTROLLER,
      manifest('BundleDeployment', clusterNamespace, name, { metadata: { labels }, spec }),
    );
  }

  /** The agent's half. It tells whether the copy has changed, which forces an upgrade. */
  #takeCopy() {
    const { from, name } = this.#owner;
    const middle = this.#original && this.#middleCopy();
    if (!middle || isSame(middle.data, this.#world.live(from!)?.data)) return false;
    const metadata = { labels: { 'fleet.cattle.io/bundledeployment': name } };
    this.#world.storeOf(from!).put({ manager: AGENT }, sourceManifest(from!, contentOf(middle), metadata));
    return true;
  }

  async #reconcile() {
    const { release } = this;
    if (!this.#original) await this.#world.untilPresent(this.#owner.from);
    const { spec, status } = this.live;
    const corrects = this.#hasDrifted && release.latest?.status === 'deployed';
    this.#hasDrifted = false;
    if (this.#takeCopy() || status?.appliedDeploymentID !== ID)
      await release.upgrade({ ...spec.options.helm.values, ...valuesFrom(this.#world, this.#owner) });
    else if (corrects) await release.rollBack(release.latest!);
    await this.#world.moment();
    // After a final failure the IDs are equal all the same, and the status names no release.
    const ready = release.latest!.status === 'deployed';
    const is = (type: string, isTrue: boolean) => ({ type, status: isTrue ? 'True' : 'False' });
    this.#world.home.setStatus(AGENT, this.#object, {
      ...{ appliedDeploymentID: ID, ready, nonModified: true, syncGeneration: 0 },
      release: ready
        ? `${this.#owner.namespace}/${this.#owner.releaseName}:${release.latest!.version}`
        : undefined,
      conditions: [is('Deployed', true), is('Installed', ready), is('Ready', ready), is('Monitored', true)],
      downstreamResourcesGeneration: spec.downstreamResourcesGeneration,
    });
  }
}
