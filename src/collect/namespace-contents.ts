// The pods of a namespace, and the objects that they are made from, without their values.
import type { KubeObject, OwnerKind, PodTemplate } from '../adapter.ts';
import { type ApiResource, groupOf, PODS, REPLICA_SETS } from '../kube/resources.ts';
import { type Applied, appliedOf } from '../verify/applied.ts';
import { asFinding, type Finding } from '../verify/finding.ts';
import { type Write, writeOf } from '../verify/last-write.ts';
import { hasEnded, type Pod, type PodObject, reducePod, type Template, templateOf } from '../verify/pod.ts';
import { keyOf, type ObjectName, podTemplateIn } from '../verify/rendering.ts';
import type { Cluster } from './cluster.ts';
import type { Estate } from './estate.ts';

const api = (apiVersion: string, plural: string): ApiResource => ({ apiVersion, plural, namespaced: true });
const CONTROLLER_REVISIONS = { kind: 'ControllerRevision', api: api('apps/v1', 'controllerrevisions') };
/** The kinds that make pods and that no adapter has to know. */
const BUILT_IN: WorkloadType[] = [
  { kind: 'ReplicaSet', api: REPLICA_SETS },
  { kind: 'Job', api: api('batch/v1', 'jobs') },
  { kind: 'CronJob', api: api('batch/v1', 'cronjobs') },
];

export interface WorkloadType {
  kind: string;
  api: ApiResource;
  ownerKind?: OwnerKind;
}

export interface WorkloadObject extends KubeObject {
  /** Of a ControllerRevision. */
  data?: { spec?: { template?: PodTemplate } };
  spec?: Record<string, unknown> & {
    replicas?: number;
    paused?: boolean;
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
    workloadRef?: { apiVersion?: string; kind?: string; name?: string };
  };
  status?: { conditions?: { type: string; status: string; reason?: string }[] };
}

/** An object with a pod template. */
export interface Controller extends ObjectName, Write, Applied {
  type: WorkloadType;
  template: Template | undefined;
  /** Its `ownerReferences`, the controller first. */
  parents: ObjectName[];
  /** The object whose template it uses. */
  borrows?: ObjectName;
  replicas: number | undefined;
  /** A Job that will start no more pods. */
  ended: boolean;
  rolledOut: boolean;
  /** Its rollout has given up. */
  stalled: boolean;
  /** It replaces its pods only when a person acts. */
  waitsForPerson: boolean;
  /** It has been asked to replace the pods that are older than this. */
  restartAt: number;
}

export type ListedPod = Pod & { parents: ObjectName[]; labels: Record<string, string> };

export interface NamespaceContents {
  pods: ListedPod[];
  /** By `keyOf`. */
  controllers: Map<string, Controller>;
  /** The writes to its pods and ReplicaSets. */
  writes: Write[];
  /** By kind, why it could not be listed. */
  unlisted: Map<string, Finding>;
}

export function hasWorkloadEnded({ kind, status }: WorkloadObject): boolean {
  const isOver = (condition: { type: string; status: string }) =>
    ['Complete', 'Failed'].includes(condition.type) && condition.status === 'True';
  return kind === 'Job' && (status?.conditions?.some(isOver) ?? false);
}

/** The one list of the kinds that make pods. */
export async function workloadTypes({ inspector }: Estate, cluster: Cluster): Promise<WorkloadType[]> {
  const kinds = inspector.adapters.flatMap(({ owners }) =>
    owners.filter((kind) => kind.isRolledOut !== undefined),
  );
  const located = kinds.map(async (ownerKind) => {
    const served = await cluster.connection.locate(ownerKind);
    return served ? { kind: ownerKind.kind, api: served, ownerKind } : [];
  });
  return [...(await Promise.all(located)).flat(), ...BUILT_IN];
}

