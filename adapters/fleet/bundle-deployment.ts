import {
  type Cluster,
  type Description,
  nameOf,
  type OwnerKind,
  type Reference,
  type View,
} from '../../src/adapter.ts';
import { dependenciesOf } from './dependencies.ts';
import { describeRelease, evidenceOf } from './evidence.ts';
import { bundle, FLEET } from './kinds.ts';
import { annotationsOf, lineageOf, placeOf, reachOf } from './lineage.ts';
import { type Deployment, type FleetMemo, health, mayHaveRead, note } from './outcome.ts';
import { clusterOf, deploysTo, isHeld, whereEvidenceIs, whereSourcesAre } from './placement.ts';
import { bundleKey, type FleetSettings, situationOf, strategyOf } from './situation.ts';
import { type DeploymentState, reduceDeployment } from './state.ts';
import { autoForecast, autoStep } from './strategy-auto.ts';
import { resetStep } from './strategy-deployment.ts';
import { ownerForecast, ownerStep } from './strategy-owner.ts';

/** The agent puts it on what it copies for `downstreamResources`. */
export const COPY_LABEL = 'fleet.cattle.io/bundledeployment';

export function bundleDeployment(settings: FleetSettings): OwnerKind<DeploymentState, FleetMemo> {
  const managedCluster = ({ state }: Deployment, view: View) =>
    settings.inside
      ? undefined
      : whereEvidenceIs(state, settings, whereSourcesAre(state, settings, view).cluster);
  return {
    ...FLEET,
    kind: 'BundleDeployment',
    crossNamespace: true,
    reduce: reduceDeployment,
    indexKeys: ({ state, namespace }) => [bundleKey(state), namespace],
    describe: (owner, view) => describe(owner, view, settings),
    needsLiveNote: () => true,
    note,
    mayHaveRead,
    health,
    dependsOn: dependenciesOf,
    step(owner, request, view) {
      const strategy = strategyOf(request.settings, settings);
      if (strategy === 'deployment') return resetStep(owner, request);
      const situation = situationOf(owner, request, settings, view);
      return strategy === 'auto' || request.memo.alone
        ? autoStep(owner, situation, request)
        : ownerStep(owner, situation, request, view);
    },
    evidence(object, owner, view) {
      const { references } = describe(owner, view, settings);
      return evidenceOf(object, owner, references, managedCluster(owner, view));
    },
    managedCluster,
    forecast(owner, change, view) {
      const strategy = strategyOf(change.settings, settings);
      if (strategy === 'deployment')
        return {
          reason: 'Alone',
          message: 'Strategy deployment redeploys it by itself.',
          reach: `${placeOf(owner)} alone`,
        };
      const situation = situationOf(owner, change, settings, view);
      return strategy === 'auto' ? autoForecast(owner, situation) : ownerForecast(owner, situation, view);
    },
  };
}

function describe(owner: Deployment, view: View, settings: FleetSettings): Description {
  const { state } = owner;
  const lineage = settings.inside ? {} : lineageOf(state, view);
  const place = settings.inside ? {} : whereSourcesAre(state, settings, view);
  const target = settings.inside ? undefined : clusterOf(state, view);
  const annotations = annotationsOf(owner, lineage, isHeld(target));
  const strategy = strategyOf(annotations, settings);
  const { bundleName: name, clusterName = '', releaseNamespace: namespace } = state;
  return {
    ...place,
    ...describeRelease(state),
    references: state.references.map((reference) => resolveCopy(reference, state, view, place.cluster)),
    copies: state.listed?.map((source) => ({
      original: { ...source, namespace: state.bundleNamespace },
      copy: { ...source, namespace },
    })),
    namespace,
    annotations,
    deploysTo: deploysTo(state, settings),
    labels: lineage.bundle ? { ...owner.labels, ...lineage.bundle.labels } : owner.labels,
    clusterLabels: target?.state.labels,
    heldBy: target && isHeld(target) ? nameOf(target) : undefined,
    caveat: 'Fleet also reads the source whenever it deploys the Bundle for another reason.',
    knownAs: { kind: bundle.kind, name, cluster: clusterName, namespace },
    target: strategy === 'deployment' ? undefined : lineage.top,
    reach: strategy === 'owner' ? reachOf(lineage) : undefined,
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
