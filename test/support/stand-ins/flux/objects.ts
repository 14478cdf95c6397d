// Flux's kinds, and the smallest objects that its real schemas accept.
import type { Manifest } from '../../cluster/api.ts';

export const HELM_RELEASE = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease' };
export const KUSTOMIZATION = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization' };

export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';
export const FORCE_AT = 'reconcile.fluxcd.io/forceAt';
export const WATCH_LABEL = 'reconcile.fluxcd.io/watch';

export interface Extras {
  annotations?: Record<string, string>;
  labels?: Record<string, string>;
  spec?: object;
}

/** An entry of `valuesFrom` or `substituteFrom`. */
export interface Entry {
  kind: string;
  name: string;
  valuesKey?: string;
  targetPath?: string;
  optional?: boolean;
}

export function entryFor(source: Manifest, fields: Partial<Entry> = {}): Entry {
  return { kind: source.kind, name: source.metadata.name, ...fields };
}

export function helmRelease(
  namespace: string,
  name: string,
  valuesFrom: Entry[],
  extras: Extras = {},
): Manifest {
  const chart = { spec: { chart: name, sourceRef: { kind: 'HelmRepository', name: 'charts' } } };
  return {
    ...HELM_RELEASE,
    metadata: { namespace, name, annotations: extras.annotations, labels: extras.labels },
    spec: { interval: '1h', chart, valuesFrom, ...extras.spec },
  };
}

export function kustomization(
  namespace: string,
  name: string,
  substituteFrom: Entry[],
  extras: Extras = {},
): Manifest {
  const sourceRef = { kind: 'GitRepository', name: 'manifests' };
  return {
    ...KUSTOMIZATION,
    metadata: { namespace, name, annotations: extras.annotations, labels: extras.labels },
    spec: { interval: '1h', prune: true, sourceRef, postBuild: { substituteFrom }, ...extras.spec },
  };
}
