// An estate as plain data: one credential, everything that it flows into, and what happens to it. Both the model
// and the real node are built from this.
import type { Form } from './values.ts';

export type ClusterName = 'home' | 'edge' | 'far';

interface Common {
  cluster: ClusterName;
  namespace: string;
  name: string;
  /** False if only a search by value can find it: a copy made by hand, and all that is made from one. */
  isLinked: boolean;
  /** The owner that deploys it. */
  owner?: Owner;
}

export const COPIERS = ['reflector', 'replicator', 'replicator-push', 'kyverno', 'flux-operator'] as const;

/** How a person writes new content. */
export type Habit =
  | 'replace'
  /** A patch after `kubectl apply`, which leaves the old value in the last-applied annotation. */
  | 'patch'
  /** A server-side apply of `stringData`, which leaves `data` with its earlier manager. */
  | 'string-data'
  /** The Secret is immutable, so it is deleted and created anew. */
  | 'recreate'
  /** The old value stays for a while under the key `previous`. */
  | 'keep-previous';

export interface ExternalSecret {
  by: 'external-secret';
  name: string;
  /** The key at the provider. With `templateOf`, the credential comes from that Secret, and this key is another. */
  key: string;
  templateOf?: Source;
  policy: 'Owner' | 'Orphan' | 'Merge' | 'CreateOrMerge';
  store: 'ClusterSecretStore' | 'SecretStore';
  asks: 'data' | 'extract' | 'find';
  refresh: '1h' | '1m' | 'OnChange' | 'CreatedOnce';
  /** The template is in a ConfigMap. */
  templateFrom?: boolean;
  /** A ClusterExternalSecret of this name makes it. */
  parent?: string;
  /** `credential`: each sync makes a new one. `token`: it also makes a token that has nothing to do with the rotation. */
  generates?: 'credential' | 'token';
}

export type Writer =
  | ExternalSecret
  | { by: 'hand'; habit: Habit }
  | { by: (typeof COPIERS)[number] | 'fleet'; of: Source }
  /** Flux applies it from Git, and a person patches it before the commit. */
  | { by: 'git' }
  /** `kept`: the chart keeps what exists, with `lookup`. The hooks run at the install alone, or at each upgrade too. */
  | { by: 'owner'; as: 'resource' | 'kept' | 'install-hook' | 'upgrade-hook' | 'random-hook' };

export interface Source extends Common {
  type: 'source';
  kind: 'Secret' | 'ConfigMap';
  form: Form;
  writer: Writer;
}

export interface Push extends Common {
  type: 'push';
  from: Source;
  key: string;
}

export interface Owner extends Common {
  type: 'owner';
  kind: 'HelmRelease' | 'BundleDeployment' | 'Kustomization' | 'Application';
  /** Where it deploys to. `cluster` is always `home`. */
  target: ClusterName;
  releaseName: string;
  /** `inline` values come from its own owner, or else from a person. With `nothing`, it only deploys its parts. */
  reads: 'source' | 'lookup' | 'inline' | 'git' | 'nothing';
  from?: Source;
  /** Milliseconds that a chart's pre-upgrade Job, or a build, takes. */
  preparation: number;
  isServerSide?: boolean;
  /** Its manifest has CRLF line ends, a tab in a block text, and a `Secret` of another API group. */
  isOdd?: boolean;
}

export type Use = 'env' | 'envFrom' | 'volume' | 'subPath' | 'projected' | 'init' | 'literal' | 'argument';

export interface Workload extends Common {
  type: 'workload';
  kind: 'Deployment' | 'StatefulSet' | 'DaemonSet' | 'CronJob' | 'Rollout' | 'Pod';
  use: Use;
  /** Absent if the value is in the template. */
  from?: Source;
  replicas: number;
  /** Its owner puts a hash of `from` on the template. */
  hasChecksum?: boolean;
  /** Its pods go on running long after they were told to stop. */
  drains?: boolean;
  /** Its image takes half a minute to pull. */
  isSlow?: boolean;
  /** The controller restarts it. */
  isTracked?: boolean;
  hasWorkloadRef?: boolean;
}

