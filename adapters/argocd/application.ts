import type { Evidence, Explanation, Health, OwnerKind } from '../../src/adapter.ts';
import { type Application, type Destination, GROUP, VERSIONS } from './api.ts';
import { reduceApplication, type ApplicationState } from './application-state.ts';
import { bestBefore, operationId, type App, type Memo } from './memo.ts';
import { outcomeStep } from './outcome.ts';
import type { PluginRule } from './plugin-rules.ts';
import { obstacle, refreshStep } from './refresh.ts';
import { syncStep } from './sync.ts';

function gapOf({ state, annotations }: App): Explanation | undefined {
  if (state.hydrated) {
    return {
      reason: 'Hydrated',
      message: 'It deploys hydrated manifests from Git, which a refresh does not render again.',
    };
  }
  if (!state.usesPlugin || state.references.length > 0 || annotations.sources?.trim()) return undefined;
  return {
    reason: 'NoSourcesDeclared',
    message:
      'It is rendered by a plugin, and nothing says what that reads. If it reads Secrets or ConfigMaps, list them in the gitops-resync.io/sources annotation or under argocdPlugins in the config file.',
  };
}

const HEALTH: Record<string, Health> = {
  Healthy: 'healthy',
  Suspended: 'healthy',
  Degraded: 'unhealthy',
  Missing: 'unhealthy',
};

function isLocal({ server = '', name }: Destination): boolean {
  return name === 'in-cluster' || /^https:\/\/kubernetes\.default\.svc\b/.test(server);
}

/** What a plugin read is recorded nowhere, and `Synced` can be about a cached render, so no run counts. */
function evidenceOf({ spec, status }: Application, { state }: App): Evidence {
  const isApplied = state.sourcesDeployed && state.comparison === 'matches';
  const { server = '', name = '' } = spec?.destination ?? {};
  const objects = (status?.resources ?? []).map(({ group = '', kind = '', namespace = '', name = '' }) => ({
    group,
    kind,
    namespace,
    name,
  }));
  return {
    type: 'run',
    objects,
    objectsIn: isLocal({ server, name }) ? undefined : { name: name || server },
    unapplied: isApplied ? undefined : 'Argo CD has not synced its latest spec.',
  };
}

export function applicationKind(
  rules: PluginRule[],
  globalProjects: string[],
): OwnerKind<ApplicationState, Memo> {
  return {
    group: GROUP,
    kind: 'Application',
    versions: VERSIONS,
    crossNamespace: true,
    reduce: (object, previous) => reduceApplication(object, previous, rules),

    describe: (app) => ({
      references: app.state.references,
      warnings: app.state.warnings,
      renders: app.state.renders,
      gap: gapOf(app),
      deploysTo: {
        namespace: app.state.destination.namespace ?? '',
        elsewhere: !isLocal(app.state.destination),
      },
      caveat: 'Argo CD also reads the source at the next commit or hard refresh, and when its cache expires.',
    }),

    health: ({ state }) => HEALTH[state.health ?? 'Healthy'] ?? 'progressing',

    evidence: evidenceOf,

    note: (app, previous) => ({
      before: bestBefore(app, previous?.before),
      noted: { comparison: app.state.comparison, operation: operationId(app) },
    }),

    // A new commit or somebody's hard refresh renders the sources without us.
    mayHaveRead: (app, { noted }) =>
      app.state.refresh === 'hard' ||
      app.state.comparison !== noted.comparison ||
      operationId(app) !== noted.operation,

    step(app, request, view) {
      const stopped = obstacle(app);
      if (stopped) return stopped;
      const { stage } = request.memo;
      if (!stage || stage === 'refreshing') return refreshStep(app, request);
      return outcomeStep(app, request) ?? syncStep(app, request, view, globalProjects);
    },
  };
}
