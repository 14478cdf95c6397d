// The External Secrets controller as a plain process, and a provider for it.
import { expect } from 'vitest';
import { type Manifest, ref } from '../../support/cluster/api.ts';
import { binary } from '../../support/cluster/binaries.ts';
import { type Cluster, kubeconfigOf, uniqueName } from '../../support/cluster/cluster.ts';
import { dataOf, SECRET, secret } from '../../support/cluster/objects.ts';
import { eventually } from '../../support/eventually.ts';
import { startUpstream } from './upstream-process.ts';
import { upstreamFile } from './upstream.ts';

export const SECRETS_FILES = ['external-secrets', 'crds/external-secrets.yaml'];
export const FORCE_SYNC = 'external-secrets.io/force-sync';

const apiVersion = 'external-secrets.io/v1';
export const EXTERNAL_SECRET = { apiVersion, kind: 'ExternalSecret' };

/** `suite` names the log. */
export function startExternalSecrets(cluster: Cluster, suite: string) {
  const args = ['--metrics-addr=0', '--live-addr=0'];
  const env = { KUBECONFIG: cluster.kubeconfig() };
  const operator = startUpstream(`${suite}-external-secrets`, upstreamFile('external-secrets'), args, env);
  return operator.logged(/Starting workers/);
}

export type Provider = Awaited<ReturnType<typeof createProvider>>;

/** The `kubernetes` provider, on a namespace of its own. Its key `db` has the property `password`. */
export async function createProvider(cluster: Cluster, password: string) {
  const { api } = cluster;
  const vault = await cluster.namespace('vault');
  const remote = await api.apply(secret(vault, 'db', { password }));

  /** Creates a ClusterSecretStore. While it is not reachable, the provider refuses its token. */
  async function createStore() {
    const name = uniqueName('store');
    const setReachable = (reachable: boolean) => {
      const kubeconfig = kubeconfigOf({ ...cluster.info, ...(!reachable && { token: 'expired' }) });
      return api.apply(secret(vault, name, { kubeconfig: JSON.stringify(kubeconfig) }));
    };
    await setReachable(true);
    const kubernetes = { remoteNamespace: vault, authRef: { namespace: vault, name, key: 'kubeconfig' } };
    const store = ref({ apiVersion, kind: 'ClusterSecretStore' }, undefined, name);
    await api.create({ ...store, spec: { provider: { kubernetes } } });
    await eventually(async () => (await api.get(store)).status.conditions[0].status === 'True');
    return { reference: { kind: store.kind, name }, setReachable };
  }

  const store = await createStore();
  // No case lasts an hour, so every sync after the first has another cause.
  const specOf = (more = {}) => ({
    refreshInterval: '1h',
    secretStoreRef: store.reference,
    data: [{ secretKey: 'PASSWORD', remoteRef: { key: 'db', property: 'password' } }],
    ...more,
  });
  const manifest = (namespace: string, name: string, more = {}) => ({
    ...ref(EXTERNAL_SECRET, namespace, name),
    spec: specOf(more),
  });

  return {
    store,
    createStore,
    /** The manifest of an ExternalSecret that writes the password to the key PASSWORD. */
    manifest,

    /** Creates that ExternalSecret, and waits for its first sync. */
    async sync(namespace: string, name: string, more = {}) {
      const created = await api.create(manifest(namespace, name, more));
      return eventually(async () => {
        const found = await api.get(created);
        expect(found.status.refreshTime).toBeTruthy();
        return found;
      });
    },

    /** Creates a ClusterExternalSecret that writes the Secret `db` in these namespaces, and waits for those. */
    async syncEverywhere(namespaces: string[]) {
      const matchExpressions = [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }];
      const parent = await api.create({
        ...ref({ apiVersion, kind: 'ClusterExternalSecret' }, undefined, uniqueName('db')),
        spec: {
          externalSecretName: 'db',
          namespaceSelectors: [{ matchExpressions }],
          refreshTime: '1h',
          externalSecretSpec: specOf(),
        },
      });
      for (const namespace of namespaces)
        await eventually(async () =>
          Boolean((await api.get(ref(EXTERNAL_SECRET, namespace, 'db'))).status.refreshTime),
        );
      return parent;
    },

    /** Creates a PushSecret that sends the key PASSWORD of a Secret to the provider's `key`, and waits for that. */
    async push({ metadata: { namespace, name } }: Manifest, key: string, more = {}) {
      const pushSecret = await api.create({
        ...ref({ apiVersion: 'external-secrets.io/v1alpha1', kind: 'PushSecret' }, namespace, name),
        spec: {
          refreshInterval: '1h',
          secretStoreRefs: [store.reference],
          selector: { secret: { name } },
          data: [{ match: { secretKey: 'PASSWORD', remoteRef: { remoteKey: key, property: 'password' } } }],
          ...more,
        },
      });
      await eventually(async () => Boolean((await api.get(pushSecret)).status.refreshTime));
      return pushSecret;
    },

    read: async (key: string) => dataOf(await api.get(ref(SECRET, vault, key))).password,
    write: (value: string) => api.patch(remote, { stringData: { password: value } }),

    /** The command by which a user would write it. */
    writeCommand(value: string) {
      const patch = cluster.writeFile('patch', { stringData: { password: value } });
      return [binary('kubectl'), 'patch', 'secret/db', `--namespace=${vault}`, `--patch-file=${patch}`];
    },
  };
}
