// The people of an estate: they install its parts, and carry out the steps of a script.
import { manifest } from './api/kinds.ts';
import { isSame } from './api/managed-fields.ts';
import { kubeTime } from './api/store.ts';
import {
  type ClusterName,
  externalSecretOf,
  habitOf,
  type Owner,
  type Part,
  type Source,
  type Step,
  type Workload,
} from './estate.ts';
import { ROOT_KEY } from './generate.ts';
import {
  bystanders,
  contentFor,
  contentOf,
  encoded,
  keyIn,
  marksOf,
  refTo,
  sourceManifest,
  withLastApplied,
  workloadManifests,
} from './manifests.ts';
import { Application } from './tools/argocd.ts';
import type { Deployer } from './tools/deployer.ts';
import { ExternalSecrets } from './tools/external-secrets.ts';
import { BundleDeployment } from './tools/fleet.ts';
import { HelmRelease, Kustomization } from './tools/flux.ts';
import { isFinished, Kubelets } from './tools/kubelet.ts';
import { WorkloadControllers } from './tools/workloads.ts';
import type { World } from './world.ts';

const DEPLOYERS = { HelmRelease, Kustomization, BundleDeployment, Application };
const APPLY = { manager: 'kubectl-client-side-apply' };

export class Operator {
  readonly world: World;
  readonly externalSecrets: ExternalSecrets;
  readonly deployers = new Map<Owner, Deployer>();
  readonly clusters = new Map<ClusterName, { kubelets: Kubelets; controllers: WorkloadControllers }>();
  /** The immutable sources that have been created anew under their old name. */
  readonly recreated = new Set<Source>();

  constructor(world: World) {
    this.world = world;
    this.externalSecrets = new ExternalSecrets(world);
    for (const [name, store] of world.stores) {
      const kubelets = new Kubelets(world, store);
      this.clusters.set(name, { kubelets, controllers: new WorkloadControllers(world, store, kubelets) });
    }
  }

  async install() {
    const { world } = this;
    const { parts } = world.estate;
    for (const store of world.stores.values()) {
      for (const name of new Set(['kube-system', 'gitops-resync', ...parts.map((part) => part.namespace)]))
        store.put(APPLY, manifest('Namespace', undefined, name));
    }
    this.externalSecrets.set(ROOT_KEY, world.value);
    this.externalSecrets.set('settings', 'not-the-credential');
    if (world.random.chance(0.2))
      for (const object of bystanders(world.estate)) world.home.put(APPLY, object);
    // External Secrets must be watching before an owner applies an ExternalSecret.
    const isRenderedProducer = (part: Part) => Boolean(part.owner && externalSecretOf(part));
    for (const part of parts) {
      if (part.type === 'owner') this.#installOwner(part, isRenderedProducer);
      else if (!part.owner) this.#installPart(part);
      await world.settle();
    }
  }

