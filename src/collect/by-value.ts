// The search by value. It finds the copies that nothing names: of the old value, and of the present one.
import type { KubeObject, SourceKind } from '../adapter.ts';
import { SOURCE_APIS } from '../cache/sources.ts';
import { type GraphNode, idOf, type Role, titleOfNode } from '../graph/model.ts';
import { orUnsure } from '../helm/manifest.ts';
import { parseReleaseSecretName } from '../helm/release.ts';
import { isTooLarge } from '../kube/informer/too-large.ts';
import { type ApiResource, groupOf, PODS } from '../kube/resources.ts';
import type { Needle } from '../search/forms.ts';
import { type Holding, holdingsInRelease, holdingsInSource, holdingsInSpec } from '../search/holdings.ts';
import { FINDINGS, stale } from '../verify/finding.ts';
import { hasEnded } from '../verify/pod.ts';
import type { SourceObject } from '../verify/reader.ts';
import { isSource, type ObjectName } from '../verify/rendering.ts';
import type { Cluster } from './cluster.ts';
import type { SourceEntry } from './estate.ts';
import { hasWorkloadEnded, type WorkloadObject, workloadTypes } from './namespace-contents.ts';
import type { Walk } from './walk.ts';

const PROGRESS_EVERY = 500;

export interface Wanted {
  old: Needle[];
  present: Needle[];
}

/** One object that has a value. It holds none itself. */
export interface Holder {
  object: ObjectName;
  uid: string;
  api: ApiResource;
  role: Role;
  hasOld: boolean;
  /** The keys of a source that have it. */
  keys: string[];
  /** Why nothing runs on it: "an earlier Helm revision". */
  dormant?: string;
  /** What makes it, if it is a pod or a Job. */
  parent?: { kind: string; name: string };
}

export async function searchCluster(walk: Walk, cluster: Cluster, wanted: Wanted): Promise<Holder[]> {
  const { estate, indexes, options } = walk;
  const needles = [...wanted.old, ...wanted.present];
  const where = cluster.ref ? ` on cluster ${cluster.ref.name}` : '';
  const holders: Holder[] = [];
  let searched = 0;
  const search = (
    api: ApiResource,
    kind: string,
    role: Role,
    object: KubeObject,
    find: () => Holding[] | undefined,
  ) => {
    const { namespace = '', name, uid, ownerReferences } = object.metadata;
    if (++searched % PROGRESS_EVERY === 0) options.onProgress?.(`${searched} objects searched${where}`);
    const holdings = isTooLarge(object) ? undefined : orUnsearchable(find);
    if (!holdings)
      return estate.omit(
        `${kind} ${namespace}/${name}${where}, which cannot be searched`,
        'Look into it yourself, or delete it.',
      );
    const live = holdings.filter(({ lastApplied }) => !lastApplied);
    const hasOld = (among: Holding[]) => among.some(({ needle }) => wanted.old.includes(needle));
    const found = {
      object: { group: groupOf(api.apiVersion), kind, namespace, name },
      uid,
      api,
      role,
      keys: [],
    };
    if (hasOld(holdings) && !hasOld(live))
      holders.push({ ...found, hasOld: true, dormant: "kubectl's last-applied annotation" });
    const keys = live
      .filter(({ needle }) => wanted.old.includes(needle) === hasOld(live))
      .flatMap(({ key }) => key ?? []);
    const parent = ownerReferences?.find(({ controller }) => controller);
    if (live.length > 0)
      holders.push({
        ...found,
        hasOld: hasOld(live),
        keys: [...new Set(keys)],
        parent,
        dormant: whyDormant(kind, object),
      });
  };

  const newest = new Map<string, number>();
  const searchSources = (kind: SourceKind) =>
    indexes.copies(
      cluster,
      kind,
      (index) =>
        cluster.listEverywhere(SOURCE_APIS[kind], (object: SourceObject) => {
          index.add(object);
          const { namespace, name, labels } = object.metadata;
          const { release, revision = 0 } = (labels?.owner === 'helm' && parseReleaseSecretName(name)) || {};
          if (!release)
            return search(SOURCE_APIS[kind], kind, 'source', object, () =>
              holdingsInSource(kind, object, needles),
            );
          newest.set(
            `${namespace}/${release}`,
            Math.max(revision, newest.get(`${namespace}/${release}`) ?? 0),
          );
          search(SOURCE_APIS[kind], kind, 'object', object, () =>
            orUnsure(() => holdingsInRelease(kind, object, wanted.old)),
          );
        }),
      true,
    );
  const searchSpecs = async (
    kind: string,
    role: Role,
    located: Promise<ApiResource | undefined> | ApiResource,
  ) => {
    try {
      const api = await located;
      if (api)
        await cluster.listEverywhere(api, (object) =>
          search(api, kind, role, object, () => holdingsInSpec(object, needles)),
        );
    } catch (error) {
      estate.omitFor(`the value in ${kind}s${where}`, error);
    }
  };

  // In the order in which a value travels, so that it cannot move from where is yet to be searched to where has been.
  await Promise.all([searchSources('Secret'), searchSources('ConfigMap')]);
  const kinds = estate.inspector.adapters.flatMap(
    ({ owners, related = [], optional = [], producers = [] }) => [
      ...owners.filter((kind) => !kind.isRolledOut).map((kind) => ({ kind, role: 'owner' as const })),
      ...related
        .filter((kind) => !optional.includes(kind))
        .map((kind) => ({ kind, role: 'object' as const })),
      ...producers.map((kind) => ({ kind, role: 'producer' as const })),
    ],
  );
  const types = await workloadTypes(estate, cluster);
  const isWorkload = (kind: string) => types.some((type) => type.kind === kind);
  await Promise.all([
    ...kinds
      .filter(({ kind }) => !isWorkload(kind.kind))
      .map(({ kind, role }) => searchSpecs(kind.kind, role, cluster.connection.locate(kind))),
    ...types.map(({ kind, api }) => searchSpecs(kind, 'workload', api)),
  ]);
  await searchSpecs('Pod', 'workload', PODS);

  return holders.map((holder) => {
    const { release, revision = 0 } =
      (holder.role === 'object' && parseReleaseSecretName(holder.object.name)) || {};
    const isEarlier = revision < (newest.get(`${holder.object.namespace}/${release}`) ?? 0);
    return isEarlier
      ? { ...holder, dormant: 'an earlier Helm revision, which a rollback would bring back' }
      : holder;
  });
}

