// Completes a rotation from any state, as a careful person would. It acts on what holds the old value, and on what the
// cluster could not show to be new. It does no more, so that `Unknown` is no way out for the audit.
import type { Manifest } from '../cluster/api.ts';
import { HISTORY } from './api/store.ts';
import {
  externalSecretOf,
  habitOf,
  isHelm,
  labelOf,
  type Owner,
  type Part,
  type Push,
  type Source,
  type Workload,
} from './estate.ts';
import { contentFor, contentOf, refTo, sourceManifest } from './manifests.ts';
import type { Operator } from './operator.ts';
import { marked } from './tools/render.ts';
import { holdersOf } from './truth.ts';
import { holds } from './values.ts';

const ROUNDS = 12;
/** A write's time and a Kustomization's are both cut to the second, and the tool's clock may be a second off. */
const TOOL_MARGIN = 3000;

const secondOf = (time = 0) => Math.floor(time / 1000);

export class Finisher {
  readonly #tell: (line: string) => void;
  readonly #operator: Operator;
  readonly #world: Operator['world'];
  /** Milliseconds from the end of the rotation to the audit. */
  readonly #delay: number;

  constructor(operator: Operator, delay: number, tell: (line: string) => void) {
    this.#tell = tell;
    this.#operator = operator;
    this.#world = operator.world;
    this.#delay = delay;
  }

