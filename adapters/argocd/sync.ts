/** Decides who, if anyone, syncs an Application that a refresh left OutOfSync. */
import type { Step, Stop, View, Write } from '../../src/adapter.ts';
import { INITIATOR, REFRESH } from './api.ts';
import { applicationSet } from './application-set.ts';
import { operationId, positionOf, type App, type AppRequest, type Memo } from './memo.ts';
import { possibleWindow } from './project.ts';

const OPT_IN = 'annotate it with gitops-resync.io/argocd-sync: always';
/** What auto-sync uses when the spec has no `retry`. */
const DEFAULT_RETRY = { limit: 5 };

function blocked(reason: string, why: string): Stop {
  return { action: 'blocked', reason, message: `Refreshed, not synced: ${why}` };
}

function syncsItself({ state: { automated, targetAttempted, operation } }: App): boolean {
  return !!automated && (!targetAttempted || (automated.selfHeal && operation?.phase === 'succeeded'));
}

function shipsOnlyTheChange(app: App, { before }: Memo): boolean {
  const { automated, hasGeneratePaths, attemptDeployed, revisionDeployed, sourcesDeployed } = app.state;
  // Auto-sync has just passed over this revision, which it does only if the Application's paths are as they
  // were at the last attempt.
  const passedOver = !!automated && hasGeneratePaths && attemptDeployed;
  return sourcesDeployed && (revisionDeployed || passedOver || before.syncedAt === positionOf(app));
}

function refusal(app: App, { settings, memo }: AppRequest, view: View): Stop | undefined {
  const { automated, applicationSet: parent } = app.state;
  const mode = settings['argocd-sync'] ?? 'auto';
  if (mode === 'never') return blocked('SyncDisabled', 'its argocd-sync annotation is "never". Sync it.');
  if (parent && !automated && view.get(applicationSet, app.namespace, parent)?.state.rollingSync) {
    return blocked(
      'RollingSync',
      `ApplicationSet ${parent} orders the syncs of its Applications. Sync it in its turn.`,
    );
  }
  if (!automated && mode !== 'always') {
    return blocked('ManualSync', `the Application is synced manually. Sync it, or ${OPT_IN}.`);
  }
  if (!shipsOnlyTheChange(app, memo)) {
    const why =
      'a sync would also ship a revision or a source that has not been deployed. Review it, and sync it.';
    return blocked('RevisionNotDeployed', why);
  }
  if (mode === 'always') return undefined;
  if (memo.before.failed && app.state.operation?.phase === 'failed') {
    return blocked('LastSyncFailed', `its last sync had failed before the change. Sync it, or ${OPT_IN}.`);
  }
  if (!memo.before.matched) {
    const why = `it was not Synced before the change, and a sync would also undo that drift. Sync it, or ${OPT_IN}.`;
    return blocked('AlreadyOutOfSync', why);
  }
  return undefined;
}

function startSync(app: App, { token, memo }: AppRequest): Write<Memo> {
  const { target, syncOptions, retry = DEFAULT_RETRY } = app.state;
  return {
    action: 'write',
    target: app,
    patch: {
      operation: {
        // Marked as automated, it cannot pass a window that is open only to people.
        initiatedBy: { username: INITIATOR, automated: true },
        info: [{ name: INITIATOR, value: token }],
        retry,
        sync: { ...target, syncOptions, prune: false },
      },
      // Argo CD merges the new operation into the old one, whose `prune` and `resources` would stay.
      status: { operationState: null },
    },
    summary: 'Started a sync',
    memo: { ...memo, stage: 'syncing', operation: operationId(app) },
    followUp: true,
  };
}

/** Without a last operation, auto-sync runs as for a new commit: as soon as the windows allow. */
function handOver(app: App, { memo }: AppRequest): Write<Memo> {
  return {
    action: 'write',
    target: app,
    patch: { metadata: { annotations: { [REFRESH]: 'normal' } }, status: { operationState: null } },
    summary: 'Handed the sync to auto-sync, which obeys sync windows',
    memo: { ...memo, stage: 'handedOver', operation: operationId(app) },
    followUp: true,
  };
}

function awaitAutoSync(app: App, window: string | undefined): Step<Memo> {
  if (window && !app.state.refresh) {
    const message = `${window}. Argo CD will sync the new manifests as soon as its windows allow.`;
    return { action: 'wait', indefinite: true, reason: 'SyncWindow', message };
  }
  return {
    action: 'progress',
    reason: 'AwaitingAutoSync',
    message: 'Argo CD is to sync the new manifests itself.',
  };
}

export function syncStep(app: App, request: AppRequest, view: View, globalProjects: string[]): Step<Memo> {
  const { automated, leftovers, refresh } = app.state;
  const window = possibleWindow(app, view, globalProjects);
  if (syncsItself(app)) return awaitAutoSync(app, window);

  const refused = refusal(app, request, view);
  if (refused) return refused;
  if (window && !automated) {
    return blocked(
      'SyncWindow',
      `${window}, and a sync behind a closed window would hold up all others. Sync it.`,
    );
  }
  if (window && automated?.prune && leftovers > 0) {
    return blocked('PruneNeeded', `${window}, so only auto-sync can be used, and that would prune. Sync it.`);
  }
  if (refresh) {
    const message = 'Another refresh is under way, and may find a new revision. The sync follows it.';
    return { action: 'progress', reason: 'RefreshUnderWay', message };
  }
  return window ? handOver(app, request) : startSync(app, request);
}
