import type { Kind, KubeObject } from '../../src/adapter.ts';
import { IGNORE, MATCH } from './reloader.ts';

interface ProviderClassObject extends KubeObject {
  spec?: { secretObjects?: { secretName?: string }[] };
}

export interface ProviderClass {
  /** The Secrets that the Secrets Store CSI driver fills from it. */
  secrets: string[];
  match: boolean;
  ignore: boolean;
}

/** Indexed by namespace. */
export const providerClassKind: Kind<ProviderClass> = {
  group: 'secrets-store.csi.x-k8s.io',
  kind: 'SecretProviderClass',
  versions: ['v1', 'v1alpha1'],
  reduce: ({ metadata, spec }: ProviderClassObject) => ({
    secrets: spec?.secretObjects?.flatMap(({ secretName }) => secretName?.trim() || []) ?? [],
    match: metadata.annotations?.[MATCH] === 'true',
    ignore: metadata.annotations?.[IGNORE] === 'true',
  }),
  indexKeys: ({ namespace }) => [namespace],
};