  #installOwner(owner: Owner, isRenderedProducer: (part: Part) => boolean) {
    const { parts } = this.world.estate;
    for (const part of parts.filter((each) => each.owner === owner)) {
      if (part.type === 'owner') this.#installOwner(part, isRenderedProducer);
      else if (isRenderedProducer(part)) this.externalSecrets.install(part as Source);
    }
    if (!this.deployers.has(owner)) this.deployers.set(owner, new DEPLOYERS[owner.kind](this.world, owner));
  }

  #installPart(part: Exclude<Part, Owner>) {
    const { world } = this;
    if (part.type === 'workload') return this.applyWorkload(part);
    if (part.type === 'push' || part.writer.by === 'external-secret')
      return this.externalSecrets.install(part);
    if (!('of' in part.writer)) return this.write(part);
    const { of, by } = part.writer;
    const copy = () => this.#copy(part, of);
    if (!world.estate.copiersLag) world.onWrite(world.home, refTo(of), part, copy);
    if (by === 'fleet') return;
    world.home.patch('kubectl-annotate', refTo(of), { metadata: marksOf(part, world.live(of)!).asks });
    copy();
  }

  async play(steps: Step[]) {
    for (const step of steps) {
      this.#act(step);
      if (step.settles) await this.world.settle();
      await this.world.clock.sleep(step.pause);
    }
  }

  #act({ action, part }: Step) {
    const { world } = this;
    if (action === 'change' || action === 'undo')
      return this.change(action === 'undo' ? world.oldValue : world.newValue());
    if (action === 'deliver') return this.deliver(part);
    if (part.type === 'owner') return this.deployers.get(part)!.suffer(action as 'roll-back');
    if (action === 'fail-sync') return void this.externalSecrets.failing.add(part);
    const { kubelets, controllers } = this.clusters.get(part.cluster)!;
    if (action === 'abort') return void controllers.aborting.add(part.name);
    if (action === 'crash') return this.podsOf(part as Workload).forEach((pod) => kubelets.crash(pod));
    const [store, live] = [world.storeOf(part), world.live(part as Source)];
    if (!live) return;
    if (action === 'remove-previous') this.removePrevious();
    else if (action === 'touch')
      store.patch('kubectl-label', live, { metadata: { labels: { reviewed: world.time.suffix() } } });
    else if (live.metadata.managedFields)
      store.putUntracked({ ...live, metadata: { ...live.metadata, managedFields: undefined } });
  }

  /** Gives the credential another value where it comes from. */
  change(value: string) {
    const { world } = this;
    const { root } = world.estate;
    world.changeTo(value);
    if (root.writer.by === 'external-secret') this.externalSecrets.set(ROOT_KEY, value);
    else this.write(root);
  }

  removePrevious() {
    this.world.home.patch('kubectl-patch', refTo(this.world.estate.root), { data: { previous: null } });
  }

  deliver(part: Part) {
    if (part.type === 'owner') return this.deployers.get(part)!.redeploy();
    if (part.type === 'workload') return this.#restart(part);
    if (part.type === 'push' || part.writer.by === 'external-secret') return this.externalSecrets.force(part);
    const { writer } = part;
    if ('of' in writer) return this.#copy(part, writer.of);
    if (writer.by === 'hand') return this.write(part);
    if (writer.by === 'git') return this.deliver(part.owner!);
    // What a chart keeps, or makes only at its install, is set by hand.
    if (writer.as === 'kept' || writer.as === 'install-hook') this.write(part);
    if (writer.as === 'kept') this.deployers.get(part.owner!)!.redeploy(true);
  }

  /** A person writes the present value into a source. */
  write(source: Source) {
    const { world } = this;
    const [store, live, habit] = [world.storeOf(source), world.live(source), habitOf(source)];
    const content = contentFor(source, world.value);
    const key = keyIn(source);
    if (live && contentOf(live)[key] === content[key]) return;
    const previous = live && habit === 'keep-previous' ? { previous: contentOf(live)[key] } : {};
    const wanted = sourceManifest(source, { ...content, ...previous });
    if (live && habit === 'recreate') {
      store.delete(live);
      this.recreated.add(source);
    }
    if (!live || habit === 'recreate')
      store.apply(APPLY, habit === 'patch' ? withLastApplied(wanted) : wanted);
    else if (habit === 'string-data') {
      const applied = { ...refTo(source), stringData: content };
      store.put({ manager: 'kubectl', operation: 'Apply' }, { ...live, data: encoded(content) }, applied);
    } else
      store.patch(habit === 'replace' ? 'kubectl-replace' : 'kubectl-patch', live, { data: wanted.data });
  }

  #copy(copy: Source, of: Source) {
    const { world } = this;
    const original = world.live(of);
    if (!original) return;
    if (copy.writer.by === 'fleet') {
      for (const [{ from }, deployer] of this.deployers)
        if (from === copy) (deployer as BundleDeployment).copyDownstream();
      return;
    }
    if (copy.writer.by.startsWith('replicator') && isSame(original.data, world.live(copy)?.data)) return;
    world.home.apply(
      { manager: copy.writer.by },
      sourceManifest(copy, contentOf(original), marksOf(copy, original).marks),
    );
  }

  applyWorkload(workload: Workload) {
    const store = this.world.storeOf(workload);
    for (const object of workloadManifests(workload, this.world.value)) {
      // A pod's spec cannot be changed.
      const live = workload.kind === 'Pod' && store.live(object);
      if (live) this.clusters.get(workload.cluster)!.kubelets.replace(live, () => store.put(APPLY, object));
      else store.apply(APPLY, workload.from ? object : withLastApplied(object));
    }
  }

  /** Those that have not finished. */
  podsOf(workload: Workload) {
    const pods = this.world.storeOf(workload).list('Pod');
    return pods.filter((pod) => pod.metadata.labels.app === workload.name && !isFinished(pod));
  }

  #restart(workload: Workload) {
    const { world } = this;
    const store = world.storeOf(workload);
    const live = store.live(refTo(workload));
    if (!live) return;
    if (workload.kind === 'Pod' || (!workload.from && !workload.owner)) this.applyWorkload(workload);
    const now = kubeTime(world.now);
    const template = { metadata: { annotations: { 'kubectl.kubernetes.io/restartedAt': now } } };
    if (workload.kind === 'CronJob')
      this.clusters.get(workload.cluster)!.controllers.startJob(store.live(live)!);
    else if (workload.kind === 'Rollout')
      store.patch('kubectl-argo-rollouts', live, { spec: { restartAt: now } });
    else if (workload.kind !== 'Pod' && (workload.from ?? workload.owner))
      store.patch('kubectl-rollout', live, { spec: { template } });
  }
}
