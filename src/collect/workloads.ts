// Finds the workloads at the end of the graph, and links each to what it reads and to what has made it.
import { sourceKey } from '../api/keys.ts';
import { type GraphNode, idOf } from '../graph/model.ts';
import type { Owner } from '../inspect/owner.ts';
import { once } from '../runtime/remembered.ts';
import type { Template, Use } from '../verify/pod.ts';
import { keyOf, type ObjectName } from '../verify/rendering.ts';
import type { Cluster } from './cluster.ts';
import type { Estate, ReachedObject, SourceEntry } from './estate.ts';
import {
  type Controller,
  listContents,
  type ListedPod,
  type NamespaceContents,
} from './namespace-contents.ts';
import type { Claim } from './other-readers.ts';
import { consumedBy, runsPods } from './owners.ts';
import { keysIn } from './walk.ts';

const WORKLOAD_KINDS =
  /^(Deployment|StatefulSet|DaemonSet|ReplicaSet|ReplicationController|Job|CronJob|Pod)$/;

export interface FoundWorkload {
  node: GraphNode;
  cluster: Cluster;
  contents: NamespaceContents;
  /** Absent for a bare pod, and where its kind is not known or not listed. */
  live: Controller | undefined;
  /** What holds the template that its pods should have: itself, a Job's CronJob, or a `workloadRef`. */
  holder: Controller | undefined;
  /** Each with the ReplicaSet, Job or ControllerRevision that it was made from, if that is known. */
  pods: { pod: ListedPod; revision: Controller | undefined }[];
  revisions: Controller[];
  /** How its template's holder was reached, if not by what it reads. */
  reached: ReachedObject | undefined;
  owner: Owner | undefined;
  /** What its annotations name and its pods do not mount. They may read that through the API. */
  declared: Use[];
  claims: Claim[];
  /** Undefined for a source that the audit is not about. */
  sourceOf(use: Use): SourceEntry | undefined;
}

type Grouped = Pick<FoundWorkload, 'live' | 'pods' | 'revisions'> & { name: ObjectName };

/** `chosen` are the workloads that were asked about. All that they read counts. */
export async function findWorkloads(
  estate: Estate,
  chosen: Set<Owner>,
  claims: Claim[],
): Promise<FoundWorkload[]> {
  const places = new Map<Cluster, Set<string>>();
  const add = (cluster: Cluster, namespace: string) =>
    namespace && once(places, cluster, () => new Set()).add(namespace);
  for (const { cluster, source } of estate.sources.values()) add(cluster, source.namespace);
  for (const { cluster, name } of estate.objects.values())
    if (WORKLOAD_KINDS.test(name.kind) || name.group.includes('.')) add(cluster, name.namespace);
  for (const { cluster, namespace } of claims) add(cluster, namespace);
  for (const { id } of chosen) add(estate.local, id.namespace);
  const owners = new Map(estate.listedOwners.filter(runsPods).map((owner) => [idOf(owner.id), owner]));

  const found = [...places].map(async ([cluster, namespaces]) =>
    [...(await listContents(estate, cluster, [...namespaces]))].flatMap(([namespace, contents]) => {
      const failure = contents.unlisted.get('Pod');
      const place = { cluster: cluster.ref, group: '', kind: 'Namespace', namespace, name: namespace };
      if (failure) estate.report(estate.graph.add(place, 'workload'), failure);
      const own = claims.filter((claim) => claim.cluster === cluster && claim.namespace === namespace);
      return failure ? [] : linkAll({ estate, cluster, contents, owners, chosen, claims: own }, namespace);
    }),
  );
  return (await Promise.all(found)).flat();
}

/** Pods count towards the Deployment above their ReplicaSet. A Job is a workload of its own. */
function group({ pods, controllers }: NamespaceContents, namespace: string): Map<string, Grouped> {
  const groups = new Map<string, Grouped>();
  const groupOf = (name: ObjectName) =>
    once(groups, keyOf(name), () => ({ name, live: controllers.get(keyOf(name)), pods: [], revisions: [] }));
  for (const controller of controllers.values()) {
    const [parent] = controller.parents;
    const isRevision =
      controller.kind === 'ControllerRevision' || (controller.kind === 'ReplicaSet' && parent);
    if (!isRevision) groupOf(controller);
    else if (parent) groupOf(parent).revisions.push(controller);
  }
  for (const pod of pods) {
    const [parent = { group: '', kind: 'Pod', namespace, name: pod.name }] = pod.parents;
    const direct = controllers.get(keyOf(parent));
    const workload = groupOf(parent.kind === 'ReplicaSet' ? aboveReplicaSet(pod, parent, direct) : parent);
    const hash = pod.labels['controller-revision-hash'];
    const byHash = workload.revisions.find(({ name }) => name === hash || name.endsWith(`-${hash}`));
    workload.pods.push({ pod, revision: /^(ReplicaSet|Job)$/.test(parent.kind) ? direct : byHash });
  }
  return groups;
}

