// Nothing records that two ExternalSecrets read the same entry, so their stores' specs are compared.
import { hash } from 'node:crypto';
import type { Kind, KubeObject, ProviderKey, View } from '../../src/adapter.ts';

export const API = { group: 'external-secrets.io', versions: ['v1', 'v1beta1'] };

export interface StoreRef {
  name?: string;
  kind?: string;
}

export interface Store {
  /** Absent if the store holds the values itself, and so is like no other. */
  provider?: string;
  /** Of Vault's API. A key may name it, or leave it to the store. */
  mount?: string;
  vault?: boolean;
  labels?: Record<string, string>;
}

interface StoreObject extends KubeObject {
  spec?: { provider?: Record<string, Record<string, unknown> | null> };
}

/** These say who asks and how, and not what is asked. Two teams' stores for one Vault differ only in them. */
const ACCESS = /auth|credential|secretref|token|role|serviceaccount|^ca(bundle|provider)$|tls|timeout|cache/i;
const VAULTS = ['vault', 'openBao'];

function withoutAccess(value: unknown): unknown {
  if (typeof value === 'string') return value.replace(/\/+$/, '');
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value)
    .map(([key, each]) => [key, ACCESS.test(key) ? undefined : withoutAccess(each)] as const)
    .filter(([, each]) => each !== undefined && each !== null);
  return entries.length > 0 ? entries.sort(([a], [b]) => (a < b ? -1 : 1)) : undefined;
}

function reduceStore({ metadata: { labels }, spec }: StoreObject): Store {
  const [type = '', settings] = Object.entries(spec?.provider ?? {})[0] ?? [];
  if (!settings || type === 'fake') return { labels };
  const vault = VAULTS.includes(type);
  const { path, server, namespace } = settings;
  const identity = JSON.stringify([type, withoutAccess(vault ? { server, namespace } : settings)]);
  const mount = vault && typeof path === 'string' ? path : undefined;
  return { provider: hash('sha256', identity, 'base64'), vault, mount, labels };
}

const storeKind = (kind: string): Kind<Store> => ({
  ...API,
  kind,
  reduce: reduceStore,
  indexKeys: ({ namespace }) => [namespace],
});

export const secretStore = storeKind('SecretStore');
export const clusterSecretStore = storeKind('ClusterSecretStore');

export function placeOfStore({ kind }: StoreRef, namespace: string): [Kind<Store>, namespace: string] {
  return kind === clusterSecretStore.kind ? [clusterSecretStore, ''] : [secretStore, namespace];
}

/** The store, the provider and the key as every store of that provider would name it. */
export function addressOf(
  ref: StoreRef,
  key: string | undefined,
  { namespace, view }: { namespace: string; view: View },
): Pick<ProviderKey, 'store' | 'provider' | 'key'> {
  const [kind, where] = placeOfStore(ref, namespace);
  const { name = '' } = ref;
  const store = `${kind.kind} ${where && `${where}/`}${name}`;
  const { provider = store, vault, mount } = view.get(kind, where, name)?.state ?? {};
  return { store, provider, key: vault && key !== undefined ? vaultPath(key, mount) : key };
}

/** `db` under the mount `kv` is also written `kv/db` and `kv/data/db`. */
function vaultPath(key: string, mount = ''): string {
  const partsOf = (path: string) => path.split('/').filter(Boolean);
  const [base, parts] = [partsOf(mount), partsOf(key)];
  if (base.length > 1 && base.at(-1) === 'data') base.pop();
  if (base.length === 0) base.push(...parts.slice(0, 1));
  const rest = base.every((part, index) => parts[index] === part) ? parts.slice(base.length) : parts;
  return [...base, ...(rest[0] === 'data' && rest !== parts ? rest.slice(1) : rest)].join('/');
}
