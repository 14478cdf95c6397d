// Finds the workloads at the end of a chain, and links each to what it reads.
import PQueue from 'p-queue';
import type { EvidenceCluster } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import type { StoredReference } from '../api/resync.ts';
import type { Pod, Use } from '../verify/pod.ts';
import { keyOf } from '../verify/rendering.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { Owner } from '../inspect/owner.ts';
import { addReader, type Chain, type Link, type Placed, placeKey } from './chain.ts';
import type { Clusters } from './clusters.ts';
import { asFinding, consumedBy, runsPods, typeOf } from './owners.ts';
import { listWorkloads, type Workload } from './pods.ts';
import { WorkloadAuditor } from './workload.ts';

const NAMESPACES_AT_ONCE = 4;
const WORKLOADS_AT_ONCE = 8;

export interface Walk {
  inspector: Inspector;
  clusters: Clusters;
  chain: Chain;
  /** Workloads that were asked about. All that they read counts. */
  chosen: Set<Owner>;
  onProgress(done: number, all: number): void;
}

interface Place {
  cluster?: EvidenceCluster;
  namespace: string;
}

export async function auditWorkloads(walk: Walk): Promise<Link[]> {
  const { inspector, chain, chosen } = walk;
  const places = new Map<string, Place>();
  for (const { cluster, namespace } of [
    ...chain.sources.values(),
    ...chain.workloads.values(),
    ...[...chosen].map(({ id }): Placed => id),
  ])
    places.set(`${cluster?.name ?? ''}|${namespace}`, { cluster, namespace });
  const known = new Map<string, Map<string, Owner>>();
  for (const owner of inspector.owners.filter(runsPods))
    known.set(
      owner.id.namespace,
      (known.get(owner.id.namespace) ?? new Map<string, Owner>()).set(keyOf(owner.id), owner),
    );
  const auditor = new WorkloadAuditor(recordedBy(inspector.owners));
  let done = 0;
  const found = await new PQueue({ concurrency: NAMESPACES_AT_ONCE }).addAll(
    [...places.values()].map((place) => async () => {
      const owners = (place.cluster ? undefined : known.get(place.namespace)) ?? new Map<string, Owner>();
      const links = await auditNamespace(walk, place, owners, auditor).catch((error: unknown): Link[] => [
        { ...place, kind: 'Namespace', name: place.namespace, finding: asFinding(error), renders: [] },
      ]);
      walk.onProgress(++done, places.size);
      return links;
    }),
  );
  return found.flat();
}

/** The records of a source's many readers say the same, so one of each timeline is enough. */
function recordedBy(owners: Owner[]): Map<string, StoredReference[]> {
  const recorded = new Map<string, Map<string, StoredReference>>();
  for (const { record, tracking, elsewhere } of owners) {
    const cluster = tracking?.description.cluster;
    if (elsewhere && !cluster) continue;
    for (const stored of record?.status.references ?? []) {
      const place = placeKey({ ...stored, cluster: cluster && { name: cluster.name } });
      const id = [stored.key, stored.except, stored.binary, stored.since, stored.resourceVersion].join();
      recorded.set(place, (recorded.get(place) ?? new Map<string, StoredReference>()).set(id, stored));
    }
  }
  return new Map([...recorded].map(([place, timelines]) => [place, [...timelines.values()]]));
}

async function auditNamespace(
  { inspector, clusters, chain, chosen }: Walk,
  { cluster, namespace }: Place,
  owners: Map<string, Owner>,
  auditor: WorkloadAuditor,
): Promise<Link[]> {
  const reader = await clusters.of(cluster);
  const inChain = ({ kind, name }: Pick<Use, 'kind' | 'name'>) =>
    chain.sources.get(placeKey({ cluster, kind, namespace, name }));
  const ownReferences = (owner: Owner | undefined) =>
    owner ? consumedBy(owner).filter((source) => source.namespace === namespace) : [];
  const isInChain = (workload: Placed) => {
    const owner = owners.get(keyOf(workload));
    return (
      chain.workloads.has(placeKey({ ...workload, cluster })) ||
      (owner !== undefined && (chosen.has(owner) || ownReferences(owner).some(inChain)))
    );
  };
  const workloads = await listWorkloads(
    reader,
    namespace,
    (workload, pod) => pod.uses.some(inChain) || isInChain(workload),
  );
  for (const [key, { id }] of owners)
    if (!workloads.has(key) && isInChain(id))
      workloads.set(key, { kind: id.kind, namespace, name: id.name, pods: [] });
  const neighbours: Pod[] = [...workloads.values()].flatMap(({ pods }) => pods);

  const audit = async (workload: Workload): Promise<Link> => {
    const { kind, name, pods } = workload;
    const owner = owners.get(keyOf(workload));
    const { renderer } = chain.workloads.get(placeKey({ ...workload, cluster })) ?? {};
    const mounted = pods.flatMap(({ uses }) => uses);
    const isMounted = new Set(mounted.map((use) => sourceKey({ ...use, namespace })));
    const declared = ownReferences(owner)
      .filter((source) => !isMounted.has(sourceKey(source)))
      .map(({ kind, name, key, optional }): Use => ({
        kind,
        name,
        key,
        binary: true,
        optional: optional || undefined,
        via: 'volume',
      }));
    const sourceOf = (use: Use) =>
      inChain(use) ??
      (owner && chosen.has(owner) ? { kind: use.kind, namespace, name: use.name, readers: [] } : undefined);
    const type = owner
      ? typeOf(owner)
      : inspector.cache.ownerClusters
          .flatMap(({ objects }) => objects.ownerTypes)
          .find((each) => each.kind.kind === kind && each.kind.isRolledOut !== undefined);
    const finding = await auditor
      .judge({ workload, reader, owner, type, renderer, declared, sourceOf, neighbours })
      .catch(asFinding);
    const link: Link = { cluster, kind, namespace, name, owner, finding, renders: [] };
    const read = [...mounted, ...declared].flatMap((use) => inChain(use) ?? []);
    for (const source of read) addReader(source, link);
    if (!read.some((source) => source.renderer === renderer)) renderer?.link.renders.push(link);
    return link;
  };
  return new PQueue({ concurrency: WORKLOADS_AT_ONCE }).addAll(
    [...workloads.values()].map((workload) => () => audit(workload)),
  );
}
