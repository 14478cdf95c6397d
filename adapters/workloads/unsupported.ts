/** Kinds that Reloader acts on, or once did, and that are left alone here. */
import {
  type Explanation,
  type KubeObject,
  type OwnerKind,
  type PodTemplate,
  type SourceUse,
  usesOf,
} from '../../src/adapter.ts';
import { reloaderAnnotationsOf } from './reloader.ts';

interface Templated extends KubeObject {
  spec?: { template?: PodTemplate; jobTemplate?: { spec?: { template?: PodTemplate } } };
}

/** Undefined if it has no annotation that asks for anything. */
type State = { annotation: string; uses: SourceUse[] } | undefined;

const KINDS = [
  ['batch', 'CronJob', 'Each of its Jobs reads the sources when it starts, so remove the annotation.'],
  ['batch', 'Job', 'Running it again could repeat its work, so that is left to you.'],
  [
    'apps.openshift.io',
    'DeploymentConfig',
    'Change to a Deployment, or declare a custom adapter for the kind.',
  ],
] as const;

function reduce({ metadata, spec }: Templated): State {
  // A CronJob speaks for its Jobs.
  if (metadata.ownerReferences?.some(({ kind }) => kind === 'CronJob')) return undefined;
  const template = spec?.jobTemplate?.spec?.template ?? spec?.template ?? {};
  const annotations = { ...metadata.annotations, ...template.metadata?.annotations };
  const ours = 'gitops-resync.io/enabled';
  const asking = Object.entries({ ...reloaderAnnotationsOf(annotations), [ours]: annotations[ours] });
  const [annotation] = asking.find(([, value]) => value !== undefined && value !== 'false') ?? [];
  return annotation ? { annotation, uses: usesOf(template) } : undefined;
}

export const unsupportedKinds = KINDS.map(([group, kind, advice]): OwnerKind<State> => {
  const why = (annotation: string): Explanation => ({
    reason: 'KindNotSupported',
    message: `${annotation} has no effect on a ${kind}, which is never triggered. ${advice}`,
  });
  return {
    group,
    kind,
    versions: ['v1'],
    reduce,
    describe({ namespace, state }) {
      if (!state) return { references: [], annotations: {} };
      const references = state.uses.map(({ kind, name, key }) => ({ kind, namespace, name, key }));
      const finding =
        references.length > 0 ? { unwatched: why(state.annotation) } : { gap: why(state.annotation) };
      return { references, annotations: {}, optIn: 'given', ...finding };
    },
    note: () => undefined,
    step: ({ state }) => ({ action: 'blocked', ...why(state?.annotation ?? '') }),
  };
});
