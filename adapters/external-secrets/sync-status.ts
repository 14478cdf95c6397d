// The status that ExternalSecrets and PushSecrets share, and how a forced sync shows in it.
import {
  type Condition,
  describeCommand,
  type ForcedSync,
  type KubeObject,
  nameOf,
  parseDuration,
  type Production,
  type Resource,
} from '../../src/adapter.ts';

/** The only annotation that a ClusterExternalSecret hands down. */
export const FORCE_SYNC = 'external-secrets.io/force-sync';
const DEFAULT_INTERVAL = 3_600_000;

export interface Syncing extends KubeObject {
  spec?: { refreshInterval?: string };
  status?: {
    refreshTime?: string | null;
    syncedResourceVersion?: string;
    conditions?: (Condition & { lastTransitionTime?: string })[];
  };
}

export interface SyncStatus {
  token: string | undefined;
  interval: number;
  refreshedAt: number | undefined;
  /** `syncedResourceVersion`: the generation, and a hash of the labels and annotations, at the last success. */
  synced: string | undefined;
  hasSeenSpec: boolean;
  /** When the condition turned, if the last sync failed. */
  failedAt: string | undefined;
}

export function reduceSyncStatus({ metadata, spec, status }: Syncing): SyncStatus {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  const synced = status?.syncedResourceVersion;
  return {
    token: metadata.annotations?.[FORCE_SYNC],
    interval: parseDuration(spec?.refreshInterval ?? '') ?? DEFAULT_INTERVAL,
    refreshedAt: Date.parse(status?.refreshTime ?? '') || undefined,
    synced,
    hasSeenSpec: !(Number.parseInt(synced ?? '') < (metadata.generation ?? 0)),
    failedAt: ready?.status === 'False' ? (ready.lastTransitionTime ?? '') : undefined,
  };
}

export function progressOf(
  producer: Resource<SyncStatus>,
  periodic: boolean,
): Pick<Production, 'syncedAt' | 'dueAt' | 'failing' | 'behind'> {
  const { refreshedAt, interval, hasSeenSpec, failedAt } = producer.state;
  const remedy = `See: ${describeCommand(producer)}`;
  const isBehind = refreshedAt === undefined || !hasSeenSpec;
  const byTime = periodic && interval > 0 ? (refreshedAt ?? 0) + interval : Infinity;
  return {
    syncedAt: refreshedAt,
    // A failure is tried again by itself, at times that the status does not show.
    dueAt: isBehind || failedAt !== undefined ? undefined : byTime,
    ...(failedAt !== undefined && {
      failing: { reason: 'SyncFailing', message: `The last sync of ${nameOf(producer)} failed.`, remedy },
    }),
    ...(isBehind && {
      behind: { reason: 'NotSynced', message: 'It has not synced with its present spec.', remedy },
    }),
  };
}

/**
 * The status is written after the Secret, and with a resourceVersion. So a pass that loaded the object before the
 * request cannot report, and another `syncedResourceVersion` is the work of one that began after it.
 */
export const forcedSync: ForcedSync<SyncStatus> = {
  patch: (token) => ({ metadata: { annotations: { [FORCE_SYNC]: token } } }),
  carries: ({ state }, token) => state.token === token,
  outcome({ state: asked }, { state: now }) {
    if (now.failedAt === undefined) return now.synced === asked.synced ? undefined : 'synced';
    return now.failedAt === asked.failedAt ? undefined : 'failed';
  },
};
