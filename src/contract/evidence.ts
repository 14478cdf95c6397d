import type { Reference } from './description.ts';
import type { Explanation } from './explanation.ts';
import type { Source } from './objects.ts';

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
  endedAt?: number;
  /** What it has deployed, and where. Without a group, an object is taken for the known kind of that name. */
  objects: { group?: string; kind: string; namespace: string; name: string }[];
  objectsIn?: EvidenceCluster;
  /** A sentence, if it has yet to deploy its present spec. That matters where another owner writes the spec. */
  unapplied?: string;
  /** The labels or annotations, each with its values in lower case, that make a run leave an object as it is. */
  skips?: Readonly<Record<string, string[]>>;
}

/** Where to look for what is deployed, or why there is nothing to look at. */
export type Evidence = ReleaseEvidence | RunEvidence | ({ type: 'none' } & Explanation);
