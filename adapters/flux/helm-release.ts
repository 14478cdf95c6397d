import type { OwnerKind, Request, Resource, Step } from '../../src/adapter.ts';
import { type HelmRelease, releaseEvidence, valuesReference } from './evidence.ts';
import { type FluxMemo, noting, requestStep, trigger } from './request.ts';
import { CAVEAT, deployedAs, type FluxState, ordering, reduceCommon, stampOf } from './state.ts';

const FORCE_AT = 'reconcile.fluxcd.io/forceAt';

interface State extends FluxState {
  forcedAt: string | undefined;
}

export const helmRelease: OwnerKind<State, FluxMemo> = {
  group: 'helm.toolkit.fluxcd.io',
  kind: 'HelmRelease',
  versions: ['v2', 'v2beta2', 'v2beta1'],
  ...noting,
  ...ordering,

  reduce(object: HelmRelease) {
    const namespace = object.metadata.namespace ?? '';
    const references = (object.spec?.valuesFrom ?? []).map((entry) => valuesReference(namespace, entry));
    const revision = object.status?.history?.[0]?.version ?? object.status?.lastReleaseRevision ?? 0;
    return Object.assign(reduceCommon(object, references, String(revision)), {
      forcedAt: object.status?.lastHandledForceAt,
    });
  },

  describe: (owner) => ({
    references: owner.state.references,
    helm: true,
    deployed: deployedAs(owner.state, owner.state.output === '0' ? undefined : owner.state.output),
    stamp: stampOf(owner),
    deploysTo: owner.state.deploysTo,
    caveat: CAVEAT,
  }),

  evidence: releaseEvidence,

  step(owner, request) {
    // The oldest API has no forceAt.
    const forcing = owner.apiVersion.endsWith('/v2beta1') ? undefined : [FORCE_AT];
    const force = request.settings['flux-force'] === 'true' && forcing !== undefined;
    return requestStep(owner, request, {
      also: force ? forcing : undefined,
      // A Stalled release is not upgraded again with the same values unless it is forced.
      retryWith: forcing,
      succeeded(upgraded) {
        const revision = owner.state.output;
        if (upgraded)
          return {
            action: 'done',
            reason: 'Deployed',
            message: `Flux deployed Helm revision ${revision}.`,
            revision,
          };
        if (force && !owner.state.forcedAt?.startsWith(request.token)) return forceAgain(owner, request);
        return {
          action: 'done',
          reason: 'Unchanged',
          message: `Flux found that Helm revision ${revision} already has these values.`,
          revision,
        };
      },
    });
  },
};

/** A run that ends early, as when a dependency is not ready, uses up the token and drops the force. */
function forceAgain(owner: Resource<State>, request: Request<FluxMemo>): Step<FluxMemo> {
  return trigger(owner, request, [FORCE_AT], `${request.token}.${owner.resourceVersion}`);
}
