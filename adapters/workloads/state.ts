import { createHash } from 'node:crypto';
import {
  type Health,
  type PodTemplate,
  providerClassesOf,
  type Resource,
  type SourceUse,
  usesOf,
} from '../../src/adapter.ts';
import { type Update, updateOf } from './canary.ts';
import { traceLineage, type Lineage } from './lineage.ts';
import type { Progress, WorkloadObject } from './progress.ts';
import { reloaderAnnotationsOf, type Annotations } from './reloader.ts';

export const TOKEN_ANNOTATION = 'gitops-resync.io/resynced';

export interface Template {
  uses: SourceUse[];
  providerClasses?: string[];
  reloader?: Annotations;
  token?: string;
  /** The annotations that hold a hash. */
  checksums?: string[];
  /** `gitops-resync.io/enabled` is on the template, where it has no effect. */
  misplacedOptIn?: true;
}

/** What is kept of a workload. Every workload in scope has one, opted in or not. */
export interface Workload {
  generation: number;
  template: Template;
  lineage: Lineage;
  progress: Progress;
  /** The resourceVersion at which the template or the pod counts last moved. */
  stirredAt: string;
  /** It was complete, and has since been given more pods that are not all ready yet. */
  scaling?: true;
  reloader?: Annotations;
  /** Of a Rollout whose template is not, or not known to be, the stable one. */
  update?: Update;
  /** A Rollout's `spec.restartAt`. */
  restartAt?: string;
  /** A Rollout's `spec.workloadRef`, and the generation of it that Argo Rollouts has seen. */
  borrows?: { kind: string; name: string; observedGeneration: number };
}

export function reduceWorkload(
  object: WorkloadObject,
  previous: Workload | undefined,
  progress: Progress,
): Workload {
  const { generation = 0, resourceVersion, annotations } = object.metadata;
  const { template = {}, restartAt, workloadRef } = object.spec ?? {};
  // A borrowed template shows in the Rollout only as the hash of its pods.
  const hash = workloadRef ? (object.status?.currentPodHash ?? '') : hashOf(template);
  const uniform = progress.uniform || (generation === 1 && !workloadRef);
  const calm = previous?.lineage.current === hash && sameCounts(previous.progress, progress);
  const reloader = reloaderAnnotationsOf(annotations);
  const update = object.kind === 'Rollout' && updateOf(object);
  return {
    generation,
    template: previous?.lineage.current === hash ? previous.template : reduceTemplate(template),
    lineage: traceLineage(previous?.lineage, { hash, resourceVersion, uniform }),
    progress,
    stirredAt: calm ? previous.stirredAt : resourceVersion,
    ...(isScaling(previous, generation, progress) && { scaling: true }),
    ...(reloader && { reloader }),
    ...(update && { update }),
    ...(restartAt && { restartAt }),
    ...borrowed(object),
  };
}

/** No pod that was ready may have been lost. A DaemonSet grows without a new generation. */
function isScaling(previous: Workload | undefined, generation: number, progress: Progress): boolean {
  if (!previous || progress.stage !== 'Rolling' || progress.ready < previous.progress.ready) return false;
  const hasGrown = generation > previous.generation || progress.pods > previous.progress.pods;
  return previous.scaling ?? (previous.progress.stage === 'Complete' && hasGrown);
}

/** It has no pods, and wants none. */
export function isIdle({ progress }: Workload): boolean {
  return progress.stage === 'Complete' && progress.pods === 0;
}

export function healthOf({ state: { progress, scaling } }: Resource<Workload>): Health {
  const { stage, uniform, pods, ready } = progress;
  if (stage === 'Complete') return 'healthy';
  if (stage === 'ProgressDeadlineExceeded' || stage === 'Degraded') return 'unhealthy';
  return uniform && ready < pods && !scaling ? 'unhealthy' : 'progressing';
}

function reduceTemplate(template: PodTemplate): Template {
  const annotations = template.metadata?.annotations ?? {};
  const providerClasses = providerClassesOf(template);
  const reloader = reloaderAnnotationsOf(annotations);
  const token = annotations[TOKEN_ANNOTATION];
  const checksums = Object.keys(annotations).filter(
    (name) => /checksum|hash/i.test(name) || /^[\da-f]{32,}$/.test(annotations[name] ?? ''),
  );
  return {
    uses: usesOf(template),
    ...(providerClasses.length > 0 && { providerClasses }),
    ...(reloader && { reloader }),
    ...(token && { token }),
    ...(checksums.length > 0 && { checksums }),
    ...('gitops-resync.io/enabled' in annotations && { misplacedOptIn: true }),
  };
}

function borrowed({ spec, status }: WorkloadObject): Pick<Workload, 'borrows'> {
  if (!spec?.workloadRef) return {};
  const { kind = '', name = '' } = spec.workloadRef;
  return { borrows: { kind, name, observedGeneration: Number(status?.workloadObservedGeneration) || 0 } };
}

/** The API server sends fields in a fixed order, so equal templates give equal text. */
function hashOf(template: PodTemplate): string {
  return createHash('sha256').update(JSON.stringify(template)).digest().toString('base64', 0, 9);
}

function sameCounts(a: Progress, b: Progress): boolean {
  return a.pods === b.pods && a.updated === b.updated && a.ready === b.ready;
}
