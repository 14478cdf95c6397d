/**
 * The contract between the controller and one tool's adapter.
 *
 * An adapter does no I/O and keeps no state. It names the kinds to watch, says which Secrets and
 * ConfigMaps an owner reads, and answers "what next?" for a request. Every function is synchronous
 * and may be called any number of times. One that throws fails that owner alone.
 */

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

/**
 * How a tool reads Helm values. `yaml`: the first document, as Helm's library does. `yaml-stream`: up to the
 * first `---` that follows anything, be it a comment, as Kubernetes' decoder does.
 */
export type ValuesFormat = 'yaml' | 'yaml-stream';

/** The part of a source that an owner consumes. */
export interface Reference extends Source {
  /** One key. Without it, every key. */
  key?: string;
  /** The key holds Helm values, so other text for the same values is no change. */
  format?: ValuesFormat;
  /** A ConfigMap's `binaryData` is consumed as well as its `data`. */
  binary?: boolean;
  /** Its absence does not block the owner, and counts as a change after `--delete-grace`. */
  optional?: boolean;
  /** Followed, but no cause for a trigger at present. */
  passive?: boolean;
  /**
   * Found among its namespace's sources. Once gone for `--delete-grace`, it is dropped with no trigger.
   * If it returns with other content than the owner last got, that is a change.
   */
  discovered?: boolean;
  /** Discovered, and exists only while something holds its content. Its return after the grace is no change. */
  transient?: boolean;
  /** Written by a tenant and checked by no tool: another namespace needs `--allow-cross-namespace`. */
  declared?: boolean;
}

/** A source that is no Secret or ConfigMap. The adapter tells from other objects what it holds for this owner. */
export interface ReportedSource {
  kind: string;
  name: string;
  /** Differs whenever the content does. Only a keyed digest of it is stored. */
  content: string;
  /** Of the object that shows it. */
  resourceVersion: string;
  /** Other content than before is a change (`changed`), is one that the owner has (`held`), or says nothing (`unsure`). */
  meaning: 'changed' | 'held' | 'unsure';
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
  /** Every name that it accepts contains one of these texts, so that the others need not be tried. */
  literals?: string[];
}

/** Another cluster, which holds an owner's sources. */
export interface Cluster {
  name: string;
  /** The Secret, in the owner's cluster, that holds its kubeconfig. */
  kubeconfig: { namespace: string; name: string; key: string };
  /** Why that Secret must not be used, if it must not. Its owners are then `Blocked`. */
  refusal?: string;
}

/** A CamelCase reason, and a sentence that says what happened and what to do. Never a tool's own text. */
export interface Explanation {
  reason: string;
  message: string;
}

export interface Description {
  references: Reference[];
  reported?: ReportedSource[];
  /** The namespace that the `sources` and `exclude` annotations mean. Default: the owner's. */
  namespace?: string;
  /** Where the sources are. Default: the cluster that the controller runs in. */
  cluster?: Cluster;
  /** Replaces the owner's own annotations, for owners that inherit them. */
  annotations?: Readonly<Record<string, string>>;
  /** What the trigger is written to, if many owners share it. They are all noted before one writes. */
  target?: Resource;
  /** What a trigger redeploys, in a few words, if that is more than the owner. */
  reach?: string;
  /** What people know the owner as, if the tool has generated it. The commands show this. */
  knownAs?: KnownAs;
  /** `required`: tracked only with `enabled: "true"`. `given`: it has opted in by other means. */
  optIn?: 'required' | 'given';
  /** Mistakes in the owner's configuration. Each becomes a Warning Event. */
  warnings?: string[];
  /** Its sources cannot be watched from here. Reported; a record that it has is left alone. */
  unwatched?: Explanation;
  /** Something that a person may expect to be tracked and that is not. Shown by `status` and `why`. */
  gap?: Explanation;
  /** More of those, such as annotations that have no effect. */
  findings?: Explanation[];
  /**
   * Differs whenever the tool has deployed it again, or has been given another spec. Undefined while the tool is
   * at work. It is kept in the record, and tells the controller when `evidence` is worth another look.
   */
  deployed?: string;
  /** What it has deployed is a Helm release, which the controller verifies when it baselines the owner. */
  helm?: boolean;
  /** The labels or annotations by which the Secrets and ConfigMaps that it renders are known. See `Adapter.stampKeys`. */
  stamp?: Readonly<Record<string, string>>;
  /** Of a workload: the annotations of its pod template that hold a hash, as charts add to restart it. */
  checksums?: string[];
  /** Sources in the owner's cluster that the tool copies to where it deploys. */
  copies?: { original: Source; copy: Source }[];
  /** Default: the owner's namespace. With `elsewhere` it is in another cluster, and no Namespace here counts. */
  deploysTo?: { namespace: string; elsewhere?: boolean };
  /** What a policy's `selector` sees in place of the owner's `Resource.labels`, and what its `clusterSelector` sees. */
  labels?: Readonly<Record<string, string>>;
  clusterLabels?: Readonly<Record<string, string>>;
  /** Another object whose `hold` annotation holds it, for the message. */
  heldBy?: string;
  /** A sentence on how a change can reach it without our trigger. */
  caveat?: string;
}