  async run() {
    const world = this.#world;
    await this.#liftObstacles();
    for (let round = 0, acted = true; acted; round++) {
      if (round === ROUNDS) throw new Error('The model does not come to rest');
      acted = false;
      for (const part of world.estate.parts) {
        await this.#rest();
        if (!this.#isBehind(part)) continue;
        await world.clock.sleep(world.random.pick([30, 300, 2500, 2500, 8000]));
        this.#tell(`finish ${labelOf(part)}`);
        this.#deliver(part);
        acted = true;
      }
    }
    await world.clock.sleep(this.#delay);
    await this.#rest();
    const left = holdersOf(this.#operator, world.oldValue);
    if (left.length > 0) throw new Error(`The model has left the old value in ${left.join(', ')}`);
  }

  /**
   * A removed key and a field that was taken over leave no time, so once etcd has forgotten such a write, perhaps nothing
   * shows what came after it. With `managedFields` cleared, no later write has a time either. A server-side apply gives one.
   */
  dateSources() {
    const world = this.#world;
    const undated = world.estate.parts.filter((part): part is Source => {
      if (part.type !== 'source') return false;
      const times = world.live(part)!.metadata.managedFields?.map(({ time }) => Date.parse(time) || 0);
      const written = world.writtenAt(part);
      return !times || (world.now - written >= HISTORY && secondOf(Math.max(...times)) < secondOf(written));
    });
    for (const source of undated) {
      this.#tell(`date ${labelOf(source)}`);
      const mark = marked(refTo(source), { annotations: { checked: world.time.suffix() } });
      world.storeOf(source).apply({ manager: 'audit', operation: 'Apply' }, mark);
    }
    return undated.length > 0;
  }

  async #liftObstacles() {
    const { externalSecrets, clusters, deployers, recreated } = this.#operator;
    const world = this.#world;
    await this.#rest();
    externalSecrets.failing.clear();
    for (const { release } of deployers.values()) if (release) release.failure = undefined;
    for (const [name, { controllers }] of clusters) {
      const store = world.stores.get(name)!;
      controllers.aborting.clear();
      for (const rollout of store.list('Rollout'))
        store.setStatus('kubectl-argo-rollouts', rollout, { abort: undefined });
    }
    if (habitOf(world.estate.root) === 'keep-previous') this.#operator.removePrevious();
    for (const part of world.estate.parts as Source[]) {
      const isDue = habitOf(part) === 'recreate' && this.#isOld(contentOf(world.live(part)!));
      if (recreated.delete(part) || isDue) await this.#rename(part);
    }
  }

  /** A node may serve the earlier content of an immutable source for as long as its name is in use. */
  async #rename(source: Source) {
    const store = this.#world.storeOf(source);
    const old = refTo(source);
    source.name += '-v2';
    store.put({ manager: 'kubectl-create' }, sourceManifest(source, contentFor(source, this.#world.value)));
    await this.#world.clock.sleep(2500);
    for (const part of this.#world.estate.parts)
      if (part.type === 'workload' && part.from === source) this.#operator.applyWorkload(part);
    await this.#rest(true);
    store.delete(old);
    this.#tell(`rename ${old.metadata.name}`);
  }

  /** Waits for the tools, the draining pods and the controller. A Job is left running unless `endsJobs`. */
  async #rest(endsJobs = false) {
    const world = this.#world;
    const ends = (pod: Manifest) => endsJobs || pod.metadata.deletionTimestamp;
    const drain = () =>
      [...this.#operator.clusters.values()].filter(({ kubelets }) => kubelets.endLingering(ends)).length;
    const isAtWork = () =>
      world.home.list('Resync').some(({ status }) => ['Pending', 'Resyncing'].includes(status?.phase));
    for (const deadline = world.now + 3 * HISTORY; ;) {
      await world.settle();
      if (drain() > 0) continue;
      if (!world.estate.hasController) return;
      await world.clock.sleep(500);
      if (world.isSettled && (!isAtWork() || world.now > deadline)) return;
    }
  }

  #deliver(part: Part) {
    if (part.type === 'owner') return this.#operator.deployers.get(part)!.redeploy(true);
    if (part.type !== 'workload' || part.kind !== 'CronJob') return this.#operator.deliver(part);
    if (!part.owner) this.#operator.applyWorkload(part);
    this.#operator.clusters
      .get(part.cluster)!
      .kubelets.endLingering((pod) => pod.metadata.labels.app === part.name);
  }

  #isOld(content: unknown) {
    return holds(JSON.stringify(content ?? ''), this.#world.oldValue);
  }

  #isBehind(part: Part) {
    if (part.type === 'owner') return this.#isOwnerBehind(part);
    if (part.type === 'workload') return this.#isWorkloadBehind(part);
    if (part.type === 'source' && this.#isOld(contentOf(this.#world.live(part)!))) return true;
    return (part.type === 'push' || externalSecretOf(part)) && this.#isProducerBehind(part);
  }

  /** Its status has whole seconds, which must show that it asked after its input last changed. */
  #isProducerBehind(part: Source | Push) {
    const world = this.#world;
    const writer = externalSecretOf(part);
    const from = part.type === 'push' ? part.from : writer!.templateOf;
    const pushed = writer && this.#operator.externalSecrets.provider.get(writer.key)!.writtenAt;
    const latest = Math.max(world.changedAt, pushed ?? 0, from ? world.writtenAt(from) : 0);
    return (
      !this.#operator.externalSecrets.isReady(part) || secondOf(world.lastRead.get(part)) <= secondOf(latest)
    );
  }

  #isOwnerBehind(owner: Owner) {
    const world = this.#world;
    const { release, live, isReady } = this.#operator.deployers.get(owner)!;
    if (!isReady || this.#isOld(live!.spec) || this.#isOld(release?.latest)) return true;
    if (!owner.from || (isHelm(owner) && owner.reads === 'source')) return false;
    const lead = (world.lastRead.get(owner) ?? 0) - world.writtenAt(owner.from);
    const isRecorded = ({ spec, status }: Manifest) =>
      spec.owner.name === owner.name && Date.parse(status.lastResync?.at) > world.writtenAt(owner.from!);
    return lead < (world.home.list('Resync').some(isRecorded) ? 0 : TOOL_MARGIN);
  }

  #isWorkloadBehind(workload: Workload) {
    const store = this.#world.storeOf(workload);
    const pods = this.#operator.podsOf(workload);
    const { kubelets } = this.#operator.clusters.get(workload.cluster)!;
    const read = kubelets.contents().filter(({ pod }) => pod.metadata.labels.app === workload.name);
    const templates = [workload.kind, 'Deployment'].map(
      (kind) => store.live(refTo({ ...workload, kind }))?.spec,
    );
    if (this.#isOld([read.map(({ text }) => text), templates])) return true;
    return pods.some((pod) => !this.#canBeShownNew(workload, pod));
  }

  /** Helm writes a source before the template that comes with it, and shows that while it keeps the revision before. */
  #isShownByRevisions(from: Source, hasChecksum: boolean | undefined, writtenAt: number) {
    const isRandom = from.writer.by === 'owner' && from.writer.as === 'random-hook';
    if (!hasChecksum && !isRandom) return false;
    const { revisions } = this.#operator.deployers.get(from.owner!)!.release ?? {};
    const version = Number(this.#world.live(from)!.metadata.resourceVersion);
    const [{ manager }] = this.#world.storeOf(from).changesAfter(from.kind, version - 1);
    if (!revisions || !['helm-controller', 'fleetagent'].includes(manager!)) return false;
    const index = revisions.findLastIndex(({ deployedAt }) => deployedAt <= writtenAt);
    const isGapless = revisions.every(({ version }, each) => version === revisions[0].version + each);
    return isGapless && (index > 0 || revisions[0].version === 1);
  }

  #canBeShownNew({ from, hasChecksum, cluster }: Workload, { metadata }: Manifest) {
    const world = this.#world;
    if (!from) return true;
    const store = world.storeOf({ cluster });
    const [created, written] = [
      store.creationOf(metadata.uid),
      Number(world.live(from)!.metadata.resourceVersion),
    ];
    if (created < written) return false;
    if (secondOf(store.timeOf(created)) > secondOf(store.timeOf(written))) return true;
    if (this.#isShownByRevisions(from, hasChecksum, store.timeOf(written))) return true;
    // Within one second, only etcd's history shows the order.
    return world.now + this.#delay - store.timeOf(written) < HISTORY / 2;
  }
}
