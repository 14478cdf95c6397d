import { type Condition, type KubeObject, parseDuration, type ProducerKind } from '../../src/adapter.ts';
import { type Trouble, troubleOf } from './trouble.ts';

interface VaultSecret extends KubeObject {
  spec?: {
    destination?: { name?: string };
    namespace?: string;
    mount?: string;
    path?: string;
    version?: number;
    refreshAfter?: string;
  };
  status?: { lastGeneration?: number; conditions?: (Condition & { lastTransitionTime?: string })[] };
}

interface State extends Trouble {
  secret: string | undefined;
  key: string;
  pinned: boolean;
  passEndedAt: number | undefined;
  interval: number | undefined;
}

/** The condition's time is taken after Vault has answered. The operator's client gives up after this long. */
const LONGEST_READ = 60_000;

function reduce({ metadata: { generation = 0 }, spec = {}, status }: VaultSecret): State {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return {
    secret: spec.destination?.name,
    key: [spec.namespace, spec.mount, spec.path].filter(Boolean).join('/'),
    pinned: Boolean(spec.version),
    passEndedAt:
      ready?.status === 'True' ? Date.parse(ready.lastTransitionTime ?? '') || undefined : undefined,
    interval: parseDuration(spec.refreshAfter ?? ''),
    failing: ready?.status === 'False',
    behind: (status?.lastGeneration ?? 0) < generation,
  };
}

function vaultKind(kind: string, isStatic: boolean): ProducerKind<State> {
  return {
    group: 'secrets.hashicorp.com',
    kind,
    versions: ['v1beta1'],
    reduce,
    produce(producer) {
      const { namespace, state } = producer;
      const { secret, key, pinned, passEndedAt, interval } = state;
      const writes = secret ? [{ kind: 'Secret' as const, namespace, name: secret }] : [];
      if (!isStatic) return { writes, generates: {}, ...troubleOf(producer) };
      return {
        writes,
        syncs: [{ store: 'Vault', provider: 'vault-secrets', key, pinned }],
        syncedAt: passEndedAt && passEndedAt - LONGEST_READ,
        dueAt: passEndedAt && interval ? passEndedAt + interval : undefined,
        ...troubleOf(producer),
      };
    },
  };
}

export const vaultKinds = [
  vaultKind('VaultStaticSecret', true),
  vaultKind('VaultDynamicSecret', false),
  vaultKind('VaultPKISecret', false),
];
