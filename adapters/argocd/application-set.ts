import {
  describeCommand,
  findCondition,
  type Condition,
  type KubeObject,
  type OwnerKind,
} from '../../src/adapter.ts';
import { GROUP, SET_REFRESH, VERSIONS } from './api.ts';
import { generatorSources, type GeneratorSource } from './generator-references.ts';
import { argoNamespaceFor } from './project.ts';

interface ApplicationSet extends KubeObject {
  spec?: { generators?: unknown; strategy?: { type?: string } };
  status?: {
    conditions?: (Condition & { lastTransitionTime?: string })[];
    resources?: { name?: string; namespace?: string }[];
  };
}

interface State {
  sources: GeneratorSource[];
  unresolved: boolean;
  rollingSync: boolean;
  /** The value of the refresh annotation, and the last one that was seen: Argo CD removes it. */
  refresh?: string;
  lastRefresh?: string;
  error?: { reason: string; since: string };
}

/** `errorSince` identifies an error that was there before our request. */
interface Memo {
  errorSince?: string;
}

function errorOf({ status }: ApplicationSet): State['error'] {
  const condition: (Condition & { lastTransitionTime?: string }) | undefined = findCondition(
    status?.conditions,
    'ErrorOccurred',
  );
  if (condition?.status !== 'True') return undefined;
  return { reason: condition.reason ?? condition.type, since: condition.lastTransitionTime ?? '' };
}

const UNRESOLVED = {
  reason: 'TemplatedReference',
  message:
    'A generator names a Secret or ConfigMap through a template. List the real names in the gitops-resync.io/sources annotation.',
};

export const applicationSet: OwnerKind<State, Memo> = {
  group: GROUP,
  kind: 'ApplicationSet',
  versions: VERSIONS,
  evidence: ({ metadata, status }: ApplicationSet) => ({
    type: 'run',
    objects: (status?.resources ?? []).map(({ name = '', namespace = metadata.namespace ?? '' }) => ({
      ...{ group: GROUP, kind: 'Application' },
      ...{ namespace, name },
    })),
  }),

  reduce: (set: ApplicationSet, previous) => ({
    ...generatorSources(set.spec?.generators),
    rollingSync: set.spec?.strategy?.type === 'RollingSync',
    refresh: set.metadata.annotations?.[SET_REFRESH],
    lastRefresh: set.metadata.annotations?.[SET_REFRESH] ?? previous?.lastRefresh,
    error: errorOf(set),
  }),

  describe: ({ state, namespace, annotations }, view) => ({
    references: state.sources.map(({ central, ...source }) => ({
      ...source,
      namespace: central ? argoNamespaceFor(namespace, view) : namespace,
      declared: true,
    })),
    gap: state.unresolved && !annotations.sources?.trim() ? UNRESOLVED : undefined,
  }),

  note: () => ({}),

  step(set, { token, written, memo, overdue }) {
    const { refresh, lastRefresh, error } = set.state;
    if (set.deleting) {
      return {
        action: 'wait',
        indefinite: true,
        reason: 'Deleting',
        message: 'The ApplicationSet is being deleted.',
      };
    }
    // A failed pass leaves the annotation behind, so waiting for it to go could take for ever. Any
    // new value starts a pass, and a repeated one does no harm.
    if (!written && lastRefresh !== token) {
      return {
        action: 'write',
        target: set,
        patch: { metadata: { annotations: { [SET_REFRESH]: token } } },
        summary: 'Requested a refresh of the generators',
        memo: { errorSince: error?.since },
      };
    }
    if (error) {
      const message = `The ApplicationSet reports ErrorOccurred. See: ${describeCommand(set)}`;
      // An old error is cleared only after the annotation is, and is not rewritten when it recurs.
      return error.since === memo.errorSince && !overdue
        ? { action: 'progress', reason: 'Refreshing', message: `Refresh requested. ${message}` }
        : { action: 'failed', reason: error.reason, message };
    }
    if (refresh !== undefined) {
      return {
        action: 'progress',
        reason: 'Refreshing',
        message: 'Argo CD has been asked to run the generators.',
      };
    }
    return {
      action: 'done',
      reason: 'Applied',
      message: 'The generators ran. Their Applications were not checked.',
    };
  },
};
