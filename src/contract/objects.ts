/** An object as the API server sends it. Extend it with the `spec` and `status` that you read. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    resourceVersion: string;
    generation?: number;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { apiVersion: string; kind: string; name: string; controller?: boolean }[];
  };
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  /** Can quote a Secret's value: test it if you must, but never keep or pass it on. */
  message?: string;
  observedGeneration?: number;
}

export function findCondition(conditions: Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export function selects(selector: LabelSelector, labels: Readonly<Record<string, string>>): boolean {
  const valueOf = (key: string) => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => valueOf(key) === value) &&
    (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
      const label = valueOf(key);
      const found = label !== undefined && (values.length === 0 || values.includes(label));
      return found === (operator === 'In' || operator === 'Exists');
    })
  );
}

/** A kind to watch. It idles while the cluster does not serve it. */
export interface Kind<State = unknown> {
  /** Empty for the core group. */
  group: string;
  kind: string;
  /** The versions that `reduce` understands, best first. Default: the server's preferred one. */
  versions?: string[];
  /**
   * Keeps the few fields that the adapter needs; the object itself is dropped. Owners are looked
   * at again only when the result differs.
   *
   * `previous` is the state of the version just before this one. It is undefined when versions may
   * have been skipped (after a list or a live read), so a state can latch what happened in between.
   */
  reduce(object: KubeObject, previous: State | undefined): State;
  /** What to tell an install that may not list it: the setting that needs it, and the rights to grant. */
  missingRights?: string;
  /** Keys under which `View.find` returns the object. */
  indexKeys?(resource: Resource<State>): string[];
}

/** A reduced object. */
export interface Resource<State = unknown> {
  type: Kind<State>;
  apiVersion: string;
  /** Empty when the kind is cluster-scoped. */
  namespace: string;
  name: string;
  uid: string;
  resourceVersion: string;
  deleting: boolean;
  /** Its `gitops-resync.io/` annotations, without the prefix. */
  annotations: Readonly<Record<string, string>>;
  /** Those of its labels that a policy selects by. */
  labels?: Readonly<Record<string, string>>;
  state: State;
}

export type SourceKind = 'Secret' | 'ConfigMap';

export interface Source {
  kind: SourceKind;
  namespace: string;
  name: string;
}

/** Cached cluster state. The owner is looked at again when anything that it read here changes. */
export interface View {
  get<State>(kind: Kind<State>, namespace: string, name: string): Resource<State> | undefined;
  /** If the objects are owners, a write to the record of one of them counts as a change too. */
  find<State>(kind: Kind<State>, indexKey: string): Resource<State>[];
  /** The source's labels and annotations that `Adapter.sourceMarks` names; undefined if it is missing. */
  marks(source: Source, cluster?: Cluster): Readonly<Record<string, string>> | undefined;
  /** Sorted. With a filter, only sources that pass it make the owner be looked at again. */
  sourceNames(kind: SourceKind, namespace: string, filter?: NameFilter): string[];
}

export interface NameFilter {
  /** Filters with the same ID accept the same names. */
  id: string;
  accepts(name: string): boolean;
}

/** Another cluster, which holds an owner's sources. */
export interface Cluster {
  name: string;
  /** The Secret, in the owner's cluster, that holds its kubeconfig. */
  kubeconfig: { namespace: string; name: string; key: string };
  /** Why that Secret must not be used, if it must not. Its owners are then `Blocked`. */
  refusal?: string;
}