/** `progressing` is on its way to either. */
export type Health = 'healthy' | 'progressing' | 'unhealthy';

/** Helm's own `Description.stamp` for a release. */
export function helmStamp(namespace: string, name: string): Record<string, string> {
  return { 'meta.helm.sh/release-namespace': namespace, 'meta.helm.sh/release-name': name };
}

/** Another cluster that holds evidence. Without a kubeconfig, only a context that the user names reaches it. */
export interface EvidenceCluster {
  name: string;
  /** A Secret in the owner's cluster, and the keys that may hold the kubeconfig, best first. */
  kubeconfig?: { namespace: string; name: string; keys: string[] };
}

export type ValuesLayer =
  /** With `targetPath`, the key's content is set there as by Helm's `--set`, or as it is if `literal`. */
  | { source: Reference; targetPath?: string; literal?: boolean }
  | { inline: unknown }
  /** Inline values that are kept in a Secret in the owner's cluster. `read` gives undefined if it is not theirs. */
  | { secret: Omit<Source, 'kind'>; read: (data: Readonly<Record<string, Uint8Array>>) => unknown };

/** A Helm release, which holds the values that it was built from. */
export interface ReleaseEvidence {
  type: 'helm-release';
  /** Where its Secrets are stored, and the last revision that the tool knows of. */
  namespace: string;
  name: string;
  revision: number;
  releaseIn?: EvidenceCluster;
  sourcesIn?: EvidenceCluster;
  /** In the order in which the tool merges them. */
  values: ValuesLayer[];
  /** As other versions of the tool merge them. A release that matches these is not called stale. */
  otherValues?: ValuesLayer[];
  /** An upgrade keeps the keys that are no longer supplied. */
  keepsRemoved?: boolean;
  /** The release is the owner's only if its chart has these. */
  chartAnnotations?: Readonly<Record<string, string>>;
  /** A sentence about what keeps the tool from deploying at present. */
  obstacle?: string;
}

/** A tool that stores nothing of what it read. */
export interface RunEvidence {
  type: 'run';
  /** When its last successful run began, if that run read the sources. */
  startedAt?: number;
  /** What it has deployed, and where. */
  objects: { kind: string; namespace: string; name: string }[];
  objectsIn?: EvidenceCluster;
}

/** Where to look for what is deployed, or why there is nothing to look at. */
export type Evidence = ReleaseEvidence | RunEvidence | ({ type: 'none' } & Explanation);

export interface KnownAs {
  kind: string;
  name: string;
  /** Where it deploys to. */
  cluster: string;
  namespace: string;
}

/** Where another owner stands, for a trigger that would redeploy it too. */
export interface Peer {
  held: boolean;
  /** The validated values of the adapter's own annotations on it. */
  settings: Readonly<Record<string, string>>;
  /** What it follows and does not exist. */
  missing: Reference[];
  /** Its undelivered change. `dueAt` is when its pace lets a trigger be written; absent if one has been, or may not be. */
  request?: { memo: unknown; dueAt?: number };
  /** A policy applies to it. */
  governed?: boolean;
  /** What holds its undelivered change back. */
  gatedBy?: 'policy' | 'dependency';
}

/** Changed content for one owner, be it real or only asked about. */
export interface Change {
  /** The time, in milliseconds since 1970, so that no adapter reads a clock. */
  now: number;
  /** The latest time to which waiting for other owners may put it off: `--max-delay` after it began. */
  dueBy: number;
  /** The sources that changed. */
  causes: Source[];
  /** The validated values of the adapter's own `annotations`, in lower case. */
  settings: Readonly<Record<string, string>>;
  /** The last two are those that the other owner's description would give. */
  peer: (owner: Resource, annotations: Resource['annotations'], deploysTo?: Description['deploysTo']) => Peer;
  /** True only if the source is known not to exist in the cluster that the controller runs in. */
  isMissing: (source: Source) => boolean;
}

