/** The second half of a request: what became of the fresh manifests. */
import { describeCommand, type Step } from '../../src/adapter.ts';
import { revisionsOf } from './api.ts';
import { operationId, type App, type AppRequest, type Memo } from './memo.ts';

function progress(reason: string, message: string): Step<Memo> {
  return { action: 'progress', reason, message };
}

function operationInFlight(app: App, request: AppRequest): Step<Memo> | undefined {
  const { operation } = app.state;
  switch (operation?.phase) {
    case 'running':
      return progress(operation.token === request.token ? 'Syncing' : 'SyncUnderWay', 'Argo CD is syncing.');
    case 'retrying':
      return progress(
        'SyncRetrying',
        `The sync failed and Argo CD is retrying it. See: ${describeCommand(app)}`,
      );
    case 'parked': {
      const message =
        'A sync waits for a sync window. It will apply the new manifests when the window opens.';
      return { action: 'wait', indefinite: true, reason: 'SyncWindow', message };
    }
    default:
      return undefined;
  }
}

function syncFailed(app: App): Step<Memo> {
  const message = `The sync failed. Correct the source, or sync the Application. See: ${describeCommand(app)}`;
  return { action: 'failed', reason: 'SyncFailed', message };
}

function delivered(app: App, { before, noted, stage }: Memo): Step<Memo> {
  const { leftovers, health = 'Healthy', operation, target } = app.state;
  const revision = revisionsOf(target).join();
  const synced =
    stage !== 'refreshed' || operationId(app) !== noted.operation || noted.comparison === 'differs';
  // Every resource can be applied and a hook still fail.
  if (operation?.phase === 'failed' && operation.id !== noted.operation) return syncFailed(app);
  if (leftovers > before.leftovers) {
    const message = `All that is rendered is deployed, but ${leftovers} resource(s) are no longer rendered, and gitops-resync never prunes. Sync the Application with pruning.`;
    return { action: 'blocked', reason: 'PruneNeeded', message };
  }
  if (!synced) {
    return {
      action: 'done',
      reason: 'Unchanged',
      message: 'A hard refresh rendered what is already deployed.',
    };
  }
  if (health === 'Healthy' || health === 'Suspended') {
    return { action: 'done', reason: 'Deployed', message: 'Argo CD synced the new manifests.', revision };
  }
  if (!before.healthy) {
    const message =
      'Argo CD synced the new manifests. The Application was not healthy before, nor is it now.';
    return { action: 'done', reason: 'Applied', message, revision };
  }
  const message = `The new manifests are synced, and the Application is not healthy. See: ${describeCommand(app)}`;
  return health === 'Degraded'
    ? { action: 'failed', reason: 'Degraded', message }
    : progress('RollingOut', message);
}

const COMPARING = progress(
  'Comparing',
  'A sync has succeeded, and the Application is not Synced yet. If that lasts, something changes its resources back, or every render differs.',
);

/** The sync was asked for, by an operation or a hand-over, and is not asked for again. */
function afterOurSync(app: App, request: AppRequest): Step<Memo> {
  const { operation } = app.state;
  const ours = operation?.token === request.token || request.memo.stage === 'handedOver';
  if (!ours) {
    const message = 'Another operation took the place of ours, and the Application is OutOfSync. Sync it.';
    return operation && !operation.compared
      ? COMPARING
      : { action: 'blocked', reason: 'SyncReplaced', message };
  }
  if (operation?.compared && !request.memo.before.matched) {
    const message = 'The sync succeeded. The Application is OutOfSync, as it was before the change.';
    return { action: 'done', reason: 'Applied', message };
  }
  return COMPARING;
}

function whileDifferent(app: App, request: AppRequest): Step<Memo> | undefined {
  const { memo, written } = request;
  const { operation } = app.state;
  const operated = operationId(app) !== memo.operation;
  if (operated && operation?.phase === 'failed') return syncFailed(app);
  if (memo.stage === 'refreshed') {
    // Until Argo CD compares again, OutOfSync dates from before that sync.
    const stale = (operated || memo.overlapped) && operation?.phase === 'succeeded' && !operation.compared;
    return stale ? COMPARING : undefined;
  }
  // The memo is stored before the write. If the old operation is still there, the write was never made.
  if (!operated && !written) return undefined;
  if (memo.stage === 'handedOver' && !operation) return undefined;
  return afterOurSync(app, request);
}

/** Undefined if the Application needs a sync and none is under way. */
export function outcomeStep(app: App, request: AppRequest): Step<Memo> | undefined {
  const { comparison, error = 'ComparisonError' } = app.state;
  // A new leader's cache can be from before the refresh, and `Synced` then is about the old manifests.
  if (BigInt(app.resourceVersion) < BigInt(request.memo.refreshedIn ?? 0) && !request.isLive(app)) {
    return { action: 'read', kind: app.type, namespace: app.namespace, name: app.name };
  }
  const inFlight = operationInFlight(app, request);
  if (inFlight) return inFlight;
  if (comparison === 'matches') return delivered(app, request.memo);
  if (comparison === 'unknown') {
    const message = `Argo CD cannot compare the Application with the cluster. See: ${describeCommand(app)}`;
    return { action: 'failed', reason: error, message };
  }
  return whileDifferent(app, request);
}
