// The controllers of Deployments, StatefulSets, DaemonSets, Jobs and Argo Rollouts in one cluster.
import { createHash } from 'node:crypto';
import type { Manifest } from '../../cluster/api.ts';
import { manifest, ownedBy } from '../api/kinds.ts';
import { kubeTime, type Store } from '../api/store.ts';
import type { World } from '../world.ts';
import { isFinished, isReady, type Kubelets } from './kubelet.ts';

const MANAGER = 'kube-controller-manager';
const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'Rollout', 'Job'];

const hashOf = (template: object) =>
  createHash('md5').update(JSON.stringify(template)).digest('hex').slice(0, 10);
const isActive = ({ metadata }: Manifest) => !metadata.deletionTimestamp;

function labelled({ metadata, spec }: any, labels: object) {
  return { metadata: { ...metadata, labels: { ...metadata.labels, ...labels } }, spec };
}

export class WorkloadControllers {
  /** The names of the Rollouts whose next update fails its analysis. */
  readonly aborting = new Set<string>();
  readonly #world: World;
  readonly #store: Store;
  readonly #kubelets: Kubelets;

  constructor(world: World, store: Store, kubelets: Kubelets) {
    this.#world = world;
    this.#store = store;
    this.#kubelets = kubelets;
    for (const kind of KINDS) {
      store.on(kind, ({ before, after }) => {
        const isRetried = before?.status?.abort && !after?.status.abort;
        if (!after || (before?.metadata.generation === after.metadata.generation && !isRetried)) return;
        this.#enqueue(kind, after.metadata);
        if (kind === 'Deployment' && after.spec.replicas === 0) this.#enqueue('Rollout', after.metadata);
      });
    }
    store.on('Pod', ({ before, after }) => {
      if (
        after &&
        before?.status?.phase === after.status?.phase &&
        isActive(before ?? after) === isActive(after)
      )
        return;
      const { namespace, ownerReferences: [parent] = [] } = (after ?? before)!.metadata;
      const set = parent?.kind === 'ReplicaSet' && store.get('ReplicaSet', namespace, parent.name);
      const owner = set ? set.metadata.ownerReferences[0] : parent;
      if (owner) this.#enqueue(owner.kind, { namespace, name: owner.name });
    });
  }