function aboveReplicaSet(pod: ListedPod, name: ObjectName, replicaSet: Controller | undefined): ObjectName {
  if (replicaSet) return replicaSet.parents[0] ?? name;
  // It has been deleted, or may not be listed. Its name is its Deployment's with the hash of the template.
  const suffix = `-${pod.labels['pod-template-hash']}`;
  return name.name.endsWith(suffix)
    ? { ...name, kind: 'Deployment', name: name.name.slice(0, -suffix.length) }
    : name;
}

interface Context extends Pick<FoundWorkload, 'cluster' | 'contents' | 'claims'> {
  estate: Estate;
  owners: Map<string, Owner>;
  chosen: Set<Owner>;
}

function linkAll(context: Context, namespace: string): FoundWorkload[] {
  const { estate, cluster, contents } = context;
  const groups = group(contents, namespace);
  // What cannot be listed is still known to have been rendered.
  for (const { cluster: where, name } of contents.unlisted.size > 0 ? estate.objects.values() : [])
    if (where === cluster && name.namespace === namespace && contents.unlisted.has(name.kind))
      once(groups, keyOf(name), () => ({ name, live: undefined, pods: [], revisions: [] }));
  return [...groups.values()].flatMap((workload) => link(context, workload) ?? []);
}

function link(context: Context, { name, live, pods, revisions }: Grouped): FoundWorkload | undefined {
  const { estate, cluster, contents, owners, chosen } = context;
  const { namespace } = name;
  const idIn = (object: ObjectName) => idOf({ ...object, cluster: cluster.ref });
  const { lender, holder, reached } = originOf(context, name, live);
  if (pods.length === 0 && (reached?.former || (live?.ended ?? !contents.unlisted.has(name.kind))))
    return undefined;
  const owner = owners.get(idIn(name));
  const isChosen = owner !== undefined && chosen.has(owner);
  const sourceOf = (use: Use) => {
    const source = { kind: use.kind, namespace: use.namespace ?? namespace, name: use.name };
    return (
      estate.sources.get(idIn({ group: '', ...source })) ??
      (isChosen ? estate.addSource(cluster, source) : undefined)
    );
  };
  const templates: Template[] = [
    ...pods.map(({ pod }) => pod),
    ...(holder?.template ? [holder.template] : []),
  ];
  const mounted = templates.flatMap(({ uses }) => uses);
  const declared = declaredBy(owner, mounted, namespace);
  const claims = context.claims.filter((claim) => templates.some((each) => each.claims.includes(claim.name)));
  const read = [...mounted, ...declared].flatMap((use) => sourceOf(use) ?? []);
  if (read.length + claims.length === 0 && !reached && !isChosen) return undefined;

  const { graph } = estate;
  const node = graph.add({ ...name, cluster: cluster.ref }, 'workload');
  if (owner) estate.owners.set(node.id, owner);
  linkToOrigin(context, node, lender, reached);
  const references = [...mounted, ...declared].map((use) => ({ ...use, namespace }));
  for (const entry of new Set(read))
    graph.link(entry.node, node, { type: 'reads', knownBy: 'spec', keys: keysIn(references, entry.source) });
  for (const claim of claims) graph.link(claim.volume, node, { type: 'reads', knownBy: 'spec' });
  return {
    node,
    cluster,
    contents,
    live,
    holder,
    pods,
    revisions,
    reached,
    owner,
    declared,
    claims,
    sourceOf,
  };
}

/** Where its template comes from: itself, its `workloadRef`, its CronJob, or the resource of an operator. */
function originOf({ estate, cluster, contents }: Context, name: ObjectName, live: Controller | undefined) {
  const { borrows, parents = [] } = live ?? {};
  const lender = borrows ?? parents.find(({ kind }) => kind === 'CronJob');
  const reached = [...(lender ? [lender] : []), name, ...parents]
    .flatMap((each) => estate.objects.get(idOf({ ...each, cluster: cluster.ref })) ?? [])
    .sort((a, b) => Number(!a.renderer) - Number(!b.renderer));
  return { lender, holder: (lender && contents.controllers.get(keyOf(lender))) ?? live, reached: reached[0] };
}

function linkToOrigin(
  { estate: { graph } }: Context,
  node: GraphNode,
  lender?: ObjectName,
  reached?: ReachedObject,
): void {
  const add = (name: ObjectName) =>
    graph.add({ ...name, cluster: node.cluster }, name === lender ? 'workload' : 'object');
  if (lender) graph.link(add(lender), node, { type: 'runs', knownBy: 'spec' });
  if (!reached) return;
  const rendered = add(reached.name);
  graph.link(rendered, node, { type: 'renders', knownBy: 'mark' });
  const { renderer } = reached;
  if (renderer)
    graph.link(renderer.node, rendered, {
      type: 'renders',
      knownBy: renderer.release ? 'manifest' : 'inventory',
    });
}

function declaredBy(owner: Owner | undefined, mounted: Use[], namespace: string): Use[] {
  const isMounted = new Set(mounted.map((use) => sourceKey({ ...use, namespace })));
  return (owner ? consumedBy(owner) : [])
    .filter((source) => source.namespace === namespace && !isMounted.has(sourceKey(source)))
    .map(({ kind, name, key, optional }) => ({
      kind,
      name,
      key,
      binary: true,
      optional: optional || undefined,
      via: 'volume',
    }));
}
