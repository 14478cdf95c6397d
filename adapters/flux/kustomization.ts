import type { Done, OwnerKind, Reference } from '../../src/adapter.ts';
import { type Kustomization, kustomizationEvidence, lastSuccessOf } from './evidence.ts';
import { type FluxMemo, noting, requestStep } from './request.ts';
import {
  accessReference,
  CAVEAT,
  deployedAs,
  type FluxState,
  ordering,
  reduceCommon,
  stampOf,
} from './state.ts';

interface State extends FluxState {
  /** Ready then covers the health of everything that it applied. */
  waits: boolean;
  lastSuccess: number | undefined;
  /** The commit, or other revision of its source, that it last applied. */
  revision: string | undefined;
}

export const kustomization: OwnerKind<State, FluxMemo> = {
  group: 'kustomize.toolkit.fluxcd.io',
  kind: 'Kustomization',
  versions: ['v1', 'v1beta2'],
  ...noting,
  ...ordering,

  reduce(object: Kustomization) {
    const namespace = object.metadata.namespace ?? '';
    const { postBuild, decryption, wait = false } = object.spec ?? {};
    const references: Reference[] = (postBuild?.substituteFrom ?? []).map(({ kind, name, optional }) => ({
      kind,
      namespace,
      name,
      optional,
    }));
    if (decryption?.secretRef) references.push(accessReference(object, 'Secret', decryption.secretRef.name));
    return Object.assign(reduceCommon(object, references, outputOf(object)), {
      waits: wait,
      lastSuccess: lastSuccessOf(object),
      revision: object.status?.lastAppliedRevision,
    });
  },

  describe: (owner) => ({
    references: owner.state.references,
    deployed: deployedAs(owner.state, owner.state.lastSuccess),
    stamp: stampOf(owner),
    deploysTo: owner.state.deploysTo,
    caveat: CAVEAT,
  }),

  evidence: kustomizationEvidence,

  step: (owner, request) =>
    requestStep(owner, request, {
      succeeded: (changed) => ({ ...succeeded(changed, owner.state.waits), revision: owner.state.revision }),
    }),
};

/**
 * Tells whether another build has come to the head of the history. The digests would, but they are
 * unkeyed hashes of Secret values, and this goes into the record. Only the head entry ever changes.
 */
function outputOf({ status }: Kustomization): string | undefined {
  const [head, next] = status?.history ?? [];
  return (
    head &&
    [head.firstReconciled, next?.lastReconciled, next?.lastReconciledDuration, status?.history?.length].join()
  );
}

function succeeded(changed: boolean | undefined, waits: boolean): Done {
  if (changed === false) {
    return {
      action: 'done',
      reason: 'Unchanged',
      message: 'Flux built the same manifests as it had already applied.',
    };
  }
  return waits
    ? { action: 'done', reason: 'Deployed', message: 'Flux applied the manifests, and found them healthy.' }
    : {
        action: 'done',
        reason: 'Applied',
        message: 'Flux applied the manifests. Without spec.wait it does not check what they lead to.',
      };
}