/** What a change would lead to. */
export interface Forecast extends Explanation, Pick<Description, 'target' | 'reach'> {
  /** The record would be `Blocked`, with this reason and message. */
  blocked?: boolean;
  /** What else the trigger would do. */
  warning?: Explanation;
}

/** One round of delivering changed content to one owner. */
export interface Request<Memo = unknown> extends Change {
  /** Unique to this round, and the same after a restart. */
  token: string;
  /** From `note`, or from the last step that had one. */
  memo: Memo;
  /** A write was about to be made, or a `progress` step was taken. The memo may be ahead of the cluster. */
  started: boolean;
  /** This process saw the request's last write accepted. False proves nothing: look for the token. */
  written: boolean;
  /** It has waited for longer than `--confirm-timeout`. */
  overdue: boolean;
  /** A person asked for it with `gitops-resync trigger`. */
  manual: boolean;
  /** Every cause is a source, or a required key, that did not exist when the owner was baselined or last delivered to. */
  created: boolean;
  /** Whether the object was read from the server during this reconcile. */
  isLive(resource: Resource): boolean;
  /** True only if this version of the owner is known to be later than every change. See `ordered`. */
  followsChange(resourceVersion: string): boolean;
}

/** Reads the object from the server, then asks again. */
export interface Read {
  action: 'read';
  kind: Kind;
  namespace: string;
  name: string;
}

/**
 * Stores the memo, sends a merge patch that requires `target`'s resourceVersion, and asks again
 * with the answer in view. If the server refuses, the memo is taken back. The controller may delay it
 * (hold, interval, rate), and asks again before it writes.
 */
export interface Write<Memo = unknown> {
  action: 'write';
  target: Resource;
  patch: Record<string, unknown>;
  subresource?: 'status';
  /** What is done, for the Event: "Requested a reconcile". */
  summary: string;
  memo?: Memo;
  /** Continues a trigger that was already written, so the interval and the rate do not apply. */
  followUp?: boolean;
  /** Repeats a trigger that failed so. The record says `Failed` during a growing back-off. */
  retrying?: Explanation;
}

/** Nothing can be done yet. `Failed` after `--confirm-timeout`, unless it waits for a person or a schedule. */
export interface Wait extends Explanation {
  action: 'wait';
  indefinite?: boolean;
  /** When to ask again, if nothing changes before. */
  until?: number;
}

/** The tool has the request, whoever made it: `Resyncing`, and `Failed` after `--confirm-timeout`. */
export interface Progress<Memo = unknown> extends Partial<Explanation> {
  action: 'progress';
  /** If it differs from the request's, it is stored and the adapter is asked again. */
  memo?: Memo;
}

/** `blocked` needs a person, `failed` is the tool's verdict. The adapter is still asked on every change. */
export interface Stop extends Explanation {
  action: 'blocked' | 'failed';
}

/** Ends the request. `Applied` means that what the owner created was not checked. */
export interface Done {
  action: 'done';
  reason: 'Deployed' | 'Unchanged' | 'Applied';
  message: string;
  /** For the history: a Helm revision, or a commit. */
  revision?: string;
}

export type Step<Memo = unknown> = Read | Write<Memo> | Wait | Progress<Memo> | Stop | Done;

/** A kind whose objects read sources. A memo is small JSON, kept in the record; never take a target from it. */
export interface OwnerKind<State = unknown, Memo = unknown> extends Kind<State> {
  /** Probes whether its resourceVersions compare with those of sources, for `Request.followsChange`. */
  ordered?: boolean;
  /** Its sources can be in any namespace, so one namespace does not show who reads a source. */
  crossNamespace?: boolean;
  describe(owner: Resource<State>, view: View): Description;
  /**
   * Called whenever new content is seen, before any wait. `previous` is the memo of the unfinished
   * request that this one replaces.
   */
  note(owner: Resource<State>, previous: Memo | undefined, view: View): Memo;
  /** Whether `note` must see the owner as the server has it after the sources were read. */
  needsLiveNote?(owner: Resource<State>): boolean;
  /** Whether the tool may have read its sources since the note. If so, an undone change is still delivered. */
  mayHaveRead?(owner: Resource<State>, memo: Memo): boolean;
  step(owner: Resource<State>, request: Request<Memo>, view: View): Step<Memo>;
  /** For waves. Without it, an owner counts as healthy unless its resync fails. */
  health?(owner: Resource<State>): Health;
  /** The owners of this kind that must have a change of a source that they share before this one is asked. */
  dependsOn?(owner: Resource<State>, view: View): Pick<Resource, 'namespace' | 'name'>[];
  /** For `why` and `status`, where that depends on the change. It replaces the description's `target` and `reach`. */
  forecast?(owner: Resource<State>, change: Change, view: View): Forecast;
  /** For `audit` and `--verify`. `object` has just been read, and the result is never cached, so it may hold values. */
  evidence?(object: KubeObject, owner: Resource<State>, view: View): Evidence;
  /** Only for a kind that runs pods: whether they all have its current template. */
  isRolledOut?(object: KubeObject): boolean;
}

