// The scheduler and the kubelets of one cluster. They go by the pod's spec alone, and know what each container has read.
import type { Manifest } from '../../cluster/api.ts';
import { kubeTime, type Store } from '../api/store.ts';
import { contentOf, named, SLOW_IMAGE } from '../manifests.ts';
import type { World } from '../world.ts';

interface SourceRef {
  kind: string;
  name: string;
  keys?: string[];
}

interface Sandbox {
  pod: Manifest;
  /** By volume, its files. */
  volumes: Map<string, Record<string, string>>;
  /** What the program read at its start. Absent while it does not run. */
  memory?: string;
}

const SLOW_PULL = 30_000;

function refsOf(holder: any, suffix = ''): SourceRef[] {
  return Object.entries({ secret: 'Secret', configMap: 'ConfigMap' }).flatMap(([field, kind]) => {
    const { name, secretName, key, items } = holder?.[field + suffix] ?? {};
    const keys = key ? [key] : items?.map((item) => item.key);
    return (name ?? secretName) ? [{ kind, name: name ?? secretName, keys }] : [];
  });
}

const volumeRefs = (volume: any): SourceRef[] =>
  [volume, ...(volume.projected?.sources ?? [])].flatMap((each) => refsOf(each));

const envRefs = ({ env = [], envFrom = [] }: any): SourceRef[] => [
  ...env.flatMap(({ valueFrom }) => refsOf(valueFrom, 'KeyRef')),
  ...envFrom.flatMap((each) => refsOf(each, 'Ref')),
];

export const sourcesOfPod = ({ spec }: Manifest): SourceRef[] => [
  ...spec.volumes.flatMap(volumeRefs),
  ...[...(spec.initContainers ?? []), ...spec.containers].flatMap(envRefs),
];

export const isFinished = ({ status }: Manifest) => status?.phase === 'Succeeded';
export const isReady = ({ status }: Manifest) => status?.phase === 'Running';

export class Kubelets {
  readonly #world: World;
  readonly #store: Store;
  readonly #sandboxes = new Map<string, Sandbox>();
  /** A kubelet stops watching an immutable source, and keeps it for as long as a pod of its node names it. */
  readonly #immutable = new Map<string, Manifest>();

