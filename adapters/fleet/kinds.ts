import {
  type Condition,
  findCondition,
  type Kind,
  type KubeObject,
  type LabelSelector,
  parseDuration,
} from '../../src/adapter.ts';
import { type ChartedSpec, hasFloatingChart, isPinned } from './charts.ts';

export const FLEET = { group: 'fleet.cattle.io', versions: ['v1alpha1'] };
/** They write a whole manifest each time, though not by server-side apply. */
const DECLARATIVE_MANAGERS = [
  'fleetagent',
  'helm',
  'helm-controller',
  'kustomize-controller',
  'argocd-controller',
  'kubectl-client-side-apply',
];
/** A commit that polling would deploy within this time anyway is not counted as held back. */
const PROMPT_POLLING = 60_000;

export function label(object: KubeObject, name: string): string | undefined {
  return object.metadata.labels?.[`${FLEET.group}/${name}`];
}

/** What a GitRepo, a HelmOp and a Bundle share: the number to raise. */
export interface Bumpable {
  number: number;
  paused: boolean;
  /** The field manager that applies the number from a manifest. */
  numberManager: string | undefined;
}

interface ManagedFields {
  manager?: string;
  operation?: string;
  fieldsV1?: { 'f:spec'?: { 'f:forceSyncGeneration'?: object } };
}

interface BumpableObject extends KubeObject {
  metadata: KubeObject['metadata'] & { managedFields?: ManagedFields[] };
  spec?: { forceSyncGeneration?: number; paused?: boolean };
  status?: { observedGeneration?: number };
}

function isObserved({ metadata, status }: BumpableObject): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

function bumpable({ metadata, spec }: BumpableObject): Bumpable {
  const applier = metadata.managedFields?.find(
    ({ manager = '', operation, fieldsV1 }) =>
      fieldsV1?.['f:spec']?.['f:forceSyncGeneration'] &&
      (operation === 'Apply' || DECLARATIVE_MANAGERS.includes(manager)),
  );
  return {
    number: spec?.forceSyncGeneration ?? 0,
    paused: spec?.paused ?? false,
    numberManager: applier?.manager,
  };
}

export interface GitRepoState extends Bumpable {
  commit: string | undefined;
  /** The Job for its present spec has failed. */
  jobFailed: boolean;
  /** Its branch may have a commit that Fleet has not looked for, and that a Job would deploy. */
  unpolled: boolean;
  /** Fleet has yet to act on its spec, or on a commit that it has heard of. */
  behind: boolean;
}

type GitRepoObject = BumpableObject & {
  spec?: { branch?: string; revision?: string; disablePolling?: boolean; pollingInterval?: string };
  status?: { commit?: string; pollingCommit?: string; gitJobStatus?: string; conditions?: Condition[] };
};

function isUnpolled({ spec = {}, status }: GitRepoObject): boolean {
  if (!spec.branch && /^[0-9a-f]{40}$/.test(spec.revision ?? '')) return false;
  return (
    Boolean(spec.disablePolling) ||
    (parseDuration(spec.pollingInterval ?? '0') ?? 0) > PROMPT_POLLING ||
    findCondition(status?.conditions, 'GitPolling')?.status === 'False'
  );
}

export const gitRepo: Kind<GitRepoState> = {
  ...FLEET,
  kind: 'GitRepo',
  reduce(object: GitRepoObject) {
    const { commit, pollingCommit, gitJobStatus } = object.status ?? {};
    return {
      ...bumpable(object),
      commit: commit || undefined,
      // Not by `updateGeneration`: Fleet can write an old number back there, and leave it.
      jobFailed: gitJobStatus === 'Failed' && isObserved(object),
      unpolled: isUnpolled(object),
      behind: !isObserved(object) || Boolean(pollingCommit && pollingCommit !== commit),
    };
  },
};

export const helmOp: Kind<Bumpable & { pinned: boolean }> = {
  ...FLEET,
  kind: 'HelmOp',
  reduce: (object: BumpableObject & { spec?: ChartedSpec }) => ({
    ...bumpable(object),
    pinned: isPinned(object.spec?.helm),
  }),
};

/** A count, or a percentage such as `25%`. */
export type Limit = number | string;

export interface PartitionRule {
  name?: string;
  maxUnavailable?: Limit;
  clusterName?: string;
  clusterSelector?: LabelSelector;
  clusterGroup?: string;
  clusterGroupSelector?: LabelSelector;
}

export interface RolloutStrategy {
  maxUnavailable?: Limit;
  maxUnavailablePartitions?: Limit;
  autoPartitionSize?: Limit;
  autoPartitionThreshold?: number;
  partitions?: PartitionRule[];
}

export interface BundleState extends Bumpable {
  repo: string | undefined;
  commit: string | undefined;
  /** Targets' own numbers, which override the Bundle's. */
  targetNumbers: number[];
  observed: boolean;
  /** How many clusters it is for, whether or not their BundleDeployments are in view. */
  clusters: number;
  floatingChart: boolean;
  rollout: RolloutStrategy | undefined;
}

type BundleObject = BumpableObject & {
  spec?: Omit<ChartedSpec, 'targets'> & {
    targets?: (Pick<ChartedSpec, 'helm'> & { forceSyncGeneration?: number })[];
    rolloutStrategy?: RolloutStrategy;
  };
  status?: { summary?: { desiredReady?: number } };
};

export const bundle: Kind<BundleState> = {
  ...FLEET,
  kind: 'Bundle',
  reduce: (object: BundleObject) => ({
    ...bumpable(object),
    repo: label(object, 'repo-name'),
    commit: label(object, 'commit'),
    targetNumbers: (object.spec?.targets ?? [])
      .map((target) => target.forceSyncGeneration ?? 0)
      .filter((n) => n > 0),
    observed: isObserved(object),
    clusters: object.status?.summary?.desiredReady ?? 0,
    floatingChart: hasFloatingChart(object.spec ?? {}),
    rollout: object.spec?.rolloutStrategy,
  }),
  indexKeys: ({ namespace, state }) => (state.repo ? [`${namespace}/${state.repo}`] : []),
};

export interface ClusterState {
  secret: string | undefined;
  secretNamespace: string | undefined;
  labels: Record<string, string>;
}

/** No namespace has this name. */
export const WITH_HOLD = '/hold';

export const cluster: Kind<ClusterState> = {
  ...FLEET,
  kind: 'Cluster',
  reduce: ({
    metadata,
    spec,
  }: KubeObject & { spec?: { kubeConfigSecret?: string; kubeConfigSecretNamespace?: string } }) => ({
    secret: spec?.kubeConfigSecret,
    secretNamespace: spec?.kubeConfigSecretNamespace,
    labels: metadata.labels ?? {},
  }),
  indexKeys: ({ namespace, annotations }) => ('hold' in annotations ? [namespace, WITH_HOLD] : [namespace]),
};

export const clusterGroup: Kind<{ selector: LabelSelector | undefined; labels: Record<string, string> }> = {
  ...FLEET,
  kind: 'ClusterGroup',
  missingRights:
    'Fleet strategy auto needs get, list and watch on clusters and clustergroups, and patch on bundledeployments/status, in fleet.cattle.io. Grant them, or set --fleet-strategy (adapters.fleet.strategy in the chart) to owner.',
  reduce: ({ metadata, spec }: KubeObject & { spec?: { selector?: LabelSelector } }) => ({
    selector: spec?.selector,
    labels: metadata.labels ?? {},
  }),
  indexKeys: ({ namespace }) => [namespace],
};
