// Charts that a case makes from manifests, whose strings may hold Helm's template actions.
import { stringify } from 'yaml';
import type { Manifest } from '../../support/cluster/api.ts';
import { SECRET } from '../../support/cluster/objects.ts';
import type { AppOptions } from '../../support/node/apps.ts';

export const PASSWORD = '{{ .Values.password }}';

/** Restarts an app's pods with each new password. */
export const CHECKSUM: AppOptions = {
  templateAnnotations: { checksum: '{{ .Values.password | sha256sum }}' },
};

/** A Secret whose key PASSWORD is rendered from `text`. */
export function renderedSecret(name: string, text = PASSWORD): Manifest {
  return { ...SECRET, metadata: { name }, stringData: { PASSWORD: text } };
}

export function asHook(manifest: Manifest, hook: string): Manifest {
  return { ...manifest, metadata: { ...manifest.metadata, annotations: { 'helm.sh/hook': hook } } };
}

/** Actions write their strings in backquotes, because YAML would escape other quotes. */
export function manifestsText(manifests: Manifest[]) {
  const options = { lineWidth: 0, aliasDuplicateObjects: false };
  return manifests.map((manifest) => stringify(manifest, options)).join('---\n');
}

/** The files of a chart, by path. */
export function chartOf(name: string, manifests: Manifest[]) {
  return {
    'Chart.yaml': stringify({ apiVersion: 'v2', name, version: '1.0.0' }),
    'templates/all.yaml': manifestsText(manifests),
  };
}
