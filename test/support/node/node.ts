// A real cluster of one node: API server, controller manager, scheduler, kubelet and containerd.
import { join } from 'node:path';
import { inject } from 'vitest';
import { type Api, type Manifest, ref } from '../cluster/api.ts';
import { binary, LESS_CPU } from '../cluster/binaries.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { startCluster, WATCHABLE } from '../cluster/control-plane.ts';
import { POD } from '../cluster/workloads.ts';
import { eventually } from '../eventually.ts';
import { Process, run } from '../program/processes.ts';
import { isolatedEnv } from '../program/program.ts';
import { contain } from './containment.ts';
import { Runtime } from './runtime.ts';

/** Several pods start at once, on a machine that has other work. */
export const POD_TIMEOUT = { timeout: 120_000 };

const SERVICE_ACCOUNT = { apiVersion: 'v1', kind: 'ServiceAccount' };

export interface Container {
  pod: string;
  name: string;
  isTerminating: boolean;
  /** What its first process was started with. */
  env: Record<string, string>;
  /** By path, the files of its volumes, but for the service account's. */
  files: Record<string, string>;
}

/** Prints the environment, then the path and content of each file. No value of a test holds these separators. */
const PRINT_CONTENT = `cat /proc/1/environ
for file in $([ $# = 0 ] || find -L "$@" -name '..*' -prune -o -type f -print); do
  printf '\\001%s\\002' "$file"; cat "$file"
done`;

export class RealNode {
  readonly cluster: Cluster;
  readonly api: Api;
  /** Pods reach a server of the test that listens here. There is no DNS, and no Service but `kubernetes`. */
  readonly address: string;
  readonly #runtime: Runtime;
  readonly #env: NodeJS.ProcessEnv;

  constructor(cluster: Cluster, runtime: Runtime) {
    this.cluster = cluster;
    this.api = cluster.api;
    this.address = runtime.address;
    this.#runtime = runtime;
    this.#env = isolatedEnv({ ...LESS_CPU, KUBECONFIG: cluster.kubeconfig() });
  }

  importImage(archive: string) {
    return this.#runtime.importImage(archive);
  }

  /** A new namespace that is ready for pods. */
  async namespace(prefix?: string, labels?: Record<string, string>) {
    const name = await this.cluster.namespace(prefix, labels);
    await eventually(() => this.api.get(ref(SERVICE_ACCOUNT, name, 'default')));
    return name;
  }

  /** Gives its output, and rejects if it fails. */
  kubectl(...args: string[]) {
    return this.#run('kubectl', args);
  }

  /** Gives its output, and rejects if it fails. */
  helm(...args: string[]) {
    return this.#run('helm', args);
  }

  /** The pods of a namespace or of a workload, or the pod itself. Terminating ones are among them. */
  async pods(of: string | Manifest) {
    if (typeof of === 'string') return this.api.list(POD, { namespace: of });
    const { namespace, name } = of.metadata;
    if (of.kind === 'Pod') return this.api.list(POD, { namespace, fieldSelector: `metadata.name=${name}` });
    const { spec } = await this.api.get(of);
    const labels = spec.selector?.matchLabels ?? spec.jobTemplate.spec.template.metadata.labels;
    const labelSelector = Object.entries(labels).map((pair) => pair.join('='));
    return this.api.list(POD, { namespace, labelSelector: labelSelector.join() });
  }

