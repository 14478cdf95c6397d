// A private cluster in which workloads roll: the real kube-controller-manager, and a stand-in kubelet.
import { Process } from '../program/processes.ts';
import { resyncCrd } from '../program/program.ts';
import { startKubelet } from '../stand-ins/kubelet.ts';
import { type Manifest, ref } from './api.ts';
import { binary } from './binaries.ts';
import { startCluster } from './control-plane.ts';
import { fluxCrds } from './crds.ts';
import { REPLICA_SET } from './workloads.ts';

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
  const manager = new Process(binary('kube-controller-manager'), flags, { env: {} });
  const kubelet = await startKubelet(cluster);
  return {
    cluster,
    api,
    kubelet,
    async replicaSetsOf({ metadata: { namespace, name } }: Manifest) {
      return (await api.list(REPLICA_SET, { namespace, labelSelector: `app=${name}` })).length;
    },
    async stop() {
      kubelet.stop();
      await manager.kill();
      await cluster.stop();
    },
  };
}
