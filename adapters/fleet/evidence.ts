import { createHash } from 'node:crypto';
import {
  describeCommand,
  type Description,
  type Evidence,
  type EvidenceCluster,
  helmStamp,
  type Reference,
  type ValuesLayer,
} from '../../src/adapter.ts';
import type { Deployment } from './outcome.ts';
import type { DeploymentObject, DeploymentState } from './state.ts';

const OBSTACLES = {
  Paused: 'It is paused, so resume it first.',
  OffSchedule: "Its cluster's Schedule is closed, and nothing is deployed until it opens.",
  WaitingForValues: undefined,
};

/** From `status.release`, which is `NAMESPACE/NAME:REVISION`. */
export function releaseOf({ release }: DeploymentState) {
  const [, namespace, name, revision] = /^([^/]+)\/([^:]+):(\d+)$/.exec(release) ?? [];
  return namespace && name ? { namespace, name, revision: Number(revision) } : undefined;
}

function isSettled({ unapplied, gate }: DeploymentState): boolean {
  return !unapplied && gate !== 'WaitingForValues';
}

export function describeRelease(state: DeploymentState): Pick<Description, 'deployed' | 'helm' | 'stamp'> {
  const release = releaseOf(state);
  return {
    helm: true,
    // Not the deployment's ID, which is an unkeyed hash of its values.
    deployed: release && isSettled(state) ? state.release : undefined,
    stamp: release && helmStamp(release.namespace, release.name),
  };
}

/** `cluster` is undefined for the one that the controller runs in. */
export function evidenceOf(
  object: DeploymentObject,
  owner: Deployment,
  references: Reference[],
  cluster: EvidenceCluster | undefined,
): Evidence {
  const { state } = owner;
  const release = releaseOf(state);
  const see = `See: ${describeCommand(owner)}`;
  if (!isSettled(state))
    return {
      type: 'none',
      reason: 'DeployUnderWay',
      message: `Fleet has not applied its latest spec. ${see}`,
    };
  if (!release)
    return { type: 'none', reason: 'NotDeployed', message: `Fleet names no Helm release for it. ${see}` };
  return {
    type: 'helm-release',
    ...release,
    releaseIn: cluster,
    sourcesIn: cluster,
    values: [inlineValues(object, owner), ...references.map((source) => ({ source }))],
    chartAnnotations: { 'fleet.cattle.io/bundle-id': owner.name },
    obstacle: state.gate && OBSTACLES[state.gate],
  };
}

/** With `valuesHash`, they are in the options Secret, which has the BundleDeployment's name. */
function inlineValues({ spec }: DeploymentObject, { namespace, name }: Deployment): ValuesLayer {
  const inline = spec?.options?.helm?.values ?? {};
  if (!spec?.valuesHash) return { inline };
  return {
    secret: { namespace, name },
    read({ values = new Uint8Array(), stagedValues = new Uint8Array() }) {
      if (createHash('sha256').update(values).update(stagedValues).digest('hex') !== spec.valuesHash)
        return undefined;
      return values.length > 0 ? ((JSON.parse(Buffer.from(values).toString()) as unknown) ?? {}) : inline;
    },
  };
}
