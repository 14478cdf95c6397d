import {
  describeCommand,
  type Evidence,
  type EvidenceCluster,
  findCondition,
  parseDuration,
  type Reference,
  type Resource,
  type ValuesLayer,
} from '../../src/adapter.ts';
import type { FluxObject, FluxState } from './state.ts';

const DEFAULT_KEYS = ['value', 'value.yaml'];
const SKIPS = {
  'kustomize.toolkit.fluxcd.io/reconcile': ['disabled'],
  'kustomize.toolkit.fluxcd.io/ssa': ['ignore', 'ifnotpresent'],
};

interface ValuesEntry {
  kind: Reference['kind'];
  name: string;
  valuesKey?: string;
  targetPath?: string;
  literal?: boolean;
  optional?: boolean;
}

export type HelmRelease = FluxObject & {
  spec?: { valuesFrom?: ValuesEntry[]; values?: unknown; upgrade?: { preserveValues?: boolean } };
  status?: {
    history?: { name: string; namespace: string; version: number }[];
    storageNamespace?: string;
    lastReleaseRevision?: number;
    lastHandledForceAt?: string;
  };
};

export type Kustomization = FluxObject & {
  spec?: {
    wait?: boolean;
    postBuild?: { substituteFrom?: { kind: Reference['kind']; name: string; optional?: boolean }[] };
    decryption?: { secretRef?: { name: string } };
  };
  status?: {
    lastAppliedRevision?: string;
    inventory?: { entries?: { id: string }[] };
    history?: {
      firstReconciled: string;
      lastReconciled: string;
      lastReconciledDuration: string;
      lastReconciledStatus?: string;
    }[];
  };
};

export function valuesReference(
  namespace: string,
  { kind, name, valuesKey, targetPath, optional }: ValuesEntry,
): Reference {
  return {
    kind,
    namespace,
    name,
    key: valuesKey || 'values.yaml',
    format: targetPath ? undefined : 'yaml',
    optional,
  };
}

/** With `spec.kubeConfig`, the sources stay here and what is deployed is there. */
function targetCluster({ metadata: { namespace = '' }, spec }: FluxObject): EvidenceCluster | undefined {
  const { secretRef, configMapRef } = spec?.kubeConfig ?? {};
  if (!secretRef) return configMapRef && { name: `${namespace}/${configMapRef.name}` };
  const { name, key } = secretRef;
  return {
    // One Secret can hold the kubeconfigs of several clusters.
    name: `${namespace}/${name}${key && !DEFAULT_KEYS.includes(key) ? `:${key}` : ''}`,
    kubeconfig: { namespace, name, keys: key ? [key] : DEFAULT_KEYS },
  };
}

export function releaseEvidence(object: HelmRelease, owner: Resource<FluxState>): Evidence {
  const { spec, status } = object;
  const [latest] = (status?.history ?? []).toSorted((a, b) => b.version - a.version);
  if (!latest) {
    const message = `Its status names no Helm release. See: ${describeCommand(owner)}`;
    return { type: 'none', reason: 'NotDeployed', message };
  }
  const sources = (spec?.valuesFrom ?? []).map((entry) => ({
    source: valuesReference(owner.namespace, entry),
    targetPath: entry.targetPath || undefined,
    literal: entry.literal,
  }));
  // One object, because what a targetPath sets in it shows when it is merged again.
  const inline = { inline: spec?.values ?? {} };
  const values: ValuesLayer[] = sources.flatMap((layer) => (layer.targetPath ? [inline, layer] : [layer]));
  return {
    type: 'helm-release',
    namespace: status?.storageNamespace || owner.namespace,
    name: latest.name,
    revision: latest.version,
    releaseIn: targetCluster(object),
    values: [...values, inline],
    // Older controllers merge the inline values only at the end.
    otherValues: values.length > sources.length ? [...sources, structuredClone(inline)] : undefined,
    keepsRemoved: spec?.upgrade?.preserveValues,
    obstacle: owner.state.suspended ? 'It is suspended, so resume it first.' : undefined,
  };
}

/** When the last run began, if it succeeded. Its end is cut to the second, so this is never too late. */
export function lastSuccessOf({ status }: Kustomization): number | undefined {
  const [head] = status?.history ?? [];
  if (head?.lastReconciledStatus !== 'ReconciliationSucceeded') return undefined;
  return Date.parse(head.lastReconciled) - (parseDuration(head.lastReconciledDuration) ?? NaN) || undefined;
}

export function kustomizationEvidence(object: Kustomization): Evidence {
  const objects = (object.status?.inventory?.entries ?? []).map(({ id }) => {
    const [namespace = '', name = '', ...type] = id.split('_');
    return { group: type.at(-2), kind: type.at(-1) ?? '', namespace, name };
  });
  const { observedGeneration, history, conditions } = object.status ?? {};
  const isApplied =
    observedGeneration === object.metadata.generation &&
    (history ? lastSuccessOf(object) !== undefined : findCondition(conditions, 'Ready')?.status === 'True');
  return {
    type: 'run',
    startedAt: lastSuccessOf(object),
    endedAt: Date.parse(history?.[0]?.lastReconciled ?? '') || undefined,
    objects,
    objectsIn: targetCluster(object),
    unapplied: isApplied ? undefined : 'Flux has not applied its latest spec.',
    skips: SKIPS,
  };
}
