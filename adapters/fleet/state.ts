import {
  type Condition,
  findCondition,
  type KubeObject,
  type LabelSelector,
  type Reference,
  type SourceKind,
} from '../../src/adapter.ts';
import { FLEET, label } from './kinds.ts';

interface KeySelector {
  name?: string;
  namespace?: string;
  key?: string;
}

interface Options {
  namespace?: string;
  defaultNamespace?: string;
  forceSyncGeneration?: number;
  helm?: { values?: unknown; valuesFrom?: { configMapKeyRef?: KeySelector; secretKeyRef?: KeySelector }[] };
  downstreamResources?: { kind?: string; name?: string }[];
}

export interface BundleRef {
  name?: string;
  selector?: LabelSelector;
}

export interface DeploymentObject extends KubeObject {
  spec?: {
    options?: Options;
    stagedOptions?: Options;
    deploymentID?: string;
    valuesHash?: string;
    stagedDeploymentID?: string;
    paused?: boolean;
    offSchedule?: boolean;
    waitingForValues?: boolean;
    dependsOn?: BundleRef[];
    downstreamResourcesGeneration?: number;
  };
  status?: {
    appliedDeploymentID?: string;
    release?: string;
    ready?: boolean;
    syncGeneration?: number | null;
    conditions?: (Condition & { lastUpdateTime?: string })[];
  };
}

/**
 * `values`: these values can never render. `retried`: anything else that the agent tries again.
 * `final`: it has given up, and has marked the deployment as applied all the same.
 */
export type Failure = 'dependency' | 'values' | 'retried' | 'final';

export interface DeploymentState {
  /** `listed` when the source is also in `downstreamResources`. */
  references: (Reference & { listed?: boolean })[];
  releaseNamespace: string;
  /** Its `downstreamResources`. */
  listed?: { kind: SourceKind; name: string }[];
  /** Fleet has copied the listed sources. */
  copies: boolean;
  bundleNamespace: string;
  bundleName: string;
  repo: string | undefined;
  helmOp: string | undefined;
  clusterNamespace: string | undefined;
  clusterName: string | undefined;
  dependsOn?: BundleRef[];
  /** Those that are not Fleet's own, for the `dependsOn` of others. */
  labels?: Record<string, string>;
  id: string;
  /** The agent has not finished with `id`. */
  unapplied: boolean;
  /** Another deployment is staged, and held back by a pause or a rollout. */
  staged: boolean;
  number: number;
  stagedNumber: number;
  release: string;
  hasSyncGeneration: boolean;
  /** What the agent last found of its workloads. */
  ready: boolean;
  /** The agent has looked at the workloads since it last ran Helm. Until then, `ready` is that of the revision before. */
  monitored: boolean;
  gate: 'Paused' | 'OffSchedule' | 'WaitingForValues' | undefined;
  failure: Failure | undefined;
  failedAt: string | undefined;
  /** The failure was seen to arise under this `id`; conditions outlive a change of it. */
  failureIsCurrent: boolean;
}

const VALUES_ERROR =
  /execution error at|template: |values don't meet|error (converting YAML|unmarshaling)|MalformedYAMLError|can't use it in valuesFrom|(secrets?|configmaps?) "[^"]+" not found/i;

function progressOf({ status = {} }: DeploymentObject, id: string, number: number) {
  return {
    unapplied: status.appliedDeploymentID !== id,
    release: status.release ?? '',
    hasSyncGeneration: typeof status.syncGeneration === 'number',
    ready: status.ready ?? false,
    // Only the monitor sets this field, and both of our triggers make it differ.
    monitored:
      status.syncGeneration === number && findCondition(status.conditions, 'Monitored')?.status !== 'False',
  };
}

