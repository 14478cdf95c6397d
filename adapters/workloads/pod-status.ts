/** What the Secrets Store CSI driver says that it has mounted, for classes that sync no Secret. */
import type { Kind, KubeObject, ReportedSource, Resource, View } from '../../src/adapter.ts';
import { providerClassKind } from './provider-class.ts';
import type { Workload } from './state.ts';

interface PodStatusObject extends KubeObject {
  metadata: KubeObject['metadata'] & { creationTimestamp?: string };
  status?: {
    podName?: string;
    secretProviderClassName?: string;
    objects?: { id?: string; version?: string }[];
  };
}

interface PodStatus {
  pod: string;
  providerClass: string;
  createdAt: string;
  versions: string;
  /** The driver has changed it since the pod started. With no status subresource, that raises the generation. */
  rotated: boolean;
}

type Mount = Resource<PodStatus>;

/** A generated name keeps this much of its prefix. */
const LONGEST_PREFIX = 58;
const SUFFIX_LENGTH = 5;
/** A number of 32 bits, whose digits Kubernetes and Argo Rollouts write as these characters. */
const TEMPLATE_HASH = /^[4-9bcdf]{4,10}-$/;
const CUT_TEMPLATE_HASH = /^[4-9bcdf]{0,10}-?$/;

/** Indexed by namespace and class. */
export const podStatusKind: Kind<PodStatus> = {
  group: providerClassKind.group,
  kind: 'SecretProviderClassPodStatus',
  versions: providerClassKind.versions,
  reduce: ({ metadata, status = {} }: PodStatusObject) => ({
    pod: status.podName ?? '',
    providerClass: status.secretProviderClassName ?? '',
    createdAt: metadata.creationTimestamp ?? '',
    versions: JSON.stringify((status.objects ?? []).map(({ id, version }) => [id, version]).sort()),
    rotated: (metadata.generation ?? 1) > 1,
  }),
  indexKeys: ({ namespace, state }) => [`${namespace}/${state.providerClass}`],
};

/**
 * A change is a mount that was rotated under a running pod. What a new pod mounts is none, and neither is
 * what happens to pods that are being replaced. A workload that only lists the class follows every pod's mount.
 */
export function reportClass(
  owner: Resource<Workload>,
  name: string,
  isMounted: boolean,
  view: View,
): ReportedSource {
  const all = view.find(podStatusKind, `${owner.namespace}/${name}`);
  const mounts = (isMounted ? mountsOf(owner, all) : all).sort(byLastWrite);
  const [latest] = mounts;
  const alike = mounts.filter(({ state }) => state.versions === latest?.state.versions);
  const rotated = alike.find(({ state }) => state.rotated);
  const meaning = rotated
    ? 'changed'
    : isMounted && latest && alike.length === mounts.length
      ? 'held'
      : 'unsure';
  // As a first baseline, content that some pod lacks would hide that pod's rotation.
  const shown = rotated ?? mounts.at(-1);
  return {
    kind: providerClassKind.kind,
    name,
    content: shown?.state.versions ?? '',
    resourceVersion: shown?.resourceVersion ?? '0',
    meaning: isMounted && isReplacingPods(owner) ? 'unsure' : meaning,
  };
}

function byLastWrite(a: Mount, b: Mount): number {
  return Number(BigInt(b.resourceVersion) - BigInt(a.resourceVersion));
}

function isReplacingPods({ state: { lineage, progress, restartAt } }: Resource<Workload>): boolean {
  return lineage.lingering?.length !== 0 || (restartAt !== undefined && progress.stage === 'Rolling');
}

/** A terminating pod is no longer counted and still has its status, so the oldest ones beyond the count are left out. */
function mountsOf(owner: Resource<Workload>, all: Mount[]): Mount[] {
  const { pods, stage } = owner.state.progress;
  return all
    .filter(({ state }) => isPodOf(owner, state.pod))
    .sort((a, b) => b.state.createdAt.localeCompare(a.state.createdAt))
    .slice(0, pods > 0 || stage === 'Complete' ? pods : undefined);
}

/** By name, so that pods need not be watched. A Job `web-migrate` has pods that start as those of `web` do. */
export function isPodOf({ name, type }: Pick<Resource, 'name' | 'type'>, pod: string): boolean {
  const prefix = `${name}-`;
  if (type.kind === 'StatefulSet') return pod.startsWith(prefix) && /^\d+$/.test(pod.slice(prefix.length));
  const stem = pod.slice(0, -SUFFIX_LENGTH);
  if (!stem.startsWith(prefix.slice(0, LONGEST_PREFIX))) return false;
  const rest = stem.slice(prefix.length);
  if (type.kind === 'DaemonSet') return rest === '';
  return (stem.length < LONGEST_PREFIX ? TEMPLATE_HASH : CUT_TEMPLATE_HASH).test(rest);
}