  /** What the running containers of those pods really hold. It starts again if one ends meanwhile. */
  containers(of: string | Manifest) {
    return eventually(async () => {
      const found: Container[] = [];
      for (const pod of await this.pods(of)) {
        const { containerStatuses = [], initContainerStatuses = [] } = pod.status;
        for (const { name, state } of [...initContainerStatuses, ...containerStatuses])
          if (state.running) found.push(await this.#read(pod, name));
      }
      return found;
    });
  }

  /** The variable `name` of each running container. */
  async env(of: string | Manifest, name: string) {
    return (await this.containers(of)).map(({ env }) => env[name]);
  }

  /** The names of the pods in which a running container has `value` in a variable or a mounted file. */
  async holding(of: string | Manifest, value: string) {
    const holders = (await this.containers(of)).filter(({ env, files }) =>
      [...Object.values(env), ...Object.values(files)].some((text) => text.includes(value)),
    );
    return [...new Set(holders.map(({ pod }) => pod))];
  }

  /** Waits until the only pods of a Deployment, StatefulSet or DaemonSet have its latest template, and are ready. */
  rolledOut(workload: Manifest) {
    return eventually(async () => {
      const { metadata, spec, status } = await this.api.get(workload);
      const pods = await this.pods(workload);
      const updated = status.updatedReplicas ?? status.updatedNumberScheduled;
      const counts = [updated, status.readyReplicas ?? status.numberReady, pods.length];
      const isObserved = status.observedGeneration === metadata.generation;
      if (isObserved && counts.every((count) => (count ?? 0) === (spec.replicas ?? 1))) return;
      const states = pods.map((pod) => pod.status.containerStatuses ?? pod.status);
      throw new Error(`${metadata.name} has not rolled out: ${JSON.stringify({ status, states })}`);
    }, POD_TIMEOUT);
  }

  /** `kubectl rollout restart`, and the wait for its end. */
  async restart(workload: Manifest) {
    const { namespace, name } = workload.metadata;
    await this.kubectl('rollout', 'restart', `${workload.kind}/${name}`, `--namespace=${namespace}`);
    await this.rolledOut(workload);
  }

  /** Lets the deleted pods of apps with `drain` end. */
  async endDraining(namespace: string) {
    for (const { metadata } of await this.pods(namespace))
      if (metadata.deletionTimestamp)
        await this.kubectl(
          'exec',
          metadata.name,
          '-n',
          namespace,
          '--',
          'sh',
          '-c',
          '(sleep 1; touch /tmp/drained) >&- 2>&- &',
        );
  }

  async #read({ metadata, spec }: Manifest, name: string): Promise<Container> {
    const { volumeMounts = [] } = [...spec.containers, ...(spec.initContainers ?? [])].find(
      (container) => container.name === name,
    );
    const paths = volumeMounts
      .filter((mount) => !mount.name.startsWith('kube-api-access-'))
      .map(({ mountPath }) => mountPath);
    const target = [metadata.name, `--namespace=${metadata.namespace}`, `--container=${name}`];
    const output = await this.kubectl('exec', ...target, '--', 'sh', '-c', PRINT_CONTENT, 'sh', ...paths);
    const [environment, ...files] = output.split('\x01');
    const variables = environment.split('\0').filter(Boolean);
    if (variables.length === 0) throw new Error(`The first process of ${metadata.name} has ended`);
    return {
      pod: metadata.name,
      name,
      isTerminating: Boolean(metadata.deletionTimestamp),
      env: Object.fromEntries(variables.map((variable) => variable.split(/=(.*)/s))),
      files: Object.fromEntries(files.map((file) => file.split('\x02'))),
    };
  }

  async #run(program: string, args: string[]) {
    const { code, stdout, stderr } = await run(binary(program), args, { env: this.#env });
    if (code !== 0) throw new Error(`${program} ${args.slice(0, 3).join(' ')} failed:\n${stderr}`);
    return stdout;
  }
}

function startControllers(cluster: Cluster) {
  const common = [`--kubeconfig=${cluster.kubeconfig()}`, '--secure-port=0', '--leader-elect=false'];
  const flags = [
    ...common,
    `--root-ca-file=${join(cluster.info.folder, 'apiserver.crt')}`,
    // The default would create a folder in /usr/libexec.
    `--flex-volume-plugin-dir=${join(cluster.info.folder, 'volume-plugins')}`,
    '--kube-api-qps=200',
    '--kube-api-burst=200',
  ];
  new Process(binary('kube-controller-manager'), flags, { env: LESS_CPU });
  new Process(binary('kube-scheduler'), common, { env: LESS_CPU });
}

let started = 0;

/** It lasts until the end of the test file. A file may start more than one, each a cluster of its own. */
export async function startNode({ crds = [] }: { crds?: Manifest[] } = {}) {
  contain();
  const runtime = new Runtime(started++);
  const [cluster] = await Promise.all([
    startCluster({ crds, nodeAddress: runtime.address, apiServerFlags: WATCHABLE }),
    runtime
      .startContainerd()
      .then(() => Promise.all(inject('images')!.map((each) => runtime.importImage(each)))),
  ]);
  startControllers(cluster);
  const kubelet = runtime.startKubelet(cluster.kubeconfig());
  await kubelet.waitFor(async () => {
    const { spec, status } = await cluster.api.get(
      ref({ apiVersion: 'v1', kind: 'Node' }, undefined, 'node'),
    );
    return !spec.taints && status.conditions.some((each) => each.type === 'Ready' && each.status === 'True');
  }, POD_TIMEOUT);
  return new RealNode(cluster, runtime);
}
