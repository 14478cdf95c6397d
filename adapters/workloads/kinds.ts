import { type Description, nameOf, type OwnerKind, type Resource, type View } from '../../src/adapter.ts';
import { describeWorkload, enabledValue, type Settings } from './describe.ts';
import {
  daemonSetProgress,
  deploymentProgress,
  type Progress,
  rolloutProgress,
  statefulSetProgress,
  type WorkloadObject,
} from './progress.ts';
import { ROLLOUT_STRATEGY } from './reloader.ts';
import { healthOf, reduceWorkload, type Workload } from './state.ts';
import { type Memo, noteWorkload, podsMayHaveStarted, stepWorkload } from './step.ts';

type WorkloadKind = OwnerKind<Workload, Memo>;

/** Deployment, StatefulSet, DaemonSet and Rollout. */
export function workloadKinds(settings: Settings): WorkloadKind[] {
  const plain = (kind: string, progressOf: (object: WorkloadObject) => Progress): WorkloadKind => ({
    group: 'apps',
    kind,
    versions: ['v1'],
    ordered: true,
    reduce: (object, previous) => reduceWorkload(object, previous, progressOf(object)),
    describe: (owner, view) => describeWorkload({ owner, holder: owner }, settings, view),
    isRolledOut: (object) => progressOf(object).uniform,
    health: healthOf,
    note: noteWorkload,
    mayHaveRead: podsMayHaveStarted,
    step: (owner, request) => stepWorkload({ owner, holder: owner }, request, false),
  });

  const deployment: WorkloadKind = {
    ...plain('Deployment', deploymentProgress),
    describe(owner, view) {
      // The Rollout speaks for both, or each would write the template.
      const borrower = view.find(rollout, `${owner.namespace}/${owner.name}`).find((it) => covers(it, owner));
      if (!borrower) return describeWorkload({ owner, holder: owner }, settings, view);
      return { references: [], annotations: {}, optIn: 'required' };
    },
  };

  const rollout: WorkloadKind = {
    ...plain('Rollout', rolloutProgress),
    group: 'argoproj.io',
    versions: ['v1alpha1'],
    restartField: 'restartAt',
    indexKeys: ({ namespace, state: { borrows } }) =>
      borrows?.kind === 'Deployment' ? [`${namespace}/${borrows.name}`] : [],
    describe(owner, view) {
      const holder = holderOf(owner, view);
      const description = describeWorkload({ owner, holder: holder ?? owner }, settings, view);
      if (!holder) return { ...description, ...templateOutOfSight(owner) };
      return holder === owner || restarts(owner) ? description : { ...description, target: holder };
    },
    step(owner, request, view) {
      const holder = holderOf(owner, view);
      return stepWorkload({ owner, holder: holder ?? owner }, request, !holder || restarts(owner));
    },
  };

  function holderOf(owner: Resource<Workload>, view: View): Resource<Workload> | undefined {
    const { borrows } = owner.state;
    if (!borrows) return owner;
    return borrows.kind === 'Deployment' ? view.get(deployment, owner.namespace, borrows.name) : undefined;
  }

  function restarts({ state }: Resource<Workload>): boolean {
    return settings.honoursReloader && state.reloader?.[ROLLOUT_STRATEGY] === 'restart';
  }

  /** Whether the Rollout's trigger reaches whatever pods the Deployment still has of its own. */
  function covers(borrower: Resource<Workload>, lender: Resource<Workload>): boolean {
    if (enabledValue(borrower.annotations) === 'false') return false;
    return !restarts(borrower) || lender.state.progress.pods === 0;
  }

  return [
    deployment,
    plain('StatefulSet', statefulSetProgress),
    plain('DaemonSet', daemonSetProgress),
    rollout,
  ];
}

function templateOutOfSight(owner: Resource<Workload>): Partial<Description> {
  const { kind = '', name = '' } = owner.state.borrows ?? {};
  if (kind === 'Deployment') {
    const message = `${nameOf(owner)} takes its template from Deployment ${name}, which does not exist. Create it, or correct spec.workloadRef.`;
    return { unwatched: { reason: 'WorkloadRefMissing', message } };
  }
  const message = `Its template is in a ${kind}, which is not read. Name its sources in gitops-resync.io/sources.`;
  return { gap: { reason: 'WorkloadRefNotRead', message } };
}
