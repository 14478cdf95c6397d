import {
  type Cluster,
  type Description,
  nameOf,
  type OwnerKind,
  type Reference,
  type View,
} from '../../src/adapter.ts';
import { bumpStep } from './bump.ts';
import { FLEET } from './kinds.ts';
import { type Lineage, lineageOf } from './lineage.ts';
import { type Deployment, type FleetMemo, mayHaveRead, note } from './outcome.ts';
import { type Placement, whereSourcesAre } from './placement.ts';
import { resetStep } from './reset.ts';
import { type DeploymentState, reduceDeployment } from './state.ts';

/** The agent puts it on what it copies for `downstreamResources`. */
export const COPY_LABEL = 'fleet.cattle.io/bundledeployment';
export const STRATEGIES = ['owner', 'deployment'];

export interface FleetSettings extends Placement {
  strategy: string;
  maxBystanders: number;
  /** We run in a downstream cluster, and see only its BundleDeployments. */
  inside: boolean;
}

export function bundleDeployment(settings: FleetSettings): OwnerKind<DeploymentState, FleetMemo> {
  return {
    ...FLEET,
    kind: 'BundleDeployment',
    reduce: reduceDeployment,
    describe: (owner, view) => describe(owner, view, settings),
    needsLiveNote: () => true,
    note,
    mayHaveRead,
    step: (owner, request, view) =>
      strategyOf(request.settings, settings) === 'deployment'
        ? resetStep(owner, request)
        : bumpStep(owner, request, view, settings.maxBystanders),
  };
}

function strategyOf(annotations: Readonly<Record<string, string>>, settings: FleetSettings): string {
  const chosen = annotations['fleet-strategy']?.trim().toLowerCase() ?? '';
  return STRATEGIES.includes(chosen) && !settings.inside ? chosen : settings.strategy;
}

function describe(owner: Deployment, view: View, settings: FleetSettings): Description {
  const { state } = owner;
  const lineage = settings.inside ? {} : lineageOf(state, view);
  const place = settings.inside ? {} : whereSourcesAre(state, settings, view);
  const annotations = { ...lineage.top?.annotations, ...lineage.bundle?.annotations, ...owner.annotations };
  const bumps = strategyOf(annotations, settings) === 'owner';
  return {
    ...place,
    references: state.references.map((reference) => resolveCopy(reference, state, view, place.cluster)),
    namespace: state.releaseNamespace,
    annotations,
    target: bumps ? lineage.top : undefined,
    reach: bumps ? reachOf(lineage) : undefined,
  };
}

/**
 * Fleet redeploys by itself when it updates a copy, and reads the copy whatever namespace the
 * reference names. Being listed is not enough, because the feature can be off.
 */
function resolveCopy(
  { listed, ...reference }: DeploymentState['references'][number],
  state: DeploymentState,
  view: View,
  cluster: Cluster | undefined,
): Reference {
  const copy = { ...reference, namespace: state.releaseNamespace };
  const copied = listed && (state.copies || view.marks(copy, cluster)?.[COPY_LABEL] !== undefined);
  return copied ? { ...copy, passive: true } : reference;
}

function reachOf({ repo, top }: Lineage): string | undefined {
  if (repo) return `every Bundle of ${nameOf(repo)}, on all of its clusters`;
  return top && `${nameOf(top)}, on all of its clusters`;
}