  constructor(world: World, store: Store) {
    this.#world = world;
    this.#store = store;
    store.on('Pod', ({ before, after }) => {
      if (!before) world.enqueue(after, () => this.#start(after!));
    });
    for (const kind of ['Secret', 'ConfigMap'])
      store.on(kind, ({ after }) => after && this.#refreshLater(after));
  }

  /** For each running pod, what its program has read. `text` adds what it could read again. */
  contents() {
    return [...this.#sandboxes.values()].flatMap((sandbox) => {
      const files = this.#files(sandbox, (mount) => !mount.subPath);
      return sandbox.memory === undefined
        ? []
        : [{ pod: sandbox.pod, memory: sandbox.memory, text: `${sandbox.memory}\n${files}` }];
    });
  }

  /** A graceful deletion. */
  terminate(pod: Manifest) {
    const live = this.#store.live(pod);
    if (!live || live.metadata.deletionTimestamp) return;
    const seconds = live.spec.terminationGracePeriodSeconds;
    const deletionTimestamp = kubeTime(this.#world.now + seconds * 1000);
    const metadata = { ...live.metadata, deletionTimestamp, deletionGracePeriodSeconds: seconds };
    this.#store.putUntracked({ ...live, metadata });
    if (seconds > 30 && isReady(live))
      return void this.#world.clock.setTimer(this.#world.lingering, () => this.#end(live));
    this.#world.enqueue(metadata, () =>
      this.#world.clock.sleep(this.#world.random.below(800)).then(() => this.#end(live)),
    );
  }

  /** Deletes a bare pod at once, and has `create` make it again. */
  replace(pod: Manifest, create: () => void) {
    this.terminate(pod);
    this.#end(pod);
    create();
  }

  /** Ends the pods that drain, and those of Jobs. Tells whether there was one. */
  endLingering(isMeant = (_: Manifest) => true) {
    const lingers = ({ metadata, spec }: Manifest) =>
      metadata.deletionTimestamp || spec.restartPolicy === 'Never';
    const pods = this.#store.list('Pod').filter((pod) => isReady(pod) && lingers(pod) && isMeant(pod));
    for (const pod of pods) this.#end(pod);
    return pods.length > 0;
  }

  /** The container ends, and is started again in its pod. Init containers do not run again. */
  crash(pod: Manifest) {
    const sandbox = this.#sandboxes.get(pod.metadata.uid);
    if (sandbox?.memory !== undefined && !pod.metadata.deletionTimestamp)
      this.#run(sandbox, pod.status.containerStatuses[0].restartCount + 1);
  }

  async #start(created: Manifest) {
    const { random, clock, estate } = this.#world;
    const live = this.#current(created);
    if (!live || live.metadata.deletionTimestamp) return;
    const nodeName = live.spec.nodeName ?? `node-${random.below(estate.nodes)}`;
    const pod = this.#store.putUntracked({
      ...live,
      spec: { ...live.spec, nodeName },
      status: { phase: 'Pending' },
    });
    const sandbox: Sandbox = { pod, volumes: new Map() };
    this.#sandboxes.set(pod.metadata.uid, sandbox);
    await this.#world.moment();
    const waiting = {
      name: 'app',
      ready: false,
      restartCount: 0,
      state: { waiting: { reason: 'ContainerCreating' } },
    };
    this.#report(pod, { startTime: this.#nodeTime(), containerStatuses: [waiting] }, 'Pending');
    const isPresent = (ref: SourceRef) => this.#read(pod, ref);
    while (this.#current(pod) && !sourcesOfPod(pod).every(isPresent)) await clock.sleep(2000);
    // Volumes are mounted before the image is pulled, and are not refreshed during the pull.
    if (this.#current(pod)) this.#mount(sandbox);
    const [init] = pod.spec.initContainers ?? [];
    if (init && this.#current(pod)) {
      sandbox.volumes.set('input', { password: this.#environment(pod, init) });
      const terminated = {
        exitCode: 0,
        reason: 'Completed',
        startedAt: this.#nodeTime(),
        finishedAt: this.#nodeTime(),
      };
      this.#report(
        pod,
        { initContainerStatuses: [{ name: init.name, restartCount: 0, state: { terminated } }] },
        'Pending',
      );
    }
    await clock.sleep(pod.spec.containers[0].image === SLOW_IMAGE ? SLOW_PULL : 100 + random.below(1200));
    while (this.#current(pod) && !sourcesOfPod(pod).every(isPresent)) await clock.sleep(2000);
    if (!this.#current(pod)) return;
    this.#run(sandbox, 0);
    this.#mount(sandbox);
    if (pod.spec.restartPolicy === 'Never') clock.setTimer(this.#world.lingering, () => this.#end(pod));
  }

  #run(sandbox: Sandbox, restartCount: number) {
    const [container] = sandbox.pod.spec.containers;
    const read = [this.#environment(sandbox.pod, container), ...(container.args ?? []), this.#files(sandbox)];
    sandbox.memory = read.join('\n');
    const state = { running: { startedAt: this.#nodeTime() } };
    const containerStatuses = [{ name: container.name, ready: true, started: true, restartCount, state }];
    this.#report(sandbox.pod, { containerStatuses }, 'Running');
  }

  #end(pod: Manifest) {
    const live = this.#current(pod);
    if (!live) return;
    this.#sandboxes.delete(pod.metadata.uid);
    const used = [...this.#sandboxes.values()].flatMap(({ pod }) =>
      sourcesOfPod(pod).map((ref) => cacheKey(pod, ref)),
    );
    for (const key of this.#immutable.keys()) if (!used.includes(key)) this.#immutable.delete(key);
    if (live.metadata.deletionTimestamp) return this.#store.delete(live);
    if (isFinished(live)) return;
    const [status] = live.status.containerStatuses;
    const terminated = {
      ...status.state.running,
      exitCode: 0,
      reason: 'Completed',
      finishedAt: this.#nodeTime(),
    };
    this.#report(
      pod,
      { containerStatuses: [{ ...status, ready: false, state: { terminated } }] },
      'Succeeded',
    );
  }

  #report(pod: Manifest, status: object, phase: string) {
    const live = this.#current(pod);
    const condition = (type: string, isTrue: boolean) => {
      const status = isTrue ? 'True' : 'False';
      const kept = live?.status.conditions?.find((each) => each.type === type && each.status === status);
      return kept ?? { type, status, lastTransitionTime: this.#nodeTime() };
    };
    const conditions = [condition('Ready', phase === 'Running'), condition('PodScheduled', true)];
    if (live) this.#store.setStatus('kubelet', pod, { ...status, phase, conditions });
  }

  #refreshLater({ kind, metadata: { namespace, name } }: Manifest) {
    for (const sandbox of this.#sandboxes.values()) {
      const { metadata, spec } = sandbox.pod;
      const isMeant = (ref: SourceRef) => ref.kind === kind && ref.name === name;
      if (metadata.namespace !== namespace || !spec.volumes.flatMap(volumeRefs).some(isMeant)) continue;
      const refresh = () =>
        this.#sandboxes.has(metadata.uid) && sandbox.memory !== undefined && this.#mount(sandbox);
      this.#world.clock.setTimer(this.#world.random.below(90_000), refresh);
    }
  }

  #mount({ pod, volumes }: Sandbox) {
    for (const volume of pod.spec.volumes) {
      const contents = volumeRefs(volume).map((ref) => this.#read(pod, ref));
      if (contents.length > 0 && contents.every(Boolean))
        volumes.set(volume.name, Object.assign({}, ...contents));
    }
  }

  #files({ pod, volumes }: Sandbox, isMeant = (_: any) => true) {
    const files = pod.spec.containers[0].volumeMounts.filter(isMeant).flatMap(({ name, subPath }) => {
      const volume = volumes.get(name) ?? {};
      return subPath ? volume[subPath] : named(volume);
    });
    return files.join('\n');
  }

  #environment(pod: Manifest, container: any) {
    const literals = (container.env ?? []).map(({ value }) => value);
    return [...literals, ...envRefs(container).flatMap((ref) => named(this.#read(pod, ref)))].join('\n');
  }

  #read(pod: Manifest, ref: SourceRef) {
    const key = cacheKey(pod, ref);
    const source = this.#immutable.get(key) ?? this.#store.get(ref.kind, pod.metadata.namespace, ref.name);
    if (!source) return undefined;
    if (source.immutable) this.#immutable.set(key, source);
    const content = contentOf(source);
    return ref.keys ? Object.fromEntries(ref.keys.map((each) => [each, content[each]])) : content;
  }

  #current(pod: Manifest) {
    const live = this.#store.live(pod);
    return live?.metadata.uid === pod.metadata.uid ? live : undefined;
  }

  #nodeTime() {
    return kubeTime(this.#world.now + this.#world.estate.skew);
  }
}

function cacheKey({ metadata, spec }: Manifest, { kind, name }: SourceRef) {
  return `${spec.nodeName} ${kind} ${metadata.namespace}/${name}`;
}
