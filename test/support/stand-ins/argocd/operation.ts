// The application controller's sync. It applies what the cache holds, and makes no retries.
import type { Manifest } from '../../cluster/api.ts';
import { kubeTime } from '../../time.ts';
import { type ArgoTools, liveObjects, revisionFields, sourceFields, windowIsClosed } from './refresh.ts';
import { revisionsOf } from './repo-server.ts';

async function apply({ api, repoServer, gates }: ArgoTools, app: Manifest, sync, revisions: string[]) {
  const wanted = await repoServer.manifests(app, revisions);
  await gates.pass(app, 'apply');
  const chosen = ({ metadata }: Manifest) =>
    sync.resources?.some(({ name }) => name === metadata.name) ?? true;
  for (const object of wanted.filter(chosen)) await api.apply(object);
  if (!sync.prune) return;
  for (const object of (await liveObjects(api, app)).filter(chosen)) {
    if (!wanted.some(({ metadata }) => metadata.name === object.metadata.name)) await api.delete(object);
  }
}

/** A merge patch, as in Argo CD: fields of an old operation that nobody cleared become part of this one. */
function begin({ api, repoServer }: ArgoTools, app: Manifest) {
  const { operation } = app;
  const asked = revisionsOf(operation.sync);
  const syncResult = {
    ...revisionFields(app, asked[0] ? asked : repoServer.latest(app)),
    ...sourceFields(app),
  };
  const operationState = { operation, syncResult, phase: 'Running', startedAt: kubeTime(), finishedAt: null };
  return api.patch(app, { status: { operationState } });
}

/** Gives whether the operation ended. */
export async function runOperation(tools: ArgoTools, requested: Manifest) {
  const resumed = requested.status?.operationState?.phase === 'Running';
  const app = resumed ? requested : await begin(tools, requested);
  const { operation, syncResult } = app.status.operationState;
  if (await windowIsClosed(tools, app)) {
    const operationState = { message: 'Sync operation blocked by sync window' };
    await tools.api.patch(app, { status: { operationState } });
    return false;
  }
  const revisions = revisionsOf(syncResult);
  const error = await apply(tools, app, operation.sync, revisions).catch((cause: Error) => cause);
  const finishedAt = kubeTime();
  const { history = [] } = app.status;
  const entry = { id: history.length, deployedAt: finishedAt, ...syncResult };
  await tools.api.patch(app, {
    operation: null,
    status: {
      operationState: {
        phase: error ? 'Failed' : 'Succeeded',
        message: error?.message ?? 'synced',
        finishedAt,
      },
      ...(!error && !operation.sync.resources && { history: [...history, entry] }),
    },
  });
  return true;
}