export async function listContents(
  estate: Estate,
  cluster: Cluster,
  namespaces: string[],
): Promise<Map<string, NamespaceContents>> {
  const empty = (): NamespaceContents => ({
    pods: [],
    controllers: new Map(),
    writes: [],
    unlisted: new Map(),
  });
  const all = new Map(namespaces.map((namespace) => [namespace, empty()]));
  const list = async <T extends KubeObject>(
    { kind, api }: WorkloadType,
    where: string[],
    add: (object: T, contents: NamespaceContents) => void,
  ) => {
    const visit = (object: T) => {
      const contents = all.get(object.metadata.namespace ?? '');
      if (contents) add(Object.assign(object, { kind }), contents);
    };
    const isWhole = cluster.prefersOneList(where);
    for (const namespace of where) cluster.dependOn(api, namespace);
    const lists = (isWhole ? [''] : where).map((namespace) =>
      cluster.list(api, namespace, visit).catch((error: unknown) => {
        for (const each of namespace ? [namespace] : where)
          all.get(each)?.unlisted.set(kind, asFinding(error));
      }),
    );
    await Promise.all(lists);
  };
  const listControllers = (type: WorkloadType, where: string[]) =>
    list(type, where, (object: WorkloadObject, { controllers, writes }) => {
      const controller = reduceController(object, type);
      controllers.set(keyOf(controller), controller);
      if (type.api === REPLICA_SETS) writes.push(controller);
    });

  await Promise.all((await workloadTypes(estate, cluster)).map((type) => listControllers(type, namespaces)));
  // Pods come last, so that none is missed that an earlier template has made.
  const keepsRevisions = ({ kind }: Controller) => kind === 'StatefulSet' || kind === 'DaemonSet';
  const withRevisions = [...all].filter(([, { controllers }]) =>
    [...controllers.values()].some(keepsRevisions),
  );
  await Promise.all([
    listControllers(
      CONTROLLER_REVISIONS,
      withRevisions.map(([namespace]) => namespace),
    ),
    list({ kind: 'Pod', api: PODS }, namespaces, (object: PodObject, { pods, writes }) => {
      // Its deletion is a write that leaves no time.
      if (!object.metadata.deletionTimestamp) writes.push(writeOf(object));
      if (!hasEnded(object))
        pods.push({ ...reducePod(object), parents: parentsOf(object), labels: object.metadata.labels ?? {} });
    }),
  ]);
  return all;
}

function parentsOf({ metadata: { namespace = '', ownerReferences = [] } }: KubeObject): ObjectName[] {
  return ownerReferences
    .toSorted((a, b) => Number(b.controller ?? false) - Number(a.controller ?? false))
    .map(({ apiVersion, kind, name }) => ({ group: groupOf(apiVersion), kind, namespace, name }));
}

function reduceController(object: WorkloadObject, type: WorkloadType): Controller {
  const { metadata, spec = {}, data } = object;
  const { namespace = '', name } = metadata;
  const template = podTemplateIn(data ?? object);
  const { apiVersion = 'apps/v1', kind = '', name: lender = '' } = spec.workloadRef ?? {};
  return {
    ...{ group: groupOf(type.api.apiVersion), kind: type.kind, namespace, name, type },
    ...writeOf(object),
    ...appliedOf(object),
    ...progressOf(object, type),
    template: template && templateOf(template),
    parents: parentsOf(object),
    borrows: spec.workloadRef && { group: groupOf(apiVersion), kind, namespace, name: lender },
    replicas: spec.replicas,
  };
}

function progressOf(object: WorkloadObject, { ownerKind }: WorkloadType) {
  const { spec = {}, status: { conditions = [] } = {} } = object;
  const { paused, updateStrategy = {}, [ownerKind?.restartField ?? '']: restartAt } = spec;
  return {
    ended: hasWorkloadEnded(object),
    rolledOut: ownerKind?.isRolledOut?.(object) ?? false,
    stalled: conditions.some(({ reason = '' }) => /^(ProgressDeadlineExceeded|RolloutAborted)$/.test(reason)),
    waitsForPerson: [
      paused,
      updateStrategy.rollingUpdate?.partition,
      updateStrategy.type === 'OnDelete',
    ].some(Boolean),
    restartAt: typeof restartAt === 'string' ? Date.parse(restartAt) : -Infinity,
  };
}
