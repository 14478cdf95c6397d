// ExternalSecrets as the controller reads them. No operator runs: a test writes their Secrets itself.
import type { Api, Manifest } from '../cluster/api.ts';
import { installCrds } from '../cluster/crds.ts';

const GROUP = 'external-secrets.io';
const apiVersion = `${GROUP}/v1`;

function crdOf(kind: string): Manifest {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}

export function installExternalSecrets(api: Api) {
  return installCrds(api, ['ExternalSecret', 'SecretStore'].map(crdOf));
}

/** Makes the Secret the target of an ExternalSecret. `keys` has the key at the provider for each key of the Secret. */
export async function syncFromProvider(
  api: Api,
  { metadata: { namespace, name } }: Manifest,
  keys: Record<string, string>,
) {
  const provider = { vault: { server: `https://vault.${namespace}.example.test`, path: 'kv' } };
  await api.apply({ apiVersion, kind: 'SecretStore', metadata: { namespace, name }, spec: { provider } });
  const data = Object.entries(keys).map(([secretKey, key]) => ({ secretKey, remoteRef: { key } }));
  return api.apply({
    apiVersion,
    kind: 'ExternalSecret',
    metadata: { namespace, name },
    spec: { secretStoreRef: { name }, data },
  });
}
