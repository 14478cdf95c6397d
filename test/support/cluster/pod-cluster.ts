// A cluster in which workloads roll: the real kube-controller-manager, and a stand-in kubelet.
import { eventually } from '../eventually.ts';
import { Process } from '../program/processes.ts';
import { resyncCrd } from '../program/program.ts';
import { startKubelet } from '../stand-ins/kubelet.ts';
import { uniqueSuffix } from '../time.ts';
import { type Manifest, ref } from './api.ts';
import { binary, LESS_CPU } from './binaries.ts';
import type { Cluster } from './cluster.ts';
import { startCluster } from './control-plane.ts';
import { POD, REPLICA_SET } from './workloads.ts';

export type PodCluster = Awaited<ReturnType<typeof joinPodCluster>>;

export async function startControllerManager(cluster: Cluster) {
  // One node, for DaemonSets. Admission taints it as not ready.
  const node = await cluster.api.create(ref({ apiVersion: 'v1', kind: 'Node' }, undefined, 'node'));
  await cluster.api.patch(node, { spec: { taints: null } });
  const flags = [
    `--kubeconfig=${cluster.kubeconfig()}`,
    '--controllers=deployment,replicaset,statefulset,daemonset',
    '--secure-port=0',
    '--leader-elect=false',
    '--kube-api-qps=200',
  ];
  return new Process(binary('kube-controller-manager'), flags, { env: LESS_CPU });
}

/** Pods start only in the namespaces that its `namespace` made, so that several test files can share the cluster. */
export async function joinPodCluster(cluster: Cluster, { everywhere = false } = {}) {
  const { api } = cluster;
  const namespaces = new Set<string | undefined>();
  const kubelet = await startKubelet(
    cluster,
    ({ metadata }) => everywhere || namespaces.has(metadata.namespace),
  );
  return {
    cluster,
    api,
    kubelet,
    async namespace() {
      const name = await cluster.namespace();
      namespaces.add(name);
      return name;
    },
    async replicaSetsOf({ metadata: { namespace, name } }: Manifest) {
      return (await api.list(REPLICA_SET, { namespace, labelSelector: `app=${name}` })).length;
    },
    /** Waits until the Deployment's only pods have its latest template, and are ready. */
    rolledOut(deployment: Manifest) {
      return eventually(async () => {
        const { metadata, spec, status } = await api.get(deployment);
        const pods = await api.list(POD, {
          namespace: metadata.namespace,
          labelSelector: `app=${metadata.name}`,
        });
        const counts = [status.updatedReplicas, status.readyReplicas, status.replicas, pods.length];
        return (
          status.observedGeneration === metadata.generation &&
          counts.every((count) => count === spec.replicas)
        );
      });
    },
    /** As `kubectl rollout restart` does. */
    async restart(deployment: Manifest) {
      const annotations = { 'kubectl.kubernetes.io/restartedAt': uniqueSuffix() };
      await api.patch(deployment, { spec: { template: { metadata: { annotations } } } });
      await this.rolledOut(deployment);
    },
    stop: async () => kubelet.stop(),
  };
}

/** One that the caller has to itself. */
export async function startPodCluster(crds: Manifest[]): Promise<PodCluster> {
  const cluster = await startCluster({ crds: [...crds, await resyncCrd()] });
  const manager = await startControllerManager(cluster);
  const pods = await joinPodCluster(cluster, { everywhere: true });
  return {
    ...pods,
    async stop() {
      await pods.stop();
      await manager.kill();
      await cluster.stop();
    },
  };
}
