// A stand-in for External Secrets. Intervals never elapse: it syncs on a new spec or new annotations.
import { Api, type Manifest, ref } from '../cluster/api.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { toolCrds } from '../cluster/crds.ts';
import { secret } from '../cluster/objects.ts';
import { eventually } from '../eventually.ts';
import { kubeTime } from '../time.ts';
import { Reconciler } from './reconciler.ts';
import { digestOf } from './releases.ts';

export const EXTERNAL_SECRET = { apiVersion: 'external-secrets.io/v1', kind: 'ExternalSecret' };
const STORE = { kind: 'ClusterSecretStore', name: 'vault' };

export const externalSecretsCrds = () => toolCrds({ subfolder: 'producers' });

/** It writes the Secret of its own name from the entry's `password`. A template can use `{{ .password }}`. */
export function externalSecret(
  namespace: string,
  name: string,
  key: string,
  template?: Record<string, string>,
): Manifest {
  return {
    ...ref(EXTERNAL_SECRET, namespace, name),
    spec: {
      ...{
        refreshInterval: '1h0m0s',
        secretStoreRef: STORE,
        target: { template: template && { data: template } },
      },
      data: [{ secretKey: 'password', remoteRef: { key, property: 'password' } }],
    },
  };
}

const versionOf = ({ metadata: { generation, labels, annotations } }: Manifest) =>
  `${generation}-${digestOf([labels, annotations])}`;

/** `provider` gives the password of an entry. If it throws, the sync fails. */
export async function startExternalSecrets(cluster: Cluster, provider: (key: string) => string) {
  const api = new Api(cluster.info, 'external-secrets');
  await cluster.api.apply({
    ...ref({ ...EXTERNAL_SECRET, kind: STORE.kind }, undefined, STORE.name),
    spec: { provider: { vault: { server: 'https://vault.invalid', path: 'kv' } } },
  });

  function writeSecret({ apiVersion, kind, metadata: { namespace, name, uid }, spec }: Manifest) {
    const password = provider(spec.data[0].remoteRef.key);
    const template: Record<string, string> = spec.target.template?.data ?? { password: '{{ .password }}' };
    const data = Object.fromEntries(
      Object.entries(template).map(([key, text]) => [
        key,
        text.replaceAll('{{ .password }}', () => password),
      ]),
    );
    const metadata = {
      ...{ namespace, name, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] },
      labels: { 'reconcile.external-secrets.io/managed': 'true' },
      annotations: { 'reconcile.external-secrets.io/data-hash': digestOf(data) },
    };
    const writer = new Api(cluster.info, `externalsecrets.external-secrets.io/${name}`);
    return writer.apply({ ...secret(namespace!, name, data), metadata });
  }

  async function reconcile(object: Manifest) {
    if (object.status?.syncedResourceVersion === versionOf(object)) return;
    const refreshTime = kubeTime();
    // As in the real tool, the status is refused if the object has changed since it was read.
    const report = (status: string, reason: string, fields = {}) => {
      const [last] = object.status?.conditions ?? [];
      const ready =
        last?.status === status ? last : { type: 'Ready', status, reason, lastTransitionTime: kubeTime() };
      const metadata = { resourceVersion: object.metadata.resourceVersion };
      return api.patch(object, { metadata, status: { conditions: [ready], ...fields } }, 'status');
    };
    try {
      await writeSecret(object);
    } catch (error) {
      await report('False', 'SecretSyncedError');
      throw error;
    }
    await report('True', 'SecretSynced', { refreshTime, syncedResourceVersion: versionOf(object) });
  }

  const wakes = (before: Manifest, after: Manifest) => versionOf(before) !== versionOf(after);
  const reconciler = new Reconciler(api, { type: EXTERNAL_SECRET, reconcile, wakes });
  await reconciler.start();
  return {
    /** Applies the ExternalSecret, and gives its Secret once that is synced. */
    async apply(object: Manifest) {
      const applied = await cluster.api.apply(object);
      await eventually(
        async () => (await api.get(object)).status?.syncedResourceVersion === versionOf(applied),
      );
      return api.get(secret(object.metadata.namespace!, object.metadata.name, {}));
    },
    stop: () => reconciler.stop(),
  };
}
