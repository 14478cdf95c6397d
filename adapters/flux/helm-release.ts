import type { OwnerKind, Reference, Request, Resource, Step } from '../../src/adapter.ts';
import { type FluxMemo, noting, requestStep, trigger } from './request.ts';
import { type FluxObject, type FluxState, reduceCommon } from './state.ts';

const FORCE_AT = 'reconcile.fluxcd.io/forceAt';

type HelmRelease = FluxObject & {
  spec?: { valuesFrom?: { kind: Reference['kind']; name: string; valuesKey?: string; optional?: boolean }[] };
  status?: { history?: { version: number }[]; lastReleaseRevision?: number; lastHandledForceAt?: string };
};

interface State extends FluxState {
  forcedAt: string | undefined;
}

export const helmRelease: OwnerKind<State, FluxMemo> = {
  group: 'helm.toolkit.fluxcd.io',
  kind: 'HelmRelease',
  versions: ['v2', 'v2beta2', 'v2beta1'],
  ...noting,

  reduce(object: HelmRelease) {
    const namespace = object.metadata.namespace ?? '';
    const references = (object.spec?.valuesFrom ?? []).map(({ kind, name, valuesKey, optional }) => ({
      kind,
      namespace,
      name,
      key: valuesKey || 'values.yaml',
      optional,
    }));
    const revision = object.status?.history?.[0]?.version ?? object.status?.lastReleaseRevision ?? 0;
    return Object.assign(reduceCommon(object, references, String(revision)), {
      forcedAt: object.status?.lastHandledForceAt,
    });
  },

  describe: ({ state }) => ({ references: state.references }),

  step(owner, request) {
    // The oldest API has no forceAt.
    const force = request.settings['flux-force'] === 'true' && !owner.apiVersion.endsWith('/v2beta1');
    return requestStep(owner, request, {
      also: force ? [FORCE_AT] : undefined,
      succeeded(upgraded) {
        const revision = `Helm revision ${owner.state.output}`;
        if (upgraded) return { action: 'done', reason: 'Deployed', message: `Flux deployed ${revision}.` };
        if (force && !owner.state.forcedAt?.startsWith(request.token)) return forceAgain(owner, request);
        return {
          action: 'done',
          reason: 'Unchanged',
          message: `Flux found that ${revision} already has these values.`,
        };
      },
    });
  },
};

/** A run that ends early, as when a dependency is not ready, uses up the token and drops the force. */
function forceAgain(owner: Resource<State>, request: Request<FluxMemo>): Step<FluxMemo> {
  return trigger(owner, request, [FORCE_AT], `${request.token}.${owner.resourceVersion}`);
}
