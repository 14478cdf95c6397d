// An estate on a real node. It takes the same steps as the model's operator, through the API and `kubectl`.
import { Api, type Manifest } from '../cluster/api.ts';
import { eventually } from '../eventually.ts';
import { POD_TIMEOUT, type RealNode } from '../node/node.ts';
import { uniqueSuffix } from '../time.ts';
import { KINDS, manifest } from './api/kinds.ts';
import { isSame } from './api/managed-fields.ts';
import { type Estate, habitOf, type Part, type Source, type Step, type Workload } from './estate.ts';
import {
  contentFor,
  contentOf,
  keyIn,
  marksOf,
  named,
  refTo,
  sourceManifest,
  withLastApplied,
  workloadManifests,
} from './manifests.ts';
import { isFinished } from './tools/kubelet.ts';
import { storedTexts } from './truth.ts';

const STORED = [
  'Secret',
  'ConfigMap',
  'Deployment',
  'ReplicaSet',
  'StatefulSet',
  'DaemonSet',
  'CronJob',
  'Job',
  'Pod',
];

const isRunning = ({ status }: Manifest) => Boolean(status.containerStatuses?.[0].state.running);

export class EstateOnNode {
  readonly #node: RealNode;
  readonly #parts: Part[];
  readonly #namespaces: string[];
  readonly #recreated = new Set<Source>();

  constructor(node: RealNode, { parts }: Estate) {
    this.#node = node;
    this.#parts = parts;
    this.#namespaces = [...new Set(parts.map(({ namespace }) => namespace))];
  }