export function reduceDeployment(
  object: DeploymentObject,
  previous: DeploymentState | undefined,
): DeploymentState {
  const { spec = {} } = object;
  const { options = {}, deploymentID: id = '' } = spec;
  const number = options.forceSyncGeneration ?? 0;
  const releaseNamespace = options.namespace || options.defaultNamespace || 'default';
  const { failure, failedAt } = failureOf(object);
  const arose = previous !== undefined && (previous.failure !== failure || previous.failedAt !== failedAt);
  return {
    references: referencesOf(options, releaseNamespace),
    releaseNamespace,
    listed: options.downstreamResources?.map(({ kind, name = '' }) => ({
      kind: kind?.toLowerCase() === 'secret' ? 'Secret' : 'ConfigMap',
      name,
    })),
    copies: Boolean(spec.downstreamResourcesGeneration),
    ...linksOf(object),
    ...dependencyFieldsOf(object),
    id,
    ...progressOf(object, id, number),
    staged: Boolean(spec.stagedDeploymentID) && spec.stagedDeploymentID !== id,
    number,
    stagedNumber: spec.stagedOptions?.forceSyncGeneration ?? 0,
    gate: gateOf(spec),
    failure,
    failedAt,
    failureIsCurrent: arose || (previous?.id === id && previous.failureIsCurrent),
  };
}

function linksOf(object: DeploymentObject) {
  return {
    bundleNamespace: label(object, 'bundle-namespace') ?? '',
    bundleName: label(object, 'bundle-name') ?? object.metadata.name,
    repo: label(object, 'repo-name'),
    helmOp: label(object, 'fleet-helm-name'),
    clusterNamespace: label(object, 'cluster-namespace'),
    clusterName: label(object, 'cluster'),
  };
}

function dependencyFieldsOf({
  metadata,
  spec,
}: DeploymentObject): Pick<DeploymentState, 'dependsOn' | 'labels'> {
  const labels = Object.entries(metadata.labels ?? {}).filter(([key]) => !key.startsWith(`${FLEET.group}/`));
  return {
    ...(spec?.dependsOn && { dependsOn: spec.dependsOn.map(({ name, selector }) => ({ name, selector })) }),
    ...(labels.length > 0 && { labels: Object.fromEntries(labels) }),
  };
}

function referencesOf(options: Options, releaseNamespace: string): DeploymentState['references'] {
  const reference = (kind: SourceKind, { name, namespace, key }: KeySelector = {}) => {
    if (!name) return [];
    const listed = options.downstreamResources?.some(
      (resource) => resource.name === name && resource.kind?.toLowerCase() === kind.toLowerCase(),
    );
    const source = { kind, namespace: namespace || releaseNamespace, name };
    return [{ ...source, key: key || 'values.yaml', format: 'yaml-stream' as const, listed }];
  };
  return (options.helm?.valuesFrom ?? []).flatMap((entry) => [
    ...reference('ConfigMap', entry.configMapKeyRef),
    ...reference('Secret', entry.secretKeyRef),
  ]);
}

function gateOf(spec: NonNullable<DeploymentObject['spec']>): DeploymentState['gate'] {
  if (spec.paused) return 'Paused';
  if (spec.offSchedule) return 'OffSchedule';
  return spec.waitingForValues ? 'WaitingForValues' : undefined;
}

function failureOf({ status }: DeploymentObject): { failure?: Failure; failedAt?: string } {
  const deployed = status?.conditions?.find(({ type }) => type === 'Deployed');
  if (deployed?.status !== 'False') {
    return findCondition(status?.conditions, 'Installed')?.status === 'False' ? { failure: 'final' } : {};
  }
  const { message = '', lastUpdateTime: failedAt = '' } = deployed;
  // In Fleet 0.13 and 0.14, a raise removes the Bundle's Content for a moment.
  if (/^contents\.fleet\.cattle\.io "[^"]*" not found/.test(message)) return {};
  if (message.includes('dependent bundle(s) are not ready')) return { failure: 'dependency', failedAt };
  return { failure: VALUES_ERROR.test(message) ? 'values' : 'retried', failedAt };
}
