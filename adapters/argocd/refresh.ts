/** The first half of a request: get the Application rendered afresh. */
import { describeCommand, type Step, type Write } from '../../src/adapter.ts';
import { REFRESH, SKIP_RECONCILE } from './api.ts';
import { bestBefore, isOperating, operationId, type App, type AppRequest, type Memo } from './memo.ts';

/** States in which Argo CD would not render the Application, whatever we ask. */
export function obstacle({ state, deleting }: App): Step<Memo> | undefined {
  if (deleting) {
    return {
      action: 'wait',
      indefinite: true,
      reason: 'Deleting',
      message: 'The Application is being deleted.',
    };
  }
  if (state.skipped) {
    const message = `Argo CD skips this Application. Remove its ${SKIP_RECONCILE} annotation to deliver the change.`;
    return { action: 'wait', indefinite: true, reason: 'ReconcileSkipped', message };
  }
  if (state.hydrated) {
    const message =
      'It deploys hydrated manifests from Git, which a refresh does not render again. Commit to the dry source, and remove the sources annotation.';
    return { action: 'blocked', reason: 'Hydrated', message };
  }
  if (state.localManifests) {
    const message =
      'It was last synced with --local, and Argo CD renders nothing while that lasts. Sync it from its repository.';
    return { action: 'blocked', reason: 'LocalManifests', message };
  }
  return undefined;
}

function hardRefresh(app: App, memo: Memo): Write<Memo> {
  return {
    action: 'write',
    target: app,
    patch: { metadata: { annotations: { [REFRESH]: 'hard' } } },
    summary: 'Requested a hard refresh',
    memo: {
      before: bestBefore(app, memo.before),
      noted: memo.noted,
      stage: 'refreshing',
      refreshAfter: app.resourceVersion,
      operation: operationId(app),
      overlapped: isOperating(app),
    },
  };
}

/** The annotation carries no token, but any hard refresh that was asked for after the change will do. */
function fateOfRefresh({ state: { hardRefresh } }: App, { refreshAfter }: Memo) {
  if (!hardRefresh || !refreshAfter) return undefined;
  return BigInt(hardRefresh.requestedIn) > BigInt(refreshAfter) ? hardRefresh.fate : undefined;
}

export function refreshStep(app: App, request: AppRequest): Step<Memo> {
  const { memo, written } = request;
  const { refresh, operation, error } = app.state;
  const fate = fateOfRefresh(app, memo);
  if (fate === 'rendered') {
    return { action: 'progress', memo: { ...memo, stage: 'refreshed', refreshedIn: app.resourceVersion } };
  }
  if (fate === 'requested') {
    return {
      action: 'progress',
      reason: 'Refreshing',
      message: 'Argo CD has been asked for a hard refresh.',
    };
  }

  const waiting = memo.stage ? 'progress' : 'wait';
  if (refresh) {
    const message = 'A refresh is under way. Argo CD would drop a second request, so ours follows it.';
    return { action: waiting, reason: 'RefreshUnderWay', message };
  }
  // A sync that is being retried may need the new content to succeed, and a parked one has read nothing.
  if (operation?.phase === 'running') {
    const message =
      'A sync is under way. The refresh follows it, so that it does not mix old and new manifests.';
    return { action: waiting, reason: 'SyncUnderWay', message };
  }

  // A cached version could be older than a refresh that rendered the old content.
  if (!request.isLive(app))
    return { action: 'read', kind: app.type, namespace: app.namespace, name: app.name };
  const write = hardRefresh(app, memo);
  if (fate !== 'failed') return { ...write, followUp: written };
  const message = `Argo CD could not render or compare the Application; the refresh is retried. See: ${describeCommand(app)}`;
  return { ...write, retrying: { reason: error ?? 'ComparisonError', message } };
}