  get #workloads() {
    return this.#parts.filter((part) => part.type === 'workload');
  }

  async install(value: string) {
    const { api } = this.#node;
    for (const name of this.#namespaces) {
      await api.create(manifest('Namespace', undefined, name));
      await eventually(() => api.get(manifest('ServiceAccount', name, 'default')));
    }
    for (const part of this.#parts) {
      if (part.type === 'workload') await this.#apply(part, value);
      else await this.#deliver(part, value);
    }
    await this.#settle();
  }

  /** `value` is the one that a person would write now. */
  async play({ action, part }: Pick<Step, 'action' | 'part'>, value: string) {
    const patch = (manager: string, body: object) => this.#as(manager).patch(refTo(part as Source), body);
    if (action === 'crash') await this.#crash(part as Workload);
    else if (action === 'remove-previous') await patch('kubectl-patch', { data: { previous: null } });
    else if (action === 'touch')
      await patch('kubectl-label', { metadata: { labels: { reviewed: uniqueSuffix() } } });
    else if (action === 'clear-fields') await patch('kubectl-patch', { metadata: { managedFields: [{}] } });
    else await this.#deliver(part, value);
    await this.#settle();
  }

  /** Brings every part up to date, in order. */
  async finish(value: string) {
    await this.#endLingering();
    for (const part of this.#parts.filter((each) => each.type === 'source')) {
      await this.#deliver(part, value);
      if (habitOf(part) === 'keep-previous') await this.play({ action: 'remove-previous', part }, value);
      if (!this.#recreated.has(part)) continue;
      await this.#node.api.delete(refTo(part));
      part.name += '-v2';
      await this.#deliver(part, value);
    }
    for (const workload of this.#workloads) {
      await this.#apply(workload, value);
      if (!['CronJob', 'Pod'].includes(workload.kind)) await this.#restart(workload, value);
    }
    await this.#endLingering();
  }

  /** By `kubectl exec`: what each running program has read, and with `text` what it could read again. */
  async containers() {
    const found = await Promise.all(
      this.#workloads.map(async (workload) => {
        const pods = (await this.#podsOf(workload)).filter(isRunning);
        return (await Promise.all(pods.map((pod) => this.#read(pod)))).map((read) => ({
          workload: workload.name,
          ...read,
        }));
      }),
    );
    return found.flat();
  }

  async stored() {
    const lists = await Promise.all(
      STORED.flatMap((kind) =>
        this.#namespaces.map((namespace) => this.#node.api.list(KINDS[kind], { namespace })),
      ),
    );
    return storedTexts({ list: (kind) => lists.flat().filter((object) => object.kind === kind) });
  }

  #read(pod: Manifest) {
    return eventually(async () => {
      const [{ env, files }] = await this.#node.containers(pod);
      const memory = [...named(env), files['/memory/start'].trim()].join('\n');
      return { memory, text: [memory, ...named(files)].join('\n') };
    });
  }

  #as(manager: string) {
    return new Api(this.#node.cluster.info, manager);
  }

  #podsOf({ namespace, name }: Workload) {
    return this.#node.api.list(KINDS.Pod, { namespace, labelSelector: `app=${name}` });
  }

  #deliver(part: Part, value: string) {
    if (part.type === 'workload') return this.#restart(part, value);
    const source = part as Source;
    return 'of' in source.writer ? this.#copy(source, source.writer.of) : this.#write(source, value);
  }

  async #write(source: Source, value: string) {
    const [live, habit, key] = [await this.#node.api.find(refTo(source)), habitOf(source), keyIn(source)];
    const content = contentFor(source, value);
    if (live && contentOf(live)[key] === content[key]) return;
    const previous = live && habit === 'keep-previous' ? { previous: contentOf(live)[key] } : {};
    const wanted = sourceManifest(source, { ...content, ...previous });
    if (live && habit === 'recreate') {
      await this.#node.api.delete(live);
      this.#recreated.add(source);
    }
    if (!live || habit === 'recreate')
      await this.#as('kubectl-client-side-apply').create(
        habit === 'patch' ? withLastApplied(wanted) : wanted,
      );
    else if (habit === 'string-data')
      await this.#as('kubectl').apply({ ...refTo(source), stringData: content });
    else
      await this.#as(habit === 'replace' ? 'kubectl-replace' : 'kubectl-patch').patch(live, {
        data: wanted.data,
      });
  }

  /** The test does the copier's work. */
  async #copy(copy: Source, of: Source) {
    const [api, live] = [this.#as(copy.writer.by), await this.#node.api.find(refTo(copy))];
    const found = await api.get(refTo(of));
    const original = live
      ? found
      : await this.#as('kubectl-annotate').patch(found, { metadata: marksOf(copy, found).asks });
    const wanted = sourceManifest(copy, contentOf(original), marksOf(copy, original).marks);
    if (!live) await api.create(wanted);
    else if (!copy.writer.by.startsWith('replicator') || !isSame(live.data, wanted.data))
      await api.patch(live, wanted);
  }

  async #apply(workload: Workload, value: string) {
    const { api } = this.#node;
    const [object] = workloadManifests(workload, value);
    if (workload.kind === 'Pod') {
      await api.delete(object);
      await eventually(async () => !(await api.find(object)), POD_TIMEOUT);
    }
    await api.apply(workload.from ? object : withLastApplied(object));
  }

  async #restart(workload: Workload, value: string) {
    const { kind, namespace, name, from } = workload;
    if (kind === 'Pod' || !from) await this.#apply(workload, value);
    const template = {
      metadata: { annotations: { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() } },
    };
    if (kind === 'CronJob')
      await this.#node.kubectl(
        'create',
        'job',
        `${name}-${uniqueSuffix()}`,
        `--from=cronjob/${name}`,
        `--namespace=${namespace}`,
      );
    else if (kind !== 'Pod' && from)
      await this.#as('kubectl-rollout').patch(refTo(workload), { spec: { template } });
  }

  #end({ metadata: { name, namespace } }: Manifest) {
    return this.#node.kubectl(
      'exec',
      name,
      `--namespace=${namespace}`,
      '--container=app',
      '--',
      'touch',
      '/memory/done',
    );
  }

  async #crash(workload: Workload) {
    const restartsOf = ({ status }: Manifest) => status.containerStatuses[0].restartCount;
    for (const pod of (await this.#podsOf(workload)).filter(({ metadata }) => !metadata.deletionTimestamp)) {
      // The exec may end with the container.
      await this.#end(pod).catch(() => {});
      await eventually(async () => restartsOf(await this.#node.api.get(pod)) > restartsOf(pod), POD_TIMEOUT);
    }
  }

  #endLingering() {
    const lingers = (pod: Manifest) =>
      !isFinished(pod) && (pod.metadata.deletionTimestamp || pod.spec.restartPolicy === 'Never');
    return eventually(async () => {
      await this.#settle();
      const pods = (await Promise.all(this.#workloads.map((each) => this.#podsOf(each))))
        .flat()
        .filter(lingers);
      await Promise.allSettled(pods.map((pod) => this.#end(pod)));
      return pods.length === 0;
    }, POD_TIMEOUT);
  }

  async #settle() {
    for (const workload of this.#workloads) await eventually(() => this.#isAtRest(workload), POD_TIMEOUT);
  }

  /** It has rolled out, or it waits for a pod that drains. */
  async #isAtRest(workload: Workload) {
    const { api } = this.#node;
    const { metadata, status } = await api.get(refTo(workload));
    const pods = await this.#podsOf(workload);
    const leaving = pods.filter((pod) => pod.metadata.deletionTimestamp);
    if (!pods.every((pod) => isRunning(pod) || isFinished(pod))) return false;
    if (leaving.some((pod) => !workload.drains || !isRunning(pod))) return false;
    if (workload.kind === 'Pod') return true;
    if (workload.kind === 'CronJob') {
      const jobs = await api.list(KINDS.Job, {
        namespace: workload.namespace,
        labelSelector: `app=${workload.name}`,
      });
      return jobs.filter((job) => !job.status.succeeded).length === pods.filter(isRunning).length;
    }
    if (status.observedGeneration !== metadata.generation) return false;
    if (leaving.length > 0 && workload.kind !== 'Deployment') return true;
    const counts = [status.updatedReplicas ?? status.updatedNumberScheduled, pods.length - leaving.length];
    return counts.every((count) => count === workload.replicas);
  }
}
