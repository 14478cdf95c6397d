/** Reduces an Application to what decides the next step. */
import { isDeepStrictEqual } from 'node:util';
import {
  GENERATE_PATHS,
  GROUP,
  INITIATOR,
  REFRESH,
  revisionsOf,
  SKIP_RECONCILE,
  sourcesOf,
  type Application,
  type Destination,
  type Operation,
  type Retry,
  type Revised,
  type Sourced,
} from './api.ts';
import { findReferences, type Found } from './application-references.ts';
import type { PluginRule } from './plugin-rules.ts';

/** `matches` disregards resources that only wait to be pruned. */
export type Comparison = 'matches' | 'differs' | 'unknown';

export interface OperationSummary {
  /** Tells it from the one before. Empty until Argo CD has started it. */
  id: string;
  /** Set if it is ours. */
  token?: string;
  phase: 'running' | 'retrying' | 'parked' | 'succeeded' | 'failed';
  /** The comparison is known to have begun after it ended. */
  compared: boolean;
}

export interface ApplicationState extends Found {
  usesPlugin: boolean;
  hydrated: boolean;
  skipped: boolean;
  localManifests: boolean;
  applicationSet?: string;

  project: string;
  argoNamespace: string;
  destination: Destination;
  automated?: { prune: boolean; selfHeal: boolean };
  syncOptions?: string[];
  retry?: Retry;

  /** The refresh annotation. */
  refresh?: 'hard' | 'normal';
  /** The fate of the last hard refresh, if it was watched without a gap from its request onwards. */
  hardRefresh?: { fate: 'requested' | 'rendered' | 'failed'; requestedIn: string };
  /** The type of the condition that keeps Argo CD from comparing. */
  error?: string;
  comparison: Comparison;
  /** The last comparison that was not `unknown`. */
  lastComparison: Comparison;
  /** Resources that are deployed and no longer rendered. */
  leftovers: number;
  health?: string;
  /** The sources, workloads and owners that it has deployed, as `Kind namespace/name`. */
  renders?: string[];

  /** The pending, running or last operation. */
  operation?: OperationSummary;
  /** What was compared, as an operation names it. */
  target: Revised;
  /** The compared revisions, and the spec's sources, are those of the last full sync. */
  revisionDeployed: boolean;
  sourcesDeployed: boolean;
  /** Up to 3.4.4, auto-sync then disregards a new revision that leaves those paths alone. */
  hasGeneratePaths: boolean;
  /** The last operation was for the deployed revisions, and not a failed or partial sync of others. */
  attemptDeployed: boolean;
  /** Auto-sync may consider its job done, as the last operation was for this target too. */
  targetAttempted: boolean;
}

const GO_TRUE = ['1', 't', 'T', 'true', 'True', 'TRUE'];
const FOLLOWED_KINDS = new Set([
  ...['Secret', 'ConfigMap', 'Deployment', 'StatefulSet', 'DaemonSet', 'Rollout'],
  ...['Application', 'ApplicationSet', 'HelmRelease', 'Kustomization'],
]);
const ERRORS = ['InvalidSpecError', 'ComparisonError', 'UnknownError'];

/** Argo CD drops empty fields when it copies a source into the status. */
function withoutEmpty(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value === false || value === '' ? null : value;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, withoutEmpty(item)] as const)
    .filter(([, item]) => item !== null);
  return entries.length > 0 ? Object.fromEntries(entries) : null;
}

function hasRevisionOf(app: Application, synced: Revised | undefined): boolean {
  const revisions = revisionsOf(app.status?.sync);
  return revisions.length > 0 && isDeepStrictEqual(revisions, revisionsOf(synced));
}

function hasSourcesOf(app: Application, synced: Sourced | undefined): boolean {
  return isDeepStrictEqual(withoutEmpty(sourcesOf(app.spec)), withoutEmpty(sourcesOf(synced)));
}

function tokenOf(operation: Operation | undefined): string | undefined {
  return operation?.info?.find((entry) => entry?.name === INITIATOR)?.value;
}

/** The history has every full sync, but it can be switched off. Ours ship nothing unreleased, even if they fail. */
function lastDeployed({ status }: Application): (Sourced & Revised) | undefined {
  const { phase, operation, syncResult } = status?.operationState ?? {};
  const full = !operation?.sync?.dryRun && !operation?.sync?.resources?.length;
  if (phase === 'Succeeded' && full) return syncResult;
  return (tokenOf(operation) ? syncResult : undefined) ?? status?.history?.at(-1);
}

function summarizeOperation({ operation: pending, status }: Application): OperationSummary | undefined {
  const state = status?.operationState;
  const ended = ['Succeeded', 'Failed', 'Error'].includes(state?.phase ?? '');
  if (!state || (pending && ended)) {
    return pending && { id: '', token: tokenOf(pending), phase: 'running', compared: false };
  }
  const token = tokenOf(state.operation);
  const { sync } = state.operation ?? {};
  const id = [state.startedAt, sync?.autoHealAttemptsCount, token, ...revisionsOf(sync)].join('/');
  if (ended) {
    // Both times are Argo CD's, in whole seconds: equal ones prove nothing.
    const compared = Date.parse(status.reconciledAt ?? '') > Date.parse(state.finishedAt ?? '');
    return { id, token, phase: state.phase === 'Succeeded' ? 'succeeded' : 'failed', compared };
  }
  if (state.message?.startsWith('Sync operation blocked by sync window')) {
    return { id, token, phase: 'parked', compared: false };
  }
  return { id, token, phase: state.retryCount ? 'retrying' : 'running', compared: false };
}

