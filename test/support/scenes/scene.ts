// A namespace with Flux, optionally Fleet, and a controller: the stage of most end-to-end tests.
import type { Manifest } from '../cluster/api.ts';
import { type Cluster, uniqueName } from '../cluster/cluster.ts';
import { configMap, secret } from '../cluster/objects.ts';
import { cluster as sharedCluster } from '../cluster/shared-cluster.ts';
import { eventually } from '../eventually.ts';
import { type Controller, type ControllerOptions, startController } from '../program/controller.ts';
import { type Fleet, type FleetOptions, startFleet } from '../stand-ins/fleet/fleet.ts';
import { bundleReading, type BundleSpec } from '../stand-ins/fleet/objects.ts';
import { type Flux, startFlux } from '../stand-ins/flux/flux.ts';
import { type Entry, entryFor, type Extras, helmRelease } from '../stand-ins/flux/objects.ts';
import { App, valuesOf } from './app.ts';
import { recordIn } from './records.ts';

export interface SceneOptions extends ControllerOptions {
  /** Starts Fleet too, with a Cluster `local`. */
  fleet?: FleetOptions;
  /** Namespaces for the controller besides the scene's own. */
  namespaces?: string[];
}

export class Scene {
  readonly cluster: Cluster = sharedCluster;
  /** Holds the sources and Flux's objects. */
  readonly namespace: string;
  readonly flux: Flux;
  readonly controller: Controller;
  readonly #fleet: Fleet | undefined;
  #sentinel: Promise<Manifest> | undefined;
  #lastBeat = Promise.resolve(0);

  constructor(namespace: string, controller: Controller, flux: Flux, fleet?: Fleet) {
    this.namespace = namespace;
    this.controller = controller;
    this.flux = flux;
    this.#fleet = fleet;
  }

  get fleet() {
    if (!this.#fleet) throw new Error('This scene was started without Fleet');
    return this.#fleet;
  }

  async stop() {
    this.flux.stop();
    this.#fleet?.stop();
    await this.controller.kill();
  }

  /** A new Secret whose `values.yaml` says `value: a`. */
  source(make = secret) {
    return this.cluster.api.apply(make(this.namespace, uniqueName('values'), valuesOf('a')));
  }

  /** A deployed and tracked HelmRelease that reads one source. */
  async release(options: Extras & { source?: Manifest; entry?: Partial<Entry> } = {}) {
    const source = options.source ?? (await this.source());
    const manifest = helmRelease(
      this.namespace,
      uniqueName('app'),
      [entryFor(source, options.entry)],
      options,
    );
    return this.fluxApp(manifest, source).then((app) => app.settled());
  }

  /** Creates a HelmRelease or Kustomization, and does not wait for its record. */
  async fluxApp(manifest: Manifest, source: Manifest) {
    const owner = await this.cluster.api.create(manifest);
    return new App({ controller: this.controller, releases: this.flux.releases, owner, source });
  }

  /** A deployed and tracked BundleDeployment, from a GitRepo of the same name. */
  async gitRepo(
    options: Extras & { source?: Manifest; bundle?: BundleSpec; others?: Record<string, BundleSpec> } = {},
  ) {
    const source = options.source ?? (await this.source());
    const name = uniqueName('repo');
    const commit = { [name]: { ...bundleReading([source]), ...options.bundle }, ...options.others };
    const app = await this.fleetApp(await this.fleet.gitRepo(name, commit, options), source).settled();
    // The Job writes one Bundle after the other.
    for (const other of Object.keys(options.others ?? {}))
      await eventually(() => this.cluster.api.get(this.fleet.deployment(other)));
    return app;
  }

  /** The BundleDeployment of the Bundle that has the name of `target`, unless `owner` is another. */
  fleetApp(target: Manifest, source: Manifest, owner = this.fleet.deployment(target.metadata.name)) {
    return new App({ controller: this.controller, releases: this.fleet.releases, owner, source, target });
  }

  /**
   * Resolves when the controller has dealt with every change made so far: a later change to a
   * sentinel's Secret and ConfigMap has been through the same watches, debounce and queue.
   */
  async caughtUp() {
    const owner = await (this.#sentinel ??= this.#createSentinel());
    const beat = await (this.#lastBeat = this.#lastBeat.then(async (last) => {
      await this.#writeSentinel(last + 1);
      return last + 1;
    }));
    await eventually(() => {
      const latest = this.flux.releases.of(owner).at(-1);
      return Number(latest?.secret) >= beat && Number(latest?.configMap) >= beat;
    });
  }

  #writeSentinel(beat: number) {
    const { api } = this.cluster;
    return Promise.all([
      api.apply(secret(this.namespace, 'sentinel', { 'values.yaml': `secret: ${beat}` })),
      api.apply(configMap(this.namespace, 'sentinel', { 'values.yaml': `configMap: ${beat}` })),
    ]);
  }

  async #createSentinel() {
    const entries = (await this.#writeSentinel(0)).map((source) => entryFor(source));
    const annotations = { 'gitops-resync.io/enabled': 'true' };
    const owner = await this.cluster.api.create(
      helmRelease(this.namespace, 'sentinel', entries, { annotations }),
    );
    await this.flux.releases.deployed(owner);
    await recordIn(this.cluster.api, owner, 'Current');
    return owner;
  }
}

export async function startScene({ fleet: fleetOptions, ...options }: SceneOptions = {}) {
  const namespace = await sharedCluster.namespace();
  const flux = await startFlux(sharedCluster, { namespaces: [namespace] });
  const fleet = fleetOptions && (await startFleet(sharedCluster, fleetOptions));
  const controller = await startController(sharedCluster, {
    ...options,
    namespaces: [namespace, ...(fleet?.namespaces ?? []), ...(options.namespaces ?? [])],
    flags: [...(fleet?.flags ?? []), ...(options.flags ?? [])],
  });
  return new Scene(namespace, controller, flux, fleet);
}

/** The body of a test that needs a controller of its own. */
export function inScene(options: SceneOptions, play: (scene: Scene) => Promise<void>) {
  return async () => {
    const scene = await startScene(options);
    try {
      await play(scene);
    } catch (error) {
      console.error(`The controller's last lines:\n${scene.controller.process.tail}`);
      throw error;
    } finally {
      await scene.stop();
    }
  };
}
