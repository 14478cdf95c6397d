// Argo CD for one Application whose plugin reads a Secret. Only a hard refresh renders; everything else uses the cache.
import type { Manifest } from '../../cluster/api.ts';
import { manifest } from '../api/kinds.ts';
import { isSame } from '../api/managed-fields.ts';
import { kubeTime } from '../api/store.ts';
import type { Owner } from '../estate.ts';
import type { World } from '../world.ts';
import type { Deployer } from './deployer.ts';
import { declared, marked, render } from './render.ts';

const MANAGER = 'argocd-application-controller';
const REFRESH = 'argocd.argoproj.io/refresh';
const REVISION = 'a'.repeat(40);
const SOURCE = { repoURL: 'https://git.invalid/apps', path: 'app', plugin: { name: 'secret-values' } };

export class Application implements Deployer {
  readonly #world: World;
  readonly #owner: Owner;
  readonly #object: Manifest;
  readonly #selfHeals: boolean;
  #cache: Manifest[] = [];
  #renderedAt = 0;
  #deployed: Manifest[] = [];

  constructor(world: World, owner: Owner) {
    this.#world = world;
    this.#owner = owner;
    this.#selfHeals = world.random.chance(0.5);
    const { name, namespace } = owner;
    const spec = {
      ...{ project: 'default', source: SOURCE, syncPolicy: { automated: { selfHeal: this.#selfHeals } } },
      destination: { server: 'https://kubernetes.default.svc', namespace },
    };
    this.#object = manifest('Application', namespace, name, {
      metadata: { annotations: declared(owner) },
      spec,
    });
    const matters = (before: Manifest, after: Manifest) =>
      !before || after.operation || after.metadata.annotations[REFRESH];
    world.onWrite(world.home, this.#object, owner, () => this.#reconcile(), matters);
    world.home.put(
      { manager: 'kubectl-create' },
      manifest('AppProject', 'argocd', 'default', { spec: { sourceNamespaces: ['*'] } }),
    );
    world.home.put({ manager: 'kubectl-create' }, this.#object);
  }

  get live() {
    return this.#world.home.live(this.#object)!;
  }

  get isReady() {
    return this.live.status?.sync.status === 'Synced';
  }

  redeploy() {
    this.#world.home.patch('argocd-server', this.#object, {
      metadata: { annotations: { [REFRESH]: 'hard' } },
    });
    this.suffer();
  }

  /** Somebody syncs it. */
  suffer() {
    if (this.live.operation) return;
    const operation = { initiatedBy: { username: 'admin' }, sync: { revision: REVISION } };
    this.#world.home.patch('argocd-server', this.#object, { operation, status: { operationState: null } });
  }

  async #reconcile() {
    const world = this.#world;
    await world.untilPresent(this.#owner.from);
    const { metadata, status } = this.live;
    const refresh = metadata.annotations[REFRESH];
    if (refresh === 'hard' || !status) {
      this.#renderedAt = world.now;
      const annotations = { 'argocd.argoproj.io/tracking-id': `${metadata.namespace}_${metadata.name}` };
      this.#cache = render(world, this.#owner, world.valueIn(this.#owner.from!)!).map((each) =>
        marked(each, { annotations }),
      );
      await world.clock.sleep(this.#owner.preparation);
    }
    if (refresh || !status) this.#compare(refresh);
    const automatic = !this.isReady &&
      (this.#selfHeals || !status) && { initiatedBy: { automated: true }, sync: { revision: REVISION } };
    const operation = this.live.operation ?? automatic;
    if (operation) await this.#sync(operation);
    if (this.isReady) world.lastRead.set(this.#owner, this.#renderedAt);
  }

  async #sync(operation: object) {
    const { home, clock } = this.#world;
    const startedAt = kubeTime(this.#world.now);
    const setState = (operationState: object, more = {}) =>
      home.put(
        { manager: MANAGER },
        { ...this.live, ...more, status: { ...this.live.status, operationState } },
      );
    setState({ operation, phase: 'Running', startedAt }, { operation });
    const objects = this.#cache;
    for (const object of objects)
      await this.#world.moment().then(() => home.apply({ manager: 'argocd-controller' }, object));
    this.#deployed = objects;
    const syncResult = { revision: REVISION, source: SOURCE };
    setState(
      { operation, phase: 'Succeeded', startedAt, finishedAt: kubeTime(this.#world.now), syncResult },
      { operation: undefined },
    );
    await clock.sleep(1100);
    this.#compare();
  }

  /** The annotation goes with the status of the pass that began with it, whatever it says by then. */
  #compare(handled?: string) {
    const resources = this.#cache.map((object, index) => {
      const [version, group] = object.apiVersion.split('/').reverse();
      const { namespace, name } = object.metadata;
      return {
        group,
        version,
        kind: object.kind,
        namespace,
        name,
        status: isSame(object, this.#deployed[index]) ? 'Synced' : 'OutOfSync',
      };
    });
    const sync = {
      revision: REVISION,
      status: resources.every(({ status }) => status === 'Synced') ? 'Synced' : 'OutOfSync',
    };
    const status = {
      ...{
        resources,
        sync,
        health: { status: 'Healthy' },
        sourceType: 'Plugin',
        controllerNamespace: 'argocd',
      },
      reconciledAt: kubeTime(this.#world.now),
      history: [{ id: 0, revision: REVISION, source: SOURCE }],
    };
    this.#world.home.patch(MANAGER, this.#object, {
      status,
      metadata: { annotations: handled ? { [REFRESH]: null } : {} },
    });
  }
}