export interface MarkFinding extends Explanation {
  /** It has no effect. */
  idle?: boolean;
}

export interface Adapter {
  /** Lower case. It labels logs and metrics. */
  name: string;
  owners: OwnerKind[];
  /** Other kinds that it reads or writes. */
  related?: Kind[];
  /** Those of them that it can do without. If one may not be listed, the controller says so and sees none. */
  optional?: Kind[];
  /** Its own `gitops-resync.io/` annotations, each with the values that it takes. */
  annotations?: Record<string, string[]>;
  /** The label and annotation keys of sources that `View.marks` is to show. */
  sourceMarks?: string[];
  /** What those do on a source, or fail to do. `why` shows each, and `status` those that are `idle`. */
  explainMarks?(kind: SourceKind, marks: Readonly<Record<string, string>>): MarkFinding[];
  /** Kinds that it never triggers, although people expect it to. Only the commands read them, to say so. */
  unsupported?: OwnerKind[];
  /** The keys of every `Description.stamp`. */
  stampKeys?: string[];
  /** A kubeconfig file, if its owners live in another cluster: in the namespace of that file's context. */
  ownersKubeconfig?: string;
}

/** A flag, its variable and its key in the config file. */
export type Option = { description: string } & (
  | { type: 'boolean'; default: boolean }
  | { type: 'string'; placeholder: string; default?: string; pattern?: { test: RegExp; expected: string } }
  | { type: 'choice'; choices: string[]; default?: string }
  | { type: 'integer' | 'number'; default: number; min?: number }
  | { type: 'duration'; default: string }
  | { type: 'list'; placeholder: string; pattern?: { test: RegExp; expected: string } }
  /** YAML of any shape, which `create` validates. */
  | { type: 'structure' }
);

/** The value of an option. Durations are milliseconds. */
export type OptionValue<O extends Option> = O extends { type: 'boolean' }
  ? boolean
  : O extends { type: 'integer' | 'number' | 'duration' }
    ? number
    : O extends { type: 'list' }
      ? string[]
      : O extends { type: 'structure' }
        ? unknown
        : O extends { default: string }
          ? string
          : string | undefined;

export type OptionValues<Options extends Record<string, Option>> = {
  [Name in keyof Options]: OptionValue<Options[Name]>;
};

/** A built-in adapter with its options, which are named in camelCase. */
export interface AdapterModule<Options extends Record<string, Option> = Record<string, Option>> {
  /** The heading of its flags in `run --help`. */
  title?: string;
  options: Options;
  /** No adapter when it is switched off. An error that it throws is shown as a configuration error. */
  create(values: OptionValues<Options>): Adapter[];
  /** The options that `audit` needs in order to see everything, whatever the controller is given. */
  forAudit?(values: OptionValues<Options>): Partial<OptionValues<Options>>;
}

const MILLISECONDS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
const LONGEST_DURATION = 2 ** 63 / 1e6;

/** Reads a Go duration (`500ms`, `1m30s`, `0`) as milliseconds. Undefined if it is malformed or negative. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.trim().replace(/^\+/, '');
  if (unsigned === '0') return 0;
  const term = /(\d+(?:\.\d*)?|\.\d+)(ns|us|\u00b5s|\u03bcs|ms|s|m|h)/y;
  let total = 0;
  do {
    const match = term.exec(unsigned);
    if (!match) return undefined;
    total += Number(match[1]) * (MILLISECONDS[match[2] ?? ''] ?? NaN);
  } while (term.lastIndex < unsigned.length);
  return total <= LONGEST_DURATION ? total : undefined;
}

/** `Kind namespace/name`, for messages. */
export function nameOf(resource: Resource): string {
  return `${resource.type.kind} ${resource.namespace ? `${resource.namespace}/` : ''}${resource.name}`;
}

/** The command that shows a tool's own message, which a record never copies. */
export function describeCommand(resource: Resource): string {
  const { group, kind } = resource.type;
  const scope = resource.namespace ? ` -n ${resource.namespace}` : '';
  return `kubectl describe ${kind.toLowerCase()}${group ? `.${group}` : ''} ${resource.name}${scope}`;
}
