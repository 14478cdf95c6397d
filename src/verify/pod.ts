// What is kept of a pod, and of the template that a release gives it. Neither holds a value.
import { hash } from 'node:crypto';
import { containerUses, type KubeObject, type PodContainer, type PodTemplate } from '../adapter.ts';
import { createdAt } from '../kube/managed-fields.ts';

export type Use = ReturnType<typeof containerUses>[number];

interface ContainerStatus {
  name: string;
  state?: { running?: { startedAt?: string }; terminated?: { startedAt?: string } };
}

export interface PodObject extends KubeObject {
  spec?: PodTemplate['spec'] & { nodeName?: string };
  status?: {
    phase?: string;
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface WorkloadObject extends KubeObject {
  spec?: { template?: PodTemplate };
}

/** Hashes of single fields, so that what admission adds to a pod does not count. They never leave the process. */
export interface Template {
  /** What can carry a source's content: variables, arguments, and the names of the sources. */
  literals: string[];
  /** What else tells two templates apart. */
  marks: string[];
}

export interface StartedContainer {
  name: string;
  /** By its node's clock. NaN if its status does not say. */
  startedAt: number;
  /** An init container that has ended. It may have left a copy of what it read. */
  done: boolean;
  uses: Use[];
}

export interface Pod extends Template {
  name: string;
  node: string | undefined;
  resourceVersion: string;
  createdAt: number;
  /** Of every container, started or not. */
  uses: Use[];
  /** One that waits will read its sources anew. */
  started: StartedContainer[];
}

/** Every pod mounts it, and its readers reload it. */
const CLUSTER_CA = 'kube-root-ca.crt';

export function shortHash(content: string | Buffer): string {
  return hash('sha256', content, 'base64').slice(0, 12);
}

function usesOf(spec: PodTemplate['spec'], container: PodContainer): Use[] {
  return containerUses(spec, container).filter(({ name }) => name !== CLUSTER_CA);
}

export function templateOf({ metadata, spec }: PodTemplate): Template {
  const containers = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
  const literals = containers.flatMap((container) =>
    [
      ...(container.env ?? []).flatMap(({ name, value }) => (value ? `${name}=${value}` : [])),
      ...[...(container.command ?? []), ...(container.args ?? [])].map((argument) => ` ${argument}`),
      ...usesOf(spec, container).map(({ kind, name, key }) => `/${kind}/${name}/${key}`),
    ].map((literal) => `${container.name}:${literal}`),
  );
  const marks = [metadata?.annotations, metadata?.labels].flatMap((map) => Object.entries(map ?? {}));
  return { literals: literals.map(shortHash), marks: marks.map((entry) => shortHash(entry.join('='))) };
}

export function hasLiterals(pod: Template, { literals }: Template): boolean {
  const own = new Set(pod.literals);
  return literals.every((literal) => own.has(literal));
}

export function isMadeFrom(pod: Template, template: Template): boolean {
  return hasLiterals(pod, template) && template.marks.every((mark) => pod.marks.includes(mark));
}

/** Undefined if it has ended. One that is being deleted still runs. */
export function reducePod(object: PodObject): Pod | undefined {
  const { metadata, spec, status = {} } = object;
  if (status.phase === 'Succeeded' || status.phase === 'Failed') return undefined;
  const [inits = [], mains = []] = [spec?.initContainers, spec?.containers];
  const statuses = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const started = [...inits, ...mains].flatMap((container): StartedContainer[] => {
    const { name = '' } = container;
    const { state } = statuses.find((each) => each.name === name) ?? {};
    const done = inits.includes(container) && state?.terminated !== undefined;
    const isUnreported = !state && status.phase === 'Running';
    if (!state?.running && !done && !isUnreported) return [];
    const startedAt = Date.parse((state?.running ?? state?.terminated)?.startedAt ?? '');
    return [{ name, startedAt, done, uses: usesOf(spec, container) }];
  });
  return {
    ...templateOf(object),
    name: metadata.name,
    node: spec?.nodeName,
    resourceVersion: metadata.resourceVersion,
    createdAt: createdAt(metadata) ?? NaN,
    uses: [...inits, ...mains].flatMap((container) => usesOf(spec, container)),
    started,
  };
}
