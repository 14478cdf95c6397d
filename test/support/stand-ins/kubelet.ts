// A stand-in for the kubelet. A pod reads its sources once, when they all exist, and is then ready.
import { Api, type Manifest, ref } from '../cluster/api.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { CONFIG_MAP, dataOf, SECRET } from '../cluster/objects.ts';
import { POD } from '../cluster/workloads.ts';
import { kubeTime } from '../time.ts';
import { Reconciler } from './reconciler.ts';

function sourcesOf({ metadata: { namespace }, spec }: Manifest) {
  const users = [
    ...(spec.volumes ?? []),
    ...spec.containers.flatMap(({ env = [], envFrom = [] }) => [
      ...env.map((it) => it.valueFrom),
      ...envFrom,
    ]),
  ].filter(Boolean);
  return users.flatMap((user) => {
    const secretName = user.secret?.secretName ?? (user.secretRef ?? user.secretKeyRef)?.name;
    const configMapName = (user.configMap ?? user.configMapRef ?? user.configMapKeyRef)?.name;
    if (secretName) return ref(SECRET, namespace, secretName);
    return configMapName ? ref(CONFIG_MAP, namespace, configMapName) : [];
  });
}

export async function startKubelet(cluster: Cluster, runs: (pod: Manifest) => boolean) {
  const api = new Api(cluster.info, 'kubelet');
  const contents = new Map<string, Record<string, string>>();
  const held = new Set<string>();

  async function reconcile(pod: Manifest) {
    if (!runs(pod) || pod.status.phase !== 'Pending' || held.has(pod.metadata.labels.app)) return;
    const sources = await Promise.all(sourcesOf(pod).map((source) => api.get(source)));
    const content = Object.assign({}, ...sources.flatMap((source) => [dataOf(source), source.binaryData]));
    contents.set(pod.metadata.uid, content);
    const status = Object.values(content).includes('broken') ? 'False' : 'True';
    const containerStatuses = pod.spec.containers.map(({ name, image }) => ({
      ...{ name, image, imageID: image, ready: status === 'True', restartCount: 0 },
      state: { running: { startedAt: kubeTime() } },
    }));
    await api.patchStatus(pod, {
      phase: 'Running',
      conditions: [{ type: 'Ready', status }],
      containerStatuses,
    });
  }

  const reconciler = new Reconciler(api, { type: POD, reconcile });
  await reconciler.start();
  return {
    /** What each of the workload's pods read at its start. The value `broken` keeps a pod unready. */
    async contentsOf({ metadata: { namespace, name } }: Manifest) {
      const pods = await api.list(POD, { namespace, labelSelector: `app=${name}` });
      return pods.map(({ metadata }) => contents.get(metadata.uid));
    },
    /** Starts no pod of the workload until the returned function is called. */
    hold({ metadata: { name } }: Manifest) {
      held.add(name);
      return () => {
        held.delete(name);
        reconciler.enqueueAll();
      };
    },
    stop: () => reconciler.stop(),
  };
}
