import type { Explanation, KnownAs } from './explanation.ts';
import type { Cluster, Resource, Source } from './objects.ts';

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
  /** Discovered, and written for the pods that use it, so a rollout itself may change it. */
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

export interface Description {
  references: Reference[];
  reported?: ReportedSource[];
  /** Nothing of it runs, so it holds the content of no source that has gone. */
  idle?: boolean;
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
  /** What it has deployed, as `Kind namespace/name`, if its tool lists that and leaves no stamp. */
  renders?: string[];
  /**
   * Of a workload, as resourceVersions: the one that brought its pod template, if that was seen arriving, and
   * one since which the template has not changed.
   */
  template?: { arrivedAt?: string; unchangedSince: string };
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
