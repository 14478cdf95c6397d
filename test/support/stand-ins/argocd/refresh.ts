// The application controller's refresh: compare, perhaps start an auto-sync, then remove the annotation.
import { isDeepStrictEqual } from 'node:util';
import type { Api, Manifest } from '../../cluster/api.ts';
import { CONFIG_MAP } from '../../cluster/objects.ts';
import { kubeTime } from '../../time.ts';
import type { Gates } from '../gates.ts';
import { APP_PROJECT, GENERATE_PATHS, REFRESH } from './objects.ts';
import { INSTANCE_LABEL, type RepoServer, revisionsOf, sourcesOf } from './repo-server.ts';

export interface ArgoTools {
  api: Api;
  namespace: string;
  repoServer: RepoServer;
  /** `render` holds a render after it has read its sources, and `apply` a sync before it writes. */
  gates: Gates<'render' | 'apply'>;
}

export function revisionFields({ spec }: Manifest, revisions: string[]) {
  return spec.sources?.length ? { revision: '', revisions } : { revision: revisions[0] };
}

export function sourceFields({ spec }: Manifest) {
  return spec.sources?.length ? { sources: spec.sources } : { source: spec.source };
}

export function liveObjects(api: Api, { metadata, spec }: Manifest) {
  const labelSelector = `${INSTANCE_LABEL}=${metadata.uid}`;
  return api.list(CONFIG_MAP, { namespace: spec.destination.namespace, labelSelector });
}

/** Every deny window of the Application's project counts as active. */
export async function windowIsClosed({ api, namespace }: ArgoTools, app: Manifest) {
  const project = await api.get({ ...APP_PROJECT, metadata: { namespace, name: app.spec.project } });
  return (project.spec.syncWindows ?? []).some(
    ({ kind, applications = [] }) =>
      kind === 'deny' && applications.some((name) => name === '*' || name === app.metadata.name),
  );
}

function diff(wanted: Manifest[], live: Manifest[]) {
  const named = (objects: Manifest[], name: string) => objects.find(({ metadata }) => metadata.name === name);
  const content = (object?: Manifest) => object && [object.data ?? {}, object.metadata.labels];
  const names = new Set([...wanted, ...live].map(({ metadata }) => metadata.name));
  return [...names].map((name) => ({
    kind: 'ConfigMap',
    namespace: named([...wanted, ...live], name)!.metadata.namespace,
    name,
    status: isDeepStrictEqual(content(named(wanted, name)), content(named(live, name)))
      ? 'Synced'
      : 'OutOfSync',
    ...(!named(wanted, name) && { requiresPruning: true }),
  }));
}

/** Revisions and specs decide, and what was rendered plays no part. No commit here touches an Application's paths. */
function wasAttempted(app: Manifest, revisions: string[]) {
  const result = app.status?.operationState?.syncResult;
  if (!result || !isDeepStrictEqual(sourcesOf(result), sourcesOf(app.spec))) return false;
  // As up to Argo CD 3.4.4.
  return (
    GENERATE_PATHS in (app.metadata.annotations ?? {}) || isDeepStrictEqual(revisionsOf(result), revisions)
  );
}

function autoSyncOperation(app: Manifest, revisions: string[], resources: ReturnType<typeof diff>) {
  const { automated, syncOptions, retry = { limit: 5 } } = app.spec.syncPolicy ?? {};
  const outOfSync = resources.filter(({ status }) => status !== 'Synced');
  if (!automated || automated.enabled === false || app.operation) return undefined;
  if (outOfSync.every(({ requiresPruning }) => requiresPruning && !automated.prune)) return undefined;
  const sync = { ...revisionFields(app, revisions), prune: automated.prune, syncOptions };
  const operation = { initiatedBy: { automated: true }, retry, sync };
  if (!wasAttempted(app, revisions)) return operation;
  const last = app.status.operationState;
  if (!automated.selfHeal || last.phase !== 'Succeeded') return undefined;
  const autoHealAttemptsCount = (last.operation.sync.autoHealAttemptsCount ?? 0) + 1;
  const only = outOfSync.map(({ kind, name }) => ({ kind, name }));
  return { ...operation, sync: { ...sync, autoHealAttemptsCount, resources: only } };
}

async function startOperation(api: Api, app: Manifest, operation: object) {
  const { metadata, operation: running } = await api.get(app);
  if (running) return;
  const { resourceVersion } = metadata;
  await api.patch(app, { metadata: { resourceVersion }, operation, status: { operationState: null } });
}

async function compare(tools: ArgoTools, app: Manifest) {
  const revisions = tools.repoServer.latest(app);
  const hard = app.metadata.annotations?.[REFRESH] === 'hard';
  const wanted = await tools.repoServer.manifests(app, revisions, hard).catch((error: Error) => error);
  if (wanted instanceof Error) {
    return { verdict: 'Unknown', conditions: [{ type: 'ComparisonError', message: wanted.message }] };
  }
  const resources = diff(wanted, await liveObjects(tools.api, app));
  const operation = autoSyncOperation(app, revisions, resources);
  if (operation && !(await windowIsClosed(tools, app))) await startOperation(tools.api, app, operation);
  const verdict = resources.every(({ status }) => status === 'Synced') ? 'Synced' : 'OutOfSync';
  return { verdict, revisions, resources, conditions: null };
}

export async function refreshApplication(tools: ArgoTools, app: Manifest) {
  const reconciledAt = kubeTime();
  const { verdict, revisions, ...found } = await compare(tools, app);
  const comparedTo = { destination: app.spec.destination, ...sourceFields(app) };
  await tools.api.patch(app, {
    // Whatever its value has become, and only if it was there at the start.
    ...(REFRESH in (app.metadata.annotations ?? {}) && { metadata: { annotations: { [REFRESH]: null } } }),
    status: {
      ...found,
      reconciledAt,
      controllerNamespace: tools.namespace,
      health: { status: 'Healthy' },
      sync: { status: verdict, comparedTo, ...(revisions && revisionFields(app, revisions)) },
    },
  });
}
