// What is kept of a pod, and of a template that pods are made from. Neither holds a value.
import {
  containerUses,
  credentialUses,
  type KubeObject,
  type PodContainer,
  type PodTemplate,
  type SourceUse,
} from '../adapter.ts';
import { createdAt } from '../kube/managed-fields.ts';
import { type Write, writeOf } from './last-write.ts';
import { shortHash } from './source-version.ts';

/** With `mount`, the node signs in with it to mount a volume. With `pull`, the kubelet reads it at each use. */
export type Use = SourceUse & { via: 'env' | 'subPath' | 'volume' | 'mount' | 'pull'; namespace?: string };

interface ContainerStatus {
  name: string;
  restartCount?: number;
  state?: {
    running?: { startedAt?: string };
    terminated?: { startedAt?: string };
    waiting?: { reason?: string };
  };
}

export interface PodObject extends KubeObject {
  spec?: PodTemplate['spec'] & { nodeName?: string };
  status?: {
    phase?: string;
    conditions?: { type: string; status: string; lastTransitionTime?: string }[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
    ephemeralContainerStatuses?: ContainerStatus[];
  };
}

/** Hashes of single fields, so that what admission adds to a pod does not count. They never leave the process. */
export interface Template {
  /** What can carry a source's content: variables, arguments, probes, and the names of the sources. */
  literals: string[];
  /** Its labels and annotations. Those that only ask for a restart are `restarts`. */
  marks: string[];
  restarts: string[];
  /** Of every container, started or not. */
  uses: Use[];
  claims: string[];
}

export interface StartedContainer {
  name: string;
  /** By its node's clock. NaN if its status does not say. */
  startedAt: number;
  /** An init container that has ended. It may have left a copy of what it read. */
  done: boolean;
  /** It has run before in this pod. */
  restarted: boolean;
  uses: Use[];
}

export interface Pod extends Template, Write {
  name: string;
  uid: string;
  node: string | undefined;
  createdAt: number;
  ready: boolean;
  /** When it last became ready, by its node's clock. NaN unless it is ready, and is not being deleted. */
  readyAt: number;
  terminating: boolean;
  /** A container has failed several times in a row. */
  crashing: boolean;
  started: StartedContainer[];
  /** Those that are yet to start on its node, which may have fetched their sources already. */
  waiting: StartedContainer[];
}

/** Every pod mounts it, and its readers reload it. */
const CLUSTER_CA = 'kube-root-ca.crt';
const RESTART_MARK = /\/(restartedAt|resynced)$/;
const CRASHES = 2;

function usesOf(spec: PodTemplate['spec'], container: PodContainer): Use[] {
  return containerUses(spec, container).filter(({ name }) => name !== CLUSTER_CA);
}

function containersOf(spec: PodTemplate['spec']): PodContainer[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? []), ...(spec?.ephemeralContainers ?? [])];
}

function literalsOf(container: PodContainer): string[] {
  const {
    env = [],
    command = [],
    args = [],
    lifecycle = {},
    livenessProbe,
    readinessProbe,
    startupProbe,
  } = container;
  const handlers = [livenessProbe, readinessProbe, startupProbe, lifecycle.postStart, lifecycle.preStop];
  const headers = handlers.flatMap((handler) => handler?.httpGet?.httpHeaders ?? []);
  return [
    ...[...env, ...headers].flatMap(({ name, value }) => (value ? `${name}=${value}` : [])),
    ...[...command, ...args, ...handlers.flatMap((handler) => handler?.exec?.command ?? [])].map(
      (word) => ` ${word}`,
    ),
  ];
}

export function templateOf({ metadata, spec }: PodTemplate): Template {
  const containers = containersOf(spec).map((container) => ({ container, uses: usesOf(spec, container) }));
  const literals = containers.flatMap(({ container, uses }) =>
    [...literalsOf(container), ...uses.map(({ kind, name, key }) => `/${kind}/${name}/${key}`)].map(
      (literal) => `${container.name}:${literal}`,
    ),
  );
  const volumes = spec?.volumes ?? [];
  const attributes = volumes.flatMap(({ csi }) => Object.entries(csi?.volumeAttributes ?? {}).map(String));
  const marks = [metadata?.annotations, metadata?.labels].flatMap((map) => Object.entries(map ?? {}));
  const hashes = (restarts: boolean) =>
    marks.filter(([name]) => RESTART_MARK.test(name) === restarts).map((mark) => shortHash(mark.join('=')));
  return {
    literals: [...literals, ...attributes].map(shortHash),
    marks: hashes(false),
    restarts: hashes(true),
    uses: [...containers.flatMap(({ uses }) => uses), ...credentialUses(spec)],
    claims: volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []),
  };
}

function hasAll(own: string[], wanted: string[]): boolean {
  const present = new Set(own);
  return wanted.every((each) => present.has(each));
}

export function hasLiterals(pod: Template, { literals }: Template): boolean {
  return hasAll(pod.literals, literals);
}

export function isMadeFrom(pod: Template, template: Template): boolean {
  return hasLiterals(pod, template) && hasAll(pod.marks, template.marks);
}

export function hasRestarts(pod: Template, { restarts }: Template): boolean {
  return hasAll(pod.restarts, restarts);
}

export function hasEnded({ status }: PodObject): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** One that is being deleted still runs. */
export function reducePod(object: PodObject): Pod {
  const { metadata, spec, status = {} } = object;
  const { initContainerStatuses = [], containerStatuses = [], ephemeralContainerStatuses = [] } = status;
  const statuses = [...initContainerStatuses, ...containerStatuses, ...ephemeralContainerStatuses];
  const started = containersOf(spec).flatMap((container): StartedContainer[] => {
    const { name = '' } = container;
    const { state, restartCount = 0 } = statuses.find((each) => each.name === name) ?? {};
    const done = (spec?.initContainers?.includes(container) ?? false) && state?.terminated !== undefined;
    const isUnreported = !state && status.phase === 'Running';
    if (!state?.running && !done && !isUnreported) return [];
    const startedAt = Date.parse((state?.running ?? state?.terminated)?.startedAt ?? '');
    return [{ name, startedAt, done, restarted: restartCount > 0, uses: usesOf(spec, container) }];
  });
  const condition = status.conditions?.find(({ type }) => type === 'Ready');
  const ready = condition ? condition.status === 'True' : status.phase === 'Running';
  return {
    ...templateOf(object),
    ...writeOf(object),
    name: metadata.name,
    uid: metadata.uid,
    node: spec?.nodeName,
    createdAt: createdAt(metadata) ?? NaN,
    ready,
    readyAt: Date.parse((ready && !metadata.deletionTimestamp && condition?.lastTransitionTime) || ''),
    terminating: metadata.deletionTimestamp !== undefined,
    crashing:
      !ready && statuses.some(({ restartCount = 0, state }) => restartCount >= CRASHES && !state?.running),
    started,
    waiting: (spec?.nodeName && !metadata.deletionTimestamp ? containersOf(spec) : [])
      .filter((container) => !started.some(({ name }) => name === container.name))
      .map((container) => ({
        name: container.name ?? '',
        startedAt: NaN,
        done: false,
        restarted: false,
        uses: usesOf(spec, container),
      })),
  };
}
