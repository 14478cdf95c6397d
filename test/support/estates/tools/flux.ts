// helm-controller and kustomize-controller. Neither watches a source, and no interval comes round during a play.
import { createHash } from 'node:crypto';
import type { Manifest } from '../../cluster/api.ts';
import { takenOver } from '../api/managed-fields.ts';
import { kubeTime } from '../api/store.ts';
import type { Mishap, Owner } from '../estate.ts';
import type { World } from '../world.ts';
import { type Deployer, putKubeconfigs, valuesFrom } from './deployer.ts';
import { Release, type Revision } from './helm.ts';
import { fluxManifest, marked, render } from './render.ts';

const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';
const FORCE_AT = 'reconcile.fluxcd.io/forceAt';

const digestOf = (content: unknown) =>
  `sha256:${createHash('sha256').update(JSON.stringify(content)).digest('hex')}`;
const requestOf = ({ metadata }: Manifest) => metadata.annotations?.[REQUESTED_AT];

abstract class FluxOwner {
  protected readonly world: World;
  protected readonly owner: Owner;
  readonly #object: Manifest;

  constructor(world: World, owner: Owner) {
    this.world = world;
    this.owner = owner;
    this.#object = fluxManifest(owner, world.value);
    const matters = (before: Manifest, after: Manifest) =>
      before?.metadata.generation !== after.metadata.generation || requestOf(before) !== requestOf(after);
    world.onWrite(world.home, this.#object, owner, () => this.reconcile(), matters);
    if (!owner.owner) this.#apply();
  }

  get live() {
    return this.world.home.live(this.#object);
  }

  get isReady() {
    return this.live?.status?.conditions[0].status === 'True';
  }

  redeploy() {
    if (this.owner.reads === 'inline' && !this.owner.owner) return this.#apply();
    const token = this.world.time.suffix();
    const annotations = {
      [REQUESTED_AT]: token,
      ...(this.owner.reads === 'lookup' && { [FORCE_AT]: token }),
    };
    this.world.home.patch('flux', this.#object, { metadata: { annotations } });
  }

  protected abstract reconcile(): Promise<void>;

  protected begin(seen: Manifest) {
    const conditions = [
      this.#condition(seen, 'Ready', 'Unknown', 'Progressing'),
      this.#condition(seen, 'Reconciling', 'True', 'Progressing'),
    ];
    this.world.home.setStatus('gotk', seen, {
      conditions,
      observedGeneration: seen.status?.observedGeneration ?? -1,
    });
  }

  protected end(seen: Manifest, reason: string, succeeded: boolean, status: object) {
    const conditions = [this.#condition(seen, 'Ready', succeeded ? 'True' : 'False', reason)];
    if (!succeeded) conditions.push(this.#condition(seen, 'Stalled', 'True', 'RetriesExceeded'));
    const handled = { observedGeneration: seen.metadata.generation, lastHandledReconcileAt: requestOf(seen) };
    this.world.home.setStatus('gotk', seen, { ...status, ...handled, conditions });
  }

  #apply() {
    this.world.home.apply(
      { manager: 'kubectl', operation: 'Apply' },
      fluxManifest(this.owner, this.world.value),
    );
  }

  #condition({ metadata }: Manifest, type: string, status: string, reason: string) {
    return {
      type,
      status,
      reason,
      observedGeneration: metadata.generation,
      lastTransitionTime: kubeTime(this.world.now),
    };
  }
}

export class HelmRelease extends FluxOwner implements Deployer {
  readonly release: Release;
  /** After the next failure, it rolls back. */
  #remediates = false;

  constructor(world: World, owner: Owner) {
    super(world, owner);
    const { name, namespace, target } = owner;
    const labels = { 'helm.toolkit.fluxcd.io/name': name, 'helm.toolkit.fluxcd.io/namespace': namespace };
    this.release = new Release(world, owner, { manager: 'helm-controller', history: 5, marks: { labels } });
    if (target !== 'home') putKubeconfigs(world, namespace, 'clusters', { edge: 'edge', far: 'far' });
  }

  suffer(mishap: Mishap) {
    this.release.failure = mishap === 'fail-hook' ? 'hook' : 'wait';
    this.#remediates = mishap === 'roll-back';
    this.#force();
  }

  /** A release that is out of retries does nothing for a plain request. */
  override redeploy(forces = false) {
    super.redeploy();
    if (forces || !this.isReady) this.#force();
  }

  protected async reconcile() {
    const { release, owner } = this;
    await this.world.untilPresent(owner.from);
    const seen = this.live!;
    const config = { ...valuesFrom(this.world, owner), ...seen.spec.values };
    const forceAt = seen.metadata.annotations?.[FORCE_AT];
    const isForced = forceAt && forceAt === requestOf(seen) && forceAt !== seen.status?.lastHandledForceAt;
    if (!isForced && seen.status?.lastAttemptedConfigDigest === digestOf(config)) {
      const { reason, status } = seen.status.conditions[0];
      return this.end(seen, reason, status === 'True', {});
    }
    this.begin(seen);
    const succeeded = await release.upgrade(config);
    const rollsBack = !succeeded && this.#remediates && release.previous;
    if (rollsBack) await release.rollBack(rollsBack);
    await this.world.moment();
    this.end(
      seen,
      succeeded ? 'UpgradeSucceeded' : rollsBack ? 'RollbackSucceeded' : 'UpgradeFailed',
      succeeded,
      {
        history: release.revisions.map((each) => this.#snapshot(each)).reverse(),
        storageNamespace: owner.namespace,
        lastAttemptedConfigDigest: digestOf(config),
        ...(isForced && { lastHandledForceAt: forceAt }),
      },
    );
  }

  #force() {
    const token = this.world.time.suffix();
    const annotations = { [REQUESTED_AT]: token, [FORCE_AT]: token };
    if (this.live) this.world.home.patch('flux', this.live, { metadata: { annotations } });
  }

  #snapshot({ version, status, config, deployedAt }: Revision) {
    const { releaseName: name, namespace } = this.owner;
    return {
      name,
      namespace,
      version,
      status,
      configDigest: digestOf(config),
      lastDeployed: kubeTime(deployedAt),
    };
  }
}

export class Kustomization extends FluxOwner implements Deployer {
  suffer() {}

  protected async reconcile() {
    const { world, owner } = this;
    const seen = this.live!;
    const start = world.now;
    this.begin(seen);
    await world.moment();
    await world.untilPresent(owner.from);
    const value = owner.from
      ? world.valueIn(owner.from)
      : (seen.spec.postBuild?.substitute.password ?? world.value);
    const labels = {
      'kustomize.toolkit.fluxcd.io/name': owner.name,
      'kustomize.toolkit.fluxcd.io/namespace': owner.namespace,
    };
    const objects = render(world, owner, value).map((object) => marked(object, { labels }));
    await world.clock.sleep(owner.preparation);
    for (const object of objects) await world.moment().then(() => this.#applyRendered(object));
    const entries = objects.map(({ apiVersion, kind, metadata }) => {
      const [v, group = ''] = apiVersion.split('/').reverse();
      return { id: `${metadata.namespace}_${metadata.name}_${group}_${kind}`, v };
    });
    const status = {
      inventory: { entries },
      history: this.#history(seen, digestOf(objects), start),
      lastAppliedRevision: 'main@sha1:1',
    };
    this.end(seen, 'ReconciliationSucceeded', true, status);
    world.lastRead.set(owner, start);
  }

  /** What `kubectl` has written is taken over first, and so removed unless it is in the manifest. */
  #applyRendered(object: Manifest) {
    const { home } = this.world;
    const writer = { manager: 'kustomize-controller', operation: 'Apply' as const };
    const live = home.live(object);
    const managedFields = live && takenOver(live.metadata.managedFields ?? [], writer);
    if (managedFields) home.putUntracked({ ...live, metadata: { ...live.metadata, managedFields } });
    home.apply(writer, object);
  }

  #history({ status }: Manifest, digest: string, start: number) {
    const earlier = status?.history ?? [];
    const same = earlier.find((entry) => entry.digest === digest);
    const now = kubeTime(this.world.now);
    const took = this.world.now - start;
    const entry = {
      ...{ digest, firstReconciled: same?.firstReconciled ?? now, lastReconciled: now },
      lastReconciledDuration: took < 1000 ? `${took}ms` : `${took / 1000}s`,
      lastReconciledStatus: 'ReconciliationSucceeded',
      totalReconciliations: (same?.totalReconciliations ?? 0) + 1,
    };
    return [entry, ...earlier.filter((each) => each !== same)].slice(0, 5);
  }
}
