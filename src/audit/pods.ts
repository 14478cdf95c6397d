import type { KubeObject } from '../adapter.ts';
import { listAll } from '../kube/informer/pager.ts';
import { METADATA, pathOf, PODS, REPLICA_SETS } from '../kube/resources.ts';
import { type Pod, type PodObject, reducePod } from '../verify/pod.ts';
import type { Reader } from '../verify/reader.ts';
import { keyOf } from '../verify/rendering.ts';
import type { Placed } from './chain.ts';

/** The label that a ReplicaSet's name ends with, and the kind that names its ReplicaSets so. */
const TEMPLATE_HASHES = { 'pod-template-hash': 'Deployment', 'rollouts-pod-template-hash': 'Rollout' };

export interface Workload extends Placed {
  pods: Pod[];
}

function controllerOf({ metadata }: KubeObject): { kind: string; name: string } | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** The pods of one namespace that `matters` accepts, by their workload's `keyOf`. Throws `CannotTell`. */
export async function listWorkloads(
  reader: Reader,
  namespace: string,
  matters: (workload: Placed, pod: Pod) => boolean,
): Promise<Map<string, Workload>> {
  const workloads = new Map<string, Workload>();
  const add = ({ kind, name }: { kind: string; name: string }, pods: Pod[]) => {
    const workload = workloads.get(keyOf({ kind, namespace, name })) ?? { kind, namespace, name, pods: [] };
    for (const pod of pods) workload.pods.push(pod);
    workloads.set(keyOf(workload), workload);
  };
  const collection = { client: reader.options.client, path: pathOf(PODS, namespace) };
  await reader.ask('list', PODS, namespace, () =>
    listAll(collection, (object: PodObject) => {
      const [pod, workload] = [reducePod(object), workloadOf(object)];
      if (pod && (workload.kind === 'ReplicaSet' || matters({ ...workload, namespace }, pod)))
        add(workload, [pod]);
    }),
  );
  for (const [key, { kind, name, pods }] of [...workloads]) {
    if (kind !== 'ReplicaSet') continue;
    const replicaSet = await reader
      .get(REPLICA_SETS, namespace, name, { accept: METADATA })
      .catch(() => undefined);
    const { kind: topKind, name: topName } = (replicaSet && controllerOf(replicaSet)) ?? { kind, name };
    const top = { kind: topKind, namespace, name: topName };
    const kept = pods.filter((pod) => matters(top, pod));
    workloads.delete(key);
    if (kept.length > 0) add(top, kept);
  }
  return workloads;
}

function workloadOf(pod: KubeObject): { kind: string; name: string } {
  const { kind, name } = controllerOf(pod) ?? { kind: 'Pod', name: pod.metadata.name };
  for (const [label, top] of kind === 'ReplicaSet' ? Object.entries(TEMPLATE_HASHES) : []) {
    const suffix = `-${pod.metadata.labels?.[label]}`;
    if (name.endsWith(suffix)) return { kind: top, name: name.slice(0, -suffix.length) };
  }
  return { kind, name };
}