function compare({ status }: Application): Pick<ApplicationState, 'error' | 'comparison' | 'leftovers'> {
  const error = ERRORS.find((type) => status?.conditions?.some((condition) => condition.type === type));
  const verdict = error ? undefined : status?.sync?.status;
  if (verdict === 'Synced') return { comparison: 'matches', leftovers: 0 };
  if (verdict !== 'OutOfSync') return { error, comparison: 'unknown', leftovers: 0 };
  const outOfSync = (status?.resources ?? []).filter((resource) => resource.status === 'OutOfSync');
  const leftovers = outOfSync.filter((resource) => resource.requiresPruning).length;
  return { comparison: leftovers > 0 && leftovers === outOfSync.length ? 'matches' : 'differs', leftovers };
}

/**
 * Argo CD removes the annotation at the end of a pass that began with one, whatever its value is by
 * then. So only the unbroken sequence absent, `hard`, absent proves a render. A failure is latched
 * too: the next normal refresh clears the error and compares with the old manifests in the cache.
 */
function followHardRefresh(
  app: Application,
  comparison: Comparison,
  previous: ApplicationState | undefined,
): ApplicationState['hardRefresh'] {
  if (!previous) return undefined;
  const refresh = refreshOf(app);
  const last = previous.hardRefresh;
  if (refresh === 'hard' && !previous.refresh) {
    return { fate: 'requested', requestedIn: app.metadata.resourceVersion };
  }
  if (last?.fate !== 'requested') return refresh === 'hard' ? undefined : last;
  if (refresh) return refresh === 'hard' ? last : undefined;
  return { ...last, fate: comparison === 'unknown' ? 'failed' : 'rendered' };
}

function policyOf({ spec }: Application): Pick<ApplicationState, 'automated' | 'syncOptions' | 'retry'> {
  const { automated, syncOptions, retry } = spec?.syncPolicy ?? {};
  const enabled = automated && automated.enabled !== false;
  return {
    automated: enabled ? { prune: !!automated.prune, selfHeal: !!automated.selfHeal } : undefined,
    syncOptions,
    // Not `refresh`, with which a retry moves on to the newest revision.
    retry: retry && { limit: retry.limit, backoff: retry.backoff },
  };
}

function traitsOf({ metadata, spec = {}, status = {} }: Application) {
  const parent = metadata.ownerReferences?.find(
    ({ apiVersion, kind }) => kind === 'ApplicationSet' && apiVersion.startsWith(`${GROUP}/`),
  );
  return {
    // A plugin that is found by discovery shows only in the status.
    usesPlugin:
      sourcesOf(spec).some((source) => source.plugin) ||
      [status.sourceType, ...(status.sourceTypes ?? [])].includes('Plugin'),
    hydrated: !!spec.sourceHydrator,
    skipped: GO_TRUE.includes(metadata.annotations?.[SKIP_RECONCILE] ?? ''),
    localManifests: !!status.operationState?.operation?.sync?.manifests?.length,
    applicationSet: parent?.name,
    project: spec.project ?? '',
    argoNamespace: status.controllerNamespace ?? metadata.namespace ?? '',
    destination: spec.destination ?? {},
  };
}

function targetOf(app: Application) {
  const revisions = revisionsOf(app.status?.sync);
  const last = app.status?.operationState;
  const deployed = lastDeployed(app);
  const hasGeneratePaths = !!app.metadata.annotations?.[GENERATE_PATHS];
  const wasAttempted = (result: Sourced & Revised) =>
    hasSourcesOf(app, result) && (hasGeneratePaths || hasRevisionOf(app, result));
  return {
    target: app.spec?.sources?.length ? { revisions } : { revision: revisions[0] },
    revisionDeployed: hasRevisionOf(app, deployed),
    sourcesDeployed: hasSourcesOf(app, deployed),
    hasGeneratePaths,
    attemptDeployed: !!deployed && isDeepStrictEqual(revisionsOf(last?.syncResult), revisionsOf(deployed)),
    targetAttempted: !!last && (!last.syncResult || wasAttempted(last.syncResult)),
  };
}

function rendersOf({ status }: Application): string[] | undefined {
  const followed = (status?.resources ?? []).filter(({ kind = '' }) => FOLLOWED_KINDS.has(kind));
  if (followed.length === 0) return undefined;
  return followed.map(({ kind, namespace = '', name }) => `${kind} ${namespace}/${name}`);
}

function refreshOf({ metadata }: Application): ApplicationState['refresh'] {
  const value = metadata.annotations?.[REFRESH];
  return value === undefined || value === 'hard' ? value : 'normal';
}

export function reduceApplication(
  app: Application,
  previous: ApplicationState | undefined,
  rules: PluginRule[],
): ApplicationState {
  const compared = compare(app);
  const { comparison } = compared;
  return {
    ...(app.spec?.sourceHydrator ? { references: [], warnings: [] } : findReferences(app, rules)),
    ...traitsOf(app),
    ...policyOf(app),
    ...targetOf(app),
    ...compared,
    refresh: refreshOf(app),
    hardRefresh: followHardRefresh(app, comparison, previous),
    lastComparison: comparison === 'unknown' ? (previous?.lastComparison ?? comparison) : comparison,
    health: app.status?.health?.status,
    renders: rendersOf(app),
    operation: summarizeOperation(app),
  };
}