  /** Its schedule has come round. */
  startJob(cronJob: Manifest) {
    const { namespace, name } = cronJob.metadata;
    const jobName = `${name}-${this.#world.time.suffix()}`;
    const labels = { 'job-name': jobName, 'batch.kubernetes.io/job-name': jobName };
    const template = labelled(cronJob.spec.jobTemplate.spec.template, labels);
    const metadata = { labels: template.metadata.labels, ownerReferences: ownedBy(cronJob) };
    this.#store.put(
      { manager: MANAGER },
      manifest('Job', namespace, jobName, { metadata, spec: { template } }),
    );
  }

  #enqueue(kind: string, { namespace, name }: Manifest['metadata']) {
    this.#world.enqueue(`${this.#store.name} ${kind} ${namespace}/${name}`, () => {
      const workload = this.#store.get(kind, namespace, name);
      if (!workload) return;
      if (kind === 'Job') this.#runJob(workload);
      else if (kind === 'Deployment') this.#deployment(workload);
      else if (kind === 'Rollout') this.#rollout(workload);
      else this.#replaceInPlace(workload);
    });
  }

  #createPod(
    owner: Manifest,
    { metadata, spec }: any,
    name = `${owner.metadata.name}-${this.#world.time.suffix()}`,
  ) {
    const fields = { metadata: { ...metadata, ownerReferences: ownedBy(owner) }, spec };
    return this.#store.put({ manager: MANAGER }, manifest('Pod', owner.metadata.namespace, name, fields));
  }

  #runJob(job: Manifest) {
    const pod = this.#store.childrenOf('Pod', job)[0] ?? this.#createPod(job, job.spec.template);
    const now = kubeTime(this.#world.now);
    const done = {
      active: undefined,
      succeeded: 1,
      completionTime: now,
      conditions: [{ type: 'Complete', status: 'True' }],
    };
    this.#store.setStatus(
      MANAGER,
      job,
      isFinished(pod) ? done : { active: 1, startTime: job.status?.startTime ?? now },
    );
    const { namespace, ownerReferences } = job.metadata;
    const cronJob = this.#store.get('CronJob', namespace, ownerReferences[0].name)!;
    const running = this.#store.childrenOf('Job', cronJob).filter(({ status }) => !status?.succeeded);
    const active = running.map(({ kind, apiVersion, metadata: { name, uid } }) => ({
      kind,
      apiVersion,
      namespace,
      name,
      uid,
    }));
    this.#store.setStatus(MANAGER, cronJob, { active: active.length > 0 ? active : undefined });
  }

  /** The ReplicaSet of a template gets the next revision number, also if it exists from an earlier time. */
  #replicaSet(workload: Manifest, template: object, label: string, revisionKey: string) {
    const { namespace, name } = workload.metadata;
    const hash = hashOf([workload.kind, template]);
    const sets = this.#store.childrenOf('ReplicaSet', workload);
    const highest = Math.max(0, ...sets.map(({ metadata }) => Number(metadata.annotations[revisionKey])));
    const found = sets.find(({ metadata }) => metadata.labels[label] === hash);
    if (found?.metadata.annotations[revisionKey] === String(highest)) return found;
    const annotations = { [revisionKey]: String(highest + 1) };
    this.#store.patch(MANAGER, workload, { metadata: { annotations } });
    if (found) return this.#store.patch(MANAGER, found, { metadata: { annotations } })!;
    const own = labelled(template, { [label]: hash });
    const metadata = { labels: own.metadata.labels, annotations, ownerReferences: ownedBy(workload) };
    const spec = { replicas: 0, selector: { matchLabels: own.metadata.labels }, template: own };
    return this.#store.put(
      { manager: MANAGER },
      manifest('ReplicaSet', namespace, `${name}-${hash}`, { metadata, spec }),
    );
  }

  /** One step of a rolling update with a surge of one. Draining pods are not counted, here or in any status. */
  #roll(workload: Manifest, goal: Manifest, restartAt = '') {
    const { replicas } = workload.spec;
    const sets = this.#store.childrenOf('ReplicaSet', workload);
    const podsOf = (set: Manifest) => this.#store.childrenOf('Pod', set).filter(isActive);
    const scale = (set: Manifest, by: number) =>
      this.#store.patch(MANAGER, set, { spec: { replicas: podsOf(set).length + by } });
    const all = sets.flatMap(podsOf);
    const fresh = podsOf(goal).length;
    const wanted =
      fresh === all.length ? replicas - fresh : Number(fresh < replicas && all.length <= replicas);
    if (wanted > 0) scale(goal, wanted);
    for (let made = 0; made < wanted; made++) this.#createPod(goal, goal.spec.template);
    for (const set of sets.filter(({ metadata }) => metadata.uid !== goal.metadata.uid)) {
      const isSpare = sets.flatMap(podsOf).filter(isReady).length > replicas;
      const leaving = podsOf(set).find((pod) => isSpare || !isReady(pod));
      if (leaving && scale(set, -1)) this.#kubelets.terminate(leaving);
    }
    const due = podsOf(goal).find(({ metadata }) => metadata.creationTimestamp < restartAt);
    if (due && wanted <= 0 && all.every(isReady)) this.#kubelets.terminate(due);
    const countsOf = (pods: Manifest[]) => {
      const ready = pods.filter(isReady).length || undefined;
      return { replicas: pods.length, readyReplicas: ready, availableReplicas: ready };
    };
    for (const set of sets) {
      const observedGeneration = this.#store.live(set)!.metadata.generation;
      this.#store.setStatus(MANAGER, set, { ...countsOf(podsOf(set)), observedGeneration });
    }
    const counts = countsOf(sets.flatMap(podsOf));
    const updated = podsOf(goal).length;
    const isDone = [counts.replicas, counts.readyReplicas ?? 0, updated].every((count) => count === replicas);
    return {
      counts: { ...counts, updatedReplicas: updated || undefined },
      isDone,
      isRestarted: isDone && !due,
    };
  }

  #deployment(deployment: Manifest) {
    const set = this.#replicaSet(
      deployment,
      deployment.spec.template,
      'pod-template-hash',
      'deployment.kubernetes.io/revision',
    );
    const { counts, isDone } = this.#roll(deployment, set);
    const conditions = [
      {
        type: 'Available',
        status: (counts.readyReplicas ?? 0) >= deployment.spec.replicas ? 'True' : 'False',
      },
      {
        type: 'Progressing',
        status: 'True',
        reason: isDone ? 'NewReplicaSetAvailable' : 'ReplicaSetUpdated',
      },
    ];
    this.#store.setStatus(MANAGER, deployment, {
      ...counts,
      conditions,
      observedGeneration: deployment.metadata.generation,
    });
  }

  #rollout(rollout: Manifest) {
    const { metadata, spec, status = {} } = rollout;
    const label = 'rollouts-pod-template-hash';
    const holder = spec.workloadRef
      ? this.#store.get('Deployment', metadata.namespace, spec.workloadRef.name)
      : rollout;
    if (!holder) return;
    const latest = this.#replicaSet(rollout, holder.spec.template, label, 'rollout.argoproj.io/revision');
    const hash = latest.metadata.labels[label];
    const stable = this.#store.get('ReplicaSet', metadata.namespace, `${metadata.name}-${status.stableRS}`);
    const isTried = stable && hash !== status.stableRS && this.#store.childrenOf('Pod', latest).some(isReady);
    // A new template lifts an abort.
    const abort =
      (status.abort && hash === status.currentPodHash) || (isTried && this.aborting.delete(metadata.name));
    const { counts, isDone, isRestarted } = this.#roll(rollout, abort ? stable! : latest, spec.restartAt);
    const workloadGeneration = spec.workloadRef && String(holder.metadata.generation);
    const annotations = { 'rollout.argoproj.io/workload-generation': workloadGeneration };
    this.#store.patch('rollouts-controller', rollout, { metadata: { annotations } });
    this.#store.setStatus('rollouts-controller', rollout, {
      ...counts,
      ...(abort && { updatedReplicas: undefined }),
      abort: abort || undefined,
      phase: abort ? 'Degraded' : isRestarted ? 'Healthy' : 'Progressing',
      currentPodHash: hash,
      stableRS: !stable || (isDone && !abort) ? hash : status.stableRS,
      restartedAt: isRestarted ? spec.restartAt : status.restartedAt,
      observedGeneration: String(metadata.generation),
      workloadObservedGeneration: workloadGeneration,
    });
  }

  #revision(workload: Manifest) {
    const {
      kind,
      metadata: { namespace, name },
      spec: { template },
    } = workload;
    const hash = hashOf(template);
    const revisions = this.#store.childrenOf('ControllerRevision', workload);
    const highest = Math.max(0, ...revisions.map(({ revision }) => revision));
    const found = revisions.find(({ metadata }) => metadata.name === `${name}-${hash}`);
    if (found?.revision !== highest) {
      const label = kind === 'DaemonSet' ? 'controller-revision-hash' : 'controller.kubernetes.io/hash';
      const metadata = {
        labels: { ...template.metadata.labels, [label]: hash },
        ownerReferences: ownedBy(workload),
      };
      const fields = {
        metadata,
        revision: highest + 1,
        data: { spec: { template: { ...template, $patch: 'replace' } } },
      };
      this.#store.put(
        { manager: MANAGER },
        manifest('ControllerRevision', namespace, `${name}-${hash}`, fields),
      );
    }
    return kind === 'DaemonSet' ? hash : `${name}-${hash}`;
  }

  /** StatefulSets and DaemonSets make a pod only once the one that it replaces has gone. */
  #replaceInPlace(workload: Manifest) {
    const { kind, metadata, spec } = workload;
    const revision = this.#revision(workload);
    const template = labelled(spec.template, { 'controller-revision-hash': revision });
    const podsNow = () => this.#store.childrenOf('Pod', workload);
    const size = spec.replicas ?? this.#world.estate.nodes;
    for (let index = 0; index < size; index++) {
      const [nodeName, name] = [`node-${index}`, `${metadata.name}-${index}`];
      if (kind === 'StatefulSet' && !this.#store.get('Pod', metadata.namespace, name))
        this.#createPod(workload, template, name);
      if (kind === 'DaemonSet' && !podsNow().some((pod) => pod.spec.nodeName === nodeName))
        this.#createPod(workload, { ...template, spec: { ...template.spec, nodeName } });
    }
    const isUpdated = (pod: Manifest) => pod.metadata.labels['controller-revision-hash'] === revision;
    const outdated = podsNow().findLast((pod) => !isUpdated(pod));
    if (outdated && podsNow().every((pod) => isActive(pod) && isReady(pod)))
      this.#kubelets.terminate(outdated);
    const [ready, updated] = [isReady, isUpdated].map(
      (test) => podsNow().filter(isActive).filter(test).length,
    );
    const currentRevision =
      (ready < size || updated < size ? workload.status?.currentRevision : undefined) ?? revision;
    const counts =
      kind === 'DaemonSet'
        ? {
            desiredNumberScheduled: size,
            currentNumberScheduled: size,
            updatedNumberScheduled: updated,
            numberReady: ready,
            numberAvailable: ready,
          }
        : {
            replicas: size,
            updatedReplicas: updated,
            readyReplicas: ready,
            availableReplicas: ready,
            updateRevision: revision,
            currentRevision,
          };
    this.#store.setStatus(MANAGER, workload, { ...counts, observedGeneration: metadata.generation });
  }
}
