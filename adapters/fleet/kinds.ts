import type { Kind, KubeObject } from '../../src/adapter.ts';

export const FLEET = { group: 'fleet.cattle.io', versions: ['v1alpha1'] };
const EXACT_VERSION = /^v?\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;

export function label(object: KubeObject, name: string): string | undefined {
  return object.metadata.labels?.[`${FLEET.group}/${name}`];
}

/** What a GitRepo, a HelmOp and a Bundle share: the number to raise. */
export interface Bumpable {
  number: number;
  paused: boolean;
}

interface BumpableObject extends KubeObject {
  spec?: { forceSyncGeneration?: number; paused?: boolean };
  status?: { observedGeneration?: number };
}

function isObserved({ metadata, status }: BumpableObject): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

function bumpable({ spec }: BumpableObject): Bumpable {
  return { number: spec?.forceSyncGeneration ?? 0, paused: spec?.paused ?? false };
}

export interface GitRepoState extends Bumpable {
  commit: string | undefined;
  /** The Job for its present spec has failed. */
  jobFailed: boolean;
}

type GitRepoObject = BumpableObject & { status?: { commit?: string; gitJobStatus?: string } };

export const gitRepo: Kind<GitRepoState> = {
  ...FLEET,
  kind: 'GitRepo',
  reduce: (object: GitRepoObject) => ({
    ...bumpable(object),
    commit: object.status?.commit || undefined,
    // Not by `updateGeneration`: Fleet can write an old number back there, and leave it.
    jobFailed: object.status?.gitJobStatus === 'Failed' && isObserved(object),
  }),
};

export const helmOp: Kind<Bumpable & { pinned: boolean }> = {
  ...FLEET,
  kind: 'HelmOp',
  reduce(object: BumpableObject & { spec?: { helm?: { repo?: string; chart?: string; version?: string } } }) {
    const { repo, chart = '', version = '' } = object.spec?.helm ?? {};
    const isArchive = !repo && /^https?:/.test(chart);
    return { ...bumpable(object), pinned: isArchive || EXACT_VERSION.test(version) };
  },
};

export interface BundleState extends Bumpable {
  repo: string | undefined;
  commit: string | undefined;
  /** Targets' own numbers, which override the Bundle's. */
  targetNumbers: number[];
  observed: boolean;
}

type BundleObject = BumpableObject & { spec?: { targets?: { forceSyncGeneration?: number }[] } };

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
  }),
  indexKeys: ({ namespace, state }) => (state.repo ? [`${namespace}/${state.repo}`] : []),
};

export const cluster: Kind<{ secret: string | undefined; secretNamespace: string | undefined }> = {
  ...FLEET,
  kind: 'Cluster',
  reduce: ({
    spec,
  }: KubeObject & { spec?: { kubeConfigSecret?: string; kubeConfigSecretNamespace?: string } }) => ({
    secret: spec?.kubeConfigSecret,
    secretNamespace: spec?.kubeConfigSecretNamespace,
  }),
};
