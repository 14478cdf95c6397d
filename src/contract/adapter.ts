import type { Change, Forecast, Request, Step } from './delivery.ts';
import type { Description, Health } from './description.ts';
import type { Evidence, EvidenceCluster } from './evidence.ts';
import type { MarkFinding } from './explanation.ts';
import type { Kind, KubeObject, Resource, SourceKind, View } from './objects.ts';
import type { Option, OptionValues } from './options.ts';
import type { Copier, ProducerKind } from './producers.ts';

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
  /** The other cluster that it deploys to, if its tool manages that one as a whole. An audit looks there too. */
  managedCluster?(owner: Resource<State>, view: View): EvidenceCluster | undefined;
  /** Only for a kind that runs pods: whether they all have its current template. */
  isRolledOut?(object: KubeObject): boolean;
  /** The field of its spec that asks for a restart by a time, if a new pod template is not the way to one. */
  restartField?: string;
}

export interface Adapter {
  /** Lower case. It labels logs and metrics. */
  name: string;
  owners: OwnerKind[];
  /** Kinds that write sources, and tools that copy them. */
  producers?: ProducerKind[];
  copiers?: Copier[];
  /** Other kinds that `ProducerKind.produce` looks up. They are read only where the producers are. */
  producerContext?: Kind[];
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

/** A module whose only option is its switch, which is on by default. */
export function switchedAdapter(option: string, description: string, adapter: Adapter): AdapterModule {
  return {
    title: 'Producers and copies',
    options: { [option]: { type: 'boolean', default: true, description } },
    create: (values) => (values[option] ? [adapter] : []),
  };
}