/** A RangeError comes from an archive that unpacks to more than the limit. */
function orUnsearchable(find: () => Holding[] | undefined): Holding[] | undefined {
  try {
    return find();
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return undefined;
  }
}

function whyDormant(kind: string, object: WorkloadObject): string | undefined {
  if (kind === 'ReplicaSet' && object.spec?.replicas === 0 && object.metadata.ownerReferences?.length)
    return 'an earlier ReplicaSet, which "kubectl rollout undo" would bring back';
  return (kind === 'Pod' ? hasEnded(object as never) : hasWorkloadEnded({ ...object, kind }))
    ? `a ${kind} that has ended`
    : undefined;
}

/** Puts what the search has found into the graph, below the source whose value it has. */
export async function linkHolders(
  walk: Walk,
  cluster: Cluster,
  root: SourceEntry,
  holders: Holder[],
): Promise<void> {
  const { estate, indexes } = walk;
  const [owners, producers] = await Promise.all([indexes.owners(cluster), indexes.producers(cluster)]);
  for (const holder of holders.filter(({ dormant }) => !dormant)) {
    const { object, role, hasOld, parent, api } = holder;
    // A pod's workload has the present value too, and is judged for it.
    if (!hasOld && parent && /^(Pod|ReplicaSet)$/.test(object.kind)) continue;
    if (!hasOld && (await isKnownElsewhere(walk, cluster, holder))) continue;
    const [owner, producer] = [owners.get(object), producers.get(object)];
    const id = idOf({ ...object, cluster: cluster.ref });
    const isLinked = estate.graph.nodes.has(id) || estate.objects.has(id);
    let node: GraphNode;
    if (role === 'source' && isSource(object)) node = walk.source(cluster, object).node;
    else if (owner) node = walk.owner(owner).node;
    else if (producer) node = walk.producer(producer);
    else node = estate.graph.add({ ...object, cluster: cluster.ref }, role === 'workload' ? role : 'object');
    if (role === 'workload' && !estate.objects.has(id)) estate.objects.set(id, { cluster, name: object });
    cluster.dependOn(api, object.namespace);
    if (!isLinked) estate.graph.link(root.node, node, { type: 'copies', knownBy: 'value' });
    if (hasOld) estate.report(node, findingOn(holder, node === root.node, isLinked));
  }
}

/** A cluster that is reached in two ways shows each of its sources twice, and neither is a copy of the other. */
async function isKnownElsewhere(
  { estate }: Walk,
  cluster: Cluster,
  { object, uid }: Holder,
): Promise<boolean> {
  for (const other of estate.clusters) {
    const entry = other === cluster ? undefined : estate.sources.get(idOf({ ...object, cluster: other.ref }));
    if (entry && (await other.source(entry.source))?.uid === uid) return true;
  }
  return false;
}

function findingOn({ object, keys, parent, role }: Holder, isRoot: boolean, isLinked: boolean) {
  const release =
    role === 'object' && isSource(object) ? parseReleaseSecretName(object.name)?.release : undefined;
  const part = keys.length > 0 ? ` in ${keys.map((key) => `key "${key}"`).join(', ')}` : '';
  const message = release
    ? `The newest revision of Helm release ${release} has the old value.`
    : `It has the old value${part}.`;
  const remedy = [
    isRoot && 'Rotate it, or remove the key.',
    release && 'Upgrade the release with the new value.',
    parent && role === 'workload' && `It goes when ${titleOfNode({ ...parent, namespace: '' })} replaces it.`,
    !isLinked && 'Nothing keeps this copy up to date. Write the new value into it, or delete it.',
  ].find((text) => typeof text === 'string');
  return stale(FINDINGS.holdsOldValue, message, remedy);
}
