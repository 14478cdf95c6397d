// A stand-in for Fleet, for one workspace. Like Fleet, it does not watch what `valuesFrom` names.
import { Api, type Manifest, ref } from '../../cluster/api.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { CONFIG_MAP, SECRET } from '../../cluster/objects.ts';
import { Gates } from '../gates.ts';
import { type Reconciler, watchIn } from '../reconciler.ts';
import { Releases } from '../releases.ts';
import { Agent } from './agent.ts';
import { Bundles } from './bundles.ts';
import { type Commit, GitJobs, helmOpsController } from './gitjob.ts';
import { BUNDLE, BUNDLE_DEPLOYMENT, type BundleSpec, FLEET_CLUSTER, GIT_REPO, HELM_OP } from './objects.ts';

export interface FleetOptions {
  /** Whether `downstreamResources` works, as it does from Fleet 0.16. */
  copies?: boolean;
  /** False for CRDs older than Fleet 0.13. */
  helmOps?: boolean;
}

type Extras = { annotations?: Record<string, string>; spec?: object };

export class Fleet {
  readonly workspace: string;
  /** By BundleDeployment. */
  readonly releases = new Releases();
  /**
   * `job` holds a GitRepo's Job, and `stage` a Bundle before its BundleDeployments are written.
   * `start` holds a BundleDeployment before its values are read, and `install` after.
   */
  readonly gates = new Gates<'job' | 'stage' | 'start' | 'install'>();
  readonly git: GitJobs;
  readonly bundles: Bundles;
  readonly #cluster: Cluster;
  readonly #api: Api;
  readonly #options: Required<FleetOptions>;
  readonly #clusterNamespaces = new Map<string, string>();
  readonly #running: { stop(): void }[] = [];

  constructor(cluster: Cluster, workspace: string, { copies = true, helmOps = true }: FleetOptions) {
    this.workspace = workspace;
    this.#cluster = cluster;
    this.#api = new Api(cluster.info, 'fleetcontroller');
    this.#options = { copies, helmOps };
    this.git = new GitJobs(this.#api, [workspace], this.gates);
    this.bundles = new Bundles(this.#api, [workspace], this.gates, copies);
  }

  async start() {
    await this.#run(this.bundles.clusters);
    await this.#run(this.bundles.reconciler);
    await this.#run(this.git.reconciler);
    if (this.#options.helmOps) await this.#run(helmOpsController(this.#api, [this.workspace]));
    for (const type of this.#options.copies ? [SECRET, CONFIG_MAP] : []) {
      const watch = watchIn(this.#api, type, [this.workspace], (_, source) =>
        this.bundles.sourceChanged(source),
      );
      this.#running.push(await watch);
    }
  }

  stop() {
    this.#running.forEach((part) => part.stop());
  }

  /** The workspace and the namespaces of its clusters, for `--namespaces`. */
  get namespaces() {
    return [this.workspace, ...this.#clusterNamespaces.values()];
  }

  /** Tells the controller that the Cluster `local` of this workspace is its own. */
  get flags() {
    return ['--fleet-local-cluster', `${this.workspace}/local`];
  }

  /** Registers a Cluster and starts its agent, which reads values in `target`. */
  async addCluster(
    name: string,
    options: { target?: Cluster; namespace?: string; spec?: object; labels?: Record<string, string> } = {},
  ) {
    const { target = this.#cluster, spec = {}, labels } = options;
    const namespace = options.namespace ?? (await this.#cluster.namespace(`cluster-${name}`));
    this.#clusterNamespaces.set(name, namespace);
    const { gates, releases } = this;
    const apis = { management: this.#api, target: target.api };
    await this.#run(
      new Agent({ ...apis, namespace, copies: this.#options.copies, gates, releases }).reconciler,
    );
    const cluster = await this.#api.create({
      ...FLEET_CLUSTER,
      metadata: { namespace: this.workspace, name, labels },
      spec,
    });
    return this.#api.patchStatus(cluster, { namespace });
  }

  /** Names the BundleDeployment of a Bundle. */
  deployment(bundle: string, cluster = 'local') {
    return ref(BUNDLE_DEPLOYMENT, this.#clusterNamespaces.get(cluster), bundle);
  }

  /** Creates a GitRepo, and a repository with these Bundles. */
  gitRepo(name: string, commit: Commit, { annotations, spec }: Extras = {}) {
    this.git.push(ref(GIT_REPO, this.workspace, name), commit);
    return this.#create(GIT_REPO, name, {
      annotations,
      spec: { repo: `https://git.invalid/${name}`, ...spec },
    });
  }

  /** The chart's version is pinned unless `spec.helm.version` says otherwise. */
  helmOp(name: string, spec: BundleSpec, { annotations }: Extras = {}) {
    const helm = { repo: 'https://charts.invalid', chart: name, version: '1.0.0', ...spec.helm };
    return this.#create(HELM_OP, name, { annotations, spec: { ...spec, helm } });
  }

  /** A Bundle that no GitRepo or HelmOp owns. */
  bundle(name: string, spec: BundleSpec, { annotations }: Extras = {}) {
    return this.#create(BUNDLE, name, { annotations, spec });
  }

  /** The `forceSyncGeneration` of a GitRepo, HelmOp or Bundle. */
  async bumps(object: Manifest): Promise<number> {
    return (await this.#api.get(object)).spec.forceSyncGeneration ?? 0;
  }

  #create(type: typeof BUNDLE, name: string, { annotations, spec }: Extras) {
    return this.#cluster.api.create({
      ...type,
      metadata: { namespace: this.workspace, name, annotations },
      spec,
    });
  }

  async #run(reconciler: Reconciler) {
    this.#running.push(reconciler);
    await reconciler.start();
  }
}

/** Starts Fleet in a new workspace, or in the given one, with a Cluster `local`. */
export async function startFleet(cluster: Cluster, options: FleetOptions & { workspace?: string } = {}) {
  const fleet = new Fleet(cluster, options.workspace ?? (await cluster.namespace('fleet')), options);
  await fleet.start();
  await fleet.addCluster('local');
  return fleet;
}