export type Part = Source | Push | Owner | Workload;

export type Mishap =
  | 'crash'
  | 'abort'
  | 'touch'
  | 'clear-fields'
  | 'fail-sync'
  | 'fail-hook'
  | 'fail-wait'
  | 'roll-back'
  | 'sync-from-cache';

export interface Step {
  /** `deliver` is whatever brings the part up to date: a sync, a copy, a redeploy, a restart, or a Job's start. */
  action: 'change' | 'undo' | 'deliver' | 'remove-previous' | Mishap;
  part: Part;
  /** Milliseconds until the next step. `settles` waits for the tools first. */
  pause: number;
  settles: boolean;
}

export interface Estate {
  seed: number;
  /** The source that the user names. */
  root: Source;
  /** Each comes after what it is made from. */
  parts: Part[];
  /** gitops-resync runs in it. */
  hasController: boolean;
  /** The copiers act only when a step says so. */
  copiersLag: boolean;
  nodes: number;
  /** Milliseconds by which the nodes' clocks are ahead. */
  skew: number;
}

export const partsOf = (estate: Estate, owner: Owner) => estate.parts.filter((part) => part.owner === owner);

export const isHelm = ({ kind }: Owner) => kind === 'HelmRelease' || kind === 'BundleDeployment';

export function externalSecretOf(part: Part) {
  return part.type === 'source' && part.writer.by === 'external-secret' ? part.writer : undefined;
}

export function habitOf(part: Part | undefined) {
  return part?.type === 'source' && part.writer.by === 'hand' ? part.writer.habit : undefined;
}

export function labelOf(part: Part) {
  const kind = part.type === 'push' ? 'PushSecret' : part.kind;
  return `${kind} ${part.cluster === 'home' ? '' : `${part.cluster}:`}${part.namespace}/${part.name}`;
}

/** The words for the links that a part has, by which a run counts what it has covered. */
export function linksOf(part: Part): string[] {
  const flags = (object: object) =>
    Object.keys(object).filter((key) => object[key] === true && key !== 'isLinked');
  const common = [...flags(part), ...(part.cluster === 'home' ? [] : ['elsewhere'])];
  if (part.type === 'push') return ['PushSecret'];
  if (part.type === 'workload') return [part.kind, `use:${part.use}`, ...common];
  if (part.type === 'owner') {
    const nested = part.owner ? [`${part.owner.kind}>${part.kind}`] : [];
    return [part.kind, `reads:${part.reads}`, `to:${part.target}`, ...nested, ...common];
  }
  const { writer } = part;
  const own = [`form:${part.form}`, `by:${writer.by}`, ...common, ...(part.isLinked ? [] : ['unlinked'])];
  if (writer.by === 'hand') return [...own, `habit:${writer.habit}`];
  if (writer.by === 'owner') return [...own, `as:${writer.as}`];
  if (writer.by !== 'external-secret') return own;
  const { policy, store, asks, refresh } = writer;
  const extras = ['templateOf', 'templateFrom', 'parent', 'generates'].filter((key) => writer[key]);
  return [
    ...own,
    policy,
    store,
    `asks:${asks}`,
    `refresh:${refresh}`,
    ...extras,
    ...(part.owner ? ['renderedProducer'] : []),
  ];
}

export function describe(part: Part) {
  const writer: any = part.type === 'source' ? part.writer : {};
  const from = ('from' in part && part.from) || writer.of || writer.templateOf;
  const key = part.type === 'push' ? part.key : writer.key;
  const relations = [from && `from ${from.name}`, key && `key ${key}`, part.owner && `of ${part.owner.name}`];
  return `${labelOf(part)}: ${[...relations.filter(Boolean), ...linksOf(part)].join(', ')}`;
}
