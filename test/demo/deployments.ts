// A stand-in for kube-controller-manager, which envtest's binaries lack. Each Deployment gets one pod.
import { Api, type Manifest } from '../support/cluster/api.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { DEPLOYMENT, POD, REPLICA_SET } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import { Reconciler, specChanged } from '../support/stand-ins/reconciler.ts';
import { digestOf } from '../support/stand-ins/releases.ts';

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }: Manifest) => [
  { apiVersion, kind, name, uid, controller: true },
];

export async function startDeployments(cluster: Cluster) {
  const api = new Api(cluster.info, 'kube-controller-manager');

  async function reconcile(deployment: Manifest) {
    const { metadata, spec } = deployment;
    const { namespace, generation } = metadata;
    const hash = digestOf(spec.template).slice(0, 9);
    const labels = { ...spec.template.metadata.labels, 'pod-template-hash': hash };
    const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
    const name = `${metadata.name}-${hash}`;
    const replicaSet = await api.apply({
      ...REPLICA_SET,
      metadata: { namespace, name, labels, ownerReferences: ownedBy(deployment) },
      spec: { selector: { matchLabels: labels }, template },
    });
    const pod = await api.apply({
      ...POD,
      metadata: { ...template.metadata, namespace, name: `${name}-1`, ownerReferences: ownedBy(replicaSet) },
      spec: template.spec,
    });
    await eventually(async () => (await api.get(pod)).status.conditions?.[0].status === 'True');
    const labelSelector = `app=${metadata.name},pod-template-hash!=${hash}`;
    for (const type of [POD, REPLICA_SET])
      for (const old of await api.list(type, { namespace, labelSelector })) await api.delete(old);
    const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    await api.patchStatus(deployment, { observedGeneration: generation, ...counts });
  }

  await new Reconciler(api, { type: DEPLOYMENT, reconcile, wakes: specChanged }).start();
}
