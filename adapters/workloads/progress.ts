import type {
  V1DaemonSetStatus,
  V1DeploymentSpec,
  V1DeploymentStatus,
  V1StatefulSetSpec,
} from '@kubernetes/client-node';
import { type Condition, findCondition, type KubeObject, type PodTemplate } from '../../src/adapter.ts';

/** How far the current template is rolled out, or what stops it. */
export type Stage =
  | 'Complete'
  | 'Rolling'
  | 'Paused'
  | 'OnDelete'
  | 'Partitioned'
  | 'ProgressDeadlineExceeded'
  | 'AwaitingPromotion'
  | 'TimedPause'
  | 'Degraded';

export interface Progress {
  stage: Stage;
  /** Every pod has the current template. */
  uniform: boolean;
  pods: number;
  updated: number;
  ready: number;
}

/** Argo Rollouts has no generated types here. A Rollout also has a Deployment's counts. */
interface RolloutSpec {
  workloadRef?: { apiVersion?: string; kind?: string; name?: string };
  restartAt?: string;
  strategy?: {
    canary?: { steps?: { pause?: { duration?: string | number } }[] };
    blueGreen?: { autoPromotionEnabled?: boolean; autoPromotionSeconds?: number };
  };
}

interface RolloutStatus {
  phase?: string;
  pauseConditions?: { reason?: string }[];
  currentStepIndex?: number;
  currentPodHash?: string;
  stableRS?: string;
  abort?: boolean;
  restartedAt?: string;
  workloadObservedGeneration?: string;
}

/** The fields that are read, of all four kinds. */
export interface WorkloadObject extends KubeObject {
  spec?: Pick<V1DeploymentSpec, 'replicas' | 'paused'> &
    Pick<V1StatefulSetSpec, 'updateStrategy'> &
    RolloutSpec & { template?: PodTemplate };
  status?: Omit<V1DeploymentStatus & Partial<V1DaemonSetStatus>, 'observedGeneration' | 'conditions'> &
    RolloutStatus & {
      /** A string in a Rollout. */
      observedGeneration?: number | string;
      conditions?: Condition[];
    };
}

export function isObserved({ metadata, status }: WorkloadObject): boolean {
  return Number(status?.observedGeneration) >= (metadata.generation ?? 0) && !isOfEarlierTemplate(status);
}

const REPLICA_SET_NEWS = ['NewReplicaSetCreated', 'FoundNewReplicaSet', 'ReplicaSetCreateError'];

/** Argo Rollouts raises `observedGeneration` with any condition, while the rest may still be of the old pods. */
function isOfEarlierTemplate({ conditions, currentPodHash }: WorkloadObject['status'] = {}): boolean {
  const { reason = '', message = '' } = findCondition(conditions, 'Progressing') ?? {};
  return (
    currentPodHash !== undefined &&
    REPLICA_SET_NEWS.includes(reason) &&
    !message.includes(`-${currentPodHash}"`)
  );
}

function countReplicas(object: WorkloadObject): Omit<Progress, 'stage'> {
  const { replicas: pods = 0, updatedReplicas: updated = 0, readyReplicas: ready = 0 } = object.status ?? {};
  return { uniform: isObserved(object) && updated >= pods, pods, updated, ready };
}

export function deploymentProgress(object: WorkloadObject): Progress {
  const { spec = {}, status = {} } = object;
  const counts = countReplicas(object);
  const available = status.availableReplicas ?? 0;
  if (counts.uniform && Math.min(counts.updated, available) >= (spec.replicas ?? 1)) {
    return { ...counts, stage: 'Complete' };
  }
  if (spec.paused) return { ...counts, stage: 'Paused' };
  const reason = isObserved(object) && findCondition(status.conditions, 'Progressing')?.reason;
  return { ...counts, stage: reason === 'ProgressDeadlineExceeded' ? reason : 'Rolling' };
}

export function statefulSetProgress(object: WorkloadObject): Progress {
  const { replicas: wanted = 1, updateStrategy } = object.spec ?? {};
  const counts = countReplicas(object);
  if (counts.uniform) {
    return { ...counts, stage: Math.min(counts.updated, counts.ready) >= wanted ? 'Complete' : 'Rolling' };
  }
  if (wanted === 0) return { ...counts, stage: 'Rolling' };
  if (updateStrategy?.type === 'OnDelete') return { ...counts, stage: 'OnDelete' };
  return { ...counts, stage: updateStrategy?.rollingUpdate?.partition ? 'Partitioned' : 'Rolling' };
}

export function daemonSetProgress(object: WorkloadObject): Progress {
  const { spec, status = {} } = object;
  const { currentNumberScheduled: pods = 0, updatedNumberScheduled: updated = 0 } = status;
  const { desiredNumberScheduled: wanted = 0, numberAvailable: available = 0, numberReady = 0 } = status;
  const counts = { uniform: isObserved(object) && updated >= pods, pods, updated, ready: numberReady };
  if (counts.uniform) {
    return { ...counts, stage: Math.min(updated, available) >= wanted ? 'Complete' : 'Rolling' };
  }
  return { ...counts, stage: spec?.updateStrategy?.type === 'OnDelete' ? 'OnDelete' : 'Rolling' };
}

export function rolloutProgress(object: WorkloadObject): Progress {
  return { ...countReplicas(object), stage: isObserved(object) ? rolloutStage(object) : 'Rolling' };
}

function rolloutStage(object: WorkloadObject): Stage {
  const { spec = {}, status = {} } = object;
  if (status.phase === 'Degraded' || status.abort) return 'Degraded';
  if (spec.paused) return 'Paused';
  // A promotion clears the conditions before the phase follows.
  if (status.phase === 'Paused' && status.pauseConditions?.length)
    return endsByItself(object) ? 'TimedPause' : 'AwaitingPromotion';
  const restarted = !spec.restartAt || Date.parse(spec.restartAt) === Date.parse(status.restartedAt ?? '');
  return status.phase === 'Healthy' && restarted ? 'Complete' : 'Rolling';
}

function endsByItself({ spec, status = {} }: WorkloadObject): boolean {
  const { canary, blueGreen } = spec?.strategy ?? {};
  const timed: Record<string, boolean> = {
    CanaryPauseStep: canary?.steps?.[status.currentStepIndex ?? 0]?.pause?.duration !== undefined,
    BlueGreenPause: blueGreen?.autoPromotionEnabled !== false && Boolean(blueGreen?.autoPromotionSeconds),
  };
  return (status.pauseConditions ?? []).every(({ reason = '' }) => timed[reason]);
}
