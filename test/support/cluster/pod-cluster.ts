// A private cluster in which workloads roll: the real kube-controller-manager, and a stand-in kubelet.
import { eventually } from '../eventually.ts';
import { Process } from '../program/processes.ts';
import { resyncCrd } from '../program/program.ts';
import { startKubelet } from '../stand-ins/kubelet.ts';
import { uniqueSuffix } from '../time.ts';
import { type Manifest, ref } from './api.ts';
import { binary, LESS_CPU } from './binaries.ts';
import { startCluster } from './control-plane.ts';
import { fluxCrds } from './crds.ts';
import { POD, REPLICA_SET } from './workloads.ts';

export type PodCluster = Awaited<ReturnType<typeof startPodCluster>>;

export async function startPodCluster(crds = fluxCrds()) {
  const cluster = await startCluster({ crds: [...crds, await resyncCrd()] });
  const { api } = cluster;
  // One node, for DaemonSets. Admission taints it as not ready.
  const node = await api.create(ref({ apiVersion: 'v1', kind: 'Node' }, undefined, 'node'));
  await api.patch(node, { spec: { taints: null } });
  const flags = [
    `--kubeconfig=${cluster.kubeconfig()}`,
    '--controllers=deployment,replicaset,statefulset,daemonset',
    '--secure-port=0',
    '--leader-elect=false',
    '--kube-api-qps=200',
  ];
  const manager = new Process(binary('kube-controller-manager'), flags, { env: LESS_CPU });
  const kubelet = await startKubelet(cluster);
  return {
    cluster,
    api,
    kubelet,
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
    async stop() {
      kubelet.stop();
      await manager.kill();
      await cluster.stop();
    },
  };
}
