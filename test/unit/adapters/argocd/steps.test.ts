import { describe, expect, test } from 'vitest';
import { argocd } from '../../../../adapters/argocd/index.ts';

const REFRESH = 'argocd.argoproj.io/refresh';
const source = { repoURL: 'r', plugin: { env: [{ name: 'PASSWORD', value: 'hunter2' }] } };
const at = (second) => `2030-01-01T00:00:${String(second).padStart(2, '0')}Z`;
const operationState = (phase, second, operation = {}) => ({
  ...{ phase, operation, startedAt: at(second), finishedAt: at(second), message: 'hunter2' },
  syncResult: { revision: 'abc', source },
});
const OUT_OF_SYNC = { sync: { status: 'OutOfSync', revision: 'abc' } };
const OURS = { info: [{ name: 'gitops-resync', value: 'token' }] };

let versions = 0;

function resource(type, object, previous?) {
  object.metadata.resourceVersion = String(++versions);
  const { namespace, name, resourceVersion } = object.metadata;
  return {
    type,
    namespace,
    name,
    resourceVersion,
    annotations: {},
    state: type.reduce(object, previous?.state),
  };
}

/** Plays the engine for one Application, which starts automated, Synced and healthy. */
function play({
  spec = {},
  status = {},
  projects = { default: [] },
  globalProjects = [],
  mode = 'auto',
  annotations = {},
} = {}) {
  const [{ owners, related }] = argocd.create({ argocd: true, argocdGlobalProjects: globalProjects });
  const all = Object.entries(projects).map(([name, syncWindows]) =>
    resource(related[0], { metadata: { namespace: 'argocd', name }, spec: { syncWindows } }),
  );
  const view = {
    get: (_, __, name) => all.find((project) => project.name === name),
    find: (kind, key) => all.filter((project) => kind.indexKeys(project).includes(key)),
  };
  const object = {
    metadata: { namespace: 'argocd', name: 'web', annotations },
    spec: {
      ...{ project: 'default', source, syncPolicy: { automated: {} } },
      ...{ destination: { server: 'https://prod', namespace: 'shop' }, ...spec },
    },
    status: {
      ...{ sync: { status: 'Synced', revision: 'abc' }, health: { status: 'Healthy' }, reconciledAt: at(1) },
      ...{ operationState: operationState('Succeeded', 0), ...status },
    },
  };
  let app = resource(owners[0], object);
  const request = {
    token: 'token',
    memo: owners[0].note(app),
    written: false,
    isLive: () => true,
    settings: { 'argocd-sync': mode },
  };
  const player = {
    describe: () => owners[0].describe(app, view),
    kept: () => JSON.stringify([app.state, request.memo]),
    see(changes = {}, { refresh = undefined, gap = false } = {}) {
      object.metadata.annotations = { ...annotations, [REFRESH]: refresh };
      Object.assign(object.status, changes);
      app = resource(owners[0], object, gap ? undefined : app);
      return player;
    },
    step() {
      const step = owners[0].step(app, request, view);
      request.memo = step.memo ?? request.memo;
      request.written ||= step.action === 'write';
      return step.action === 'progress' && step.memo ? player.step() : step;
    },
    /** Our hard refresh, with this result. */
    refreshed(result = OUT_OF_SYNC) {
      expect(player.step().patch).toEqual({ metadata: { annotations: { [REFRESH]: 'hard' } } });
      return player.see({}, { refresh: 'hard' }).see(result);
    },
    /** Our sync, with this result. */
    synced(result = {}) {
      expect(player.refreshed().step().patch.operation).toBeDefined();
      const sync = { status: 'Synced', revision: 'abc' };
      return player.see({ sync, operationState: operationState('Succeeded', 5, OURS), ...result });
    },
  };
  return player;
}

const verdict = ({ action, reason, summary }) => `${action} ${reason ?? summary}`;

describe('the hard refresh', () => {
  test.each([
    ['hard, absent', 'write Started a sync'],
    ['hard, hard, absent, normal, absent', 'write Started a sync'],
    ['hard, normal, absent', 'write Requested a hard refresh'],
    ['hard, normal, hard, absent', 'write Requested a hard refresh'],
    ['hard, gap', 'write Requested a hard refresh'],
    ['hard, gap hard, absent', 'write Requested a hard refresh'],
    ['hard, anything', 'progress RefreshUnderWay'],
    ['hard, absent, normal', 'progress RefreshUnderWay'],
  ])('after %s: %s', (sequence, expected) => {
    const player = play();
    player.step();
    for (const word of sequence.split(', ')) {
      const refresh = word.replace(/gap ?|absent/, '') || undefined;
      player.see(OUT_OF_SYNC, { refresh, gap: word.startsWith('gap') });
    }
    expect(verdict(player.step())).toBe(expected);
  });

  test('that failed is retried, although the old manifests make the Application look Synced again', () => {
    const player = play().refreshed({
      sync: { status: 'Unknown' },
      conditions: [{ type: 'ComparisonError' }],
    });
    player.see({ sync: { status: 'Synced' }, conditions: [] });
    expect(player.step().retrying.reason).toBe('ComparisonError');
  });

  test('does not wait for a sync that is being retried, which may need it', () => {
    const retrying = { ...operationState('Running', 0), retryCount: 1 };
    const player = play({ status: { operationState: retrying } }).refreshed();
    expect(verdict(player.step())).toBe('progress SyncRetrying');
    player.see({ operationState: { ...operationState('Succeeded', 0), finishedAt: at(9) } });
    expect(verdict(player.step())).toBe('progress Comparing');
  });
});

describe('the sync', () => {
  test("has the spec's options, but cannot move on to another revision when it is retried", () => {
    const retry = { limit: 2, backoff: { duration: '1s' } };
    const syncPolicy = {
      automated: { prune: true },
      syncOptions: ['A=b'],
      retry: { ...retry, refresh: true },
    };
    expect(play({ spec: { syncPolicy } }).refreshed().step()).toMatchObject({ followUp: true });
    expect(play({ spec: { syncPolicy } }).refreshed().step().patch).toEqual({
      operation: {
        ...{ ...OURS, retry, initiatedBy: { username: 'gitops-resync', automated: true } },
        sync: { revision: 'abc', syncOptions: ['A=b'], prune: false },
      },
      status: { operationState: null },
    });
  });

  const ofBad = (phase, operation?) => ({
    ...operationState(phase, 0, operation),
    syncResult: { revision: 'bad', source },
  });
  test.each([
    ['auto-sync passed over it', operationState('Succeeded', 0), 'bad', 'write Started a sync'],
    ['its auto-sync failed', ofBad('Failed'), 'bad', 'blocked RevisionNotDeployed'],
    ['that of the one before it failed', ofBad('Error'), 'later', 'blocked RevisionNotDeployed'],
    [
      'it had only a dry run',
      ofBad('Succeeded', { sync: { dryRun: true } }),
      'bad',
      'blocked RevisionNotDeployed',
    ],
    [
      'its sync ended with no result',
      { ...ofBad('Error'), syncResult: undefined },
      'bad',
      'blocked RevisionNotDeployed',
    ],
  ])('with manifest-generate-paths and a new revision, if %s', (_, operationState, revision, expected) => {
    const sync = { status: 'OutOfSync', revision };
    const player = play({
      mode: 'always',
      annotations: { 'argocd.argoproj.io/manifest-generate-paths': '.' },
      status: { sync, operationState, history: [{ revision: 'abc', source }] },
    });
    expect(verdict(player.refreshed({ sync }).step())).toBe(expected);
  });

  const history = (revision) => [{ revision, source }];
  const last = (sync) => operationState('Succeeded', 0, { sync });
  test.each([
    [
      'a dry run of a new revision',
      { ...OUT_OF_SYNC, operationState: last({ dryRun: true }), history: history('older') },
      false,
    ],
    [
      'a partial sync to it',
      { ...OUT_OF_SYNC, operationState: last({ resources: [{}] }), history: history('older') },
      false,
    ],
    ['a commit that left it Synced', { operationState: undefined, history: history('older') }, true],
    [
      'a partial sync at the deployed one',
      { operationState: last({ resources: [{}] }), history: history('abc') },
      true,
    ],
    ['no sync at all', { operationState: undefined }, false],
    [
      'our own failed sync, with the history off',
      { operationState: operationState('Failed', 0, OURS) },
      true,
    ],
  ])('after %s', (_, status, allowed) => {
    const step = play({ spec: { syncPolicy: {} }, status, mode: 'always' })
      .refreshed()
      .step();
    expect(verdict(step)).toBe(allowed ? 'write Started a sync' : 'blocked RevisionNotDeployed');
  });

  test('does not undo a rollback from the revision that it was Synced at', () => {
    const rollback = { ...operationState('Succeeded', 2), syncResult: { revision: 'older', source } };
    const app = play({ spec: { syncPolicy: {} }, mode: 'always' }).refreshed();
    expect(verdict(app.see({ operationState: rollback, reconciledAt: at(9) }).step())).toBe(
      'blocked RevisionNotDeployed',
    );
  });

  test('is not prevented by empty fields in the spec, which Argo CD does not copy', () => {
    const spec = { source: { ...source, directory: { recurse: false, jsonnet: {} }, chart: '' } };
    expect(verdict(play({ spec }).refreshed().step())).toBe('write Started a sync');
  });

  test("follows somebody's sync of the old manifests, once a later comparison shows the need", () => {
    const player = play().refreshed({
      ...OUT_OF_SYNC,
      operationState: operationState('Succeeded', 5),
      reconciledAt: at(5),
    });
    expect(verdict(player.step())).toBe('progress Comparing');
    expect(verdict(player.see({ reconciledAt: at(6) }).step())).toBe('write Started a sync');
  });
});

describe('the outcome', () => {
  const health = (status) => ({ health: { status } });
  const leftover = { status: 'OutOfSync', requiresPruning: true };
  const stillDiffers = { ...OUT_OF_SYNC, reconciledAt: at(6) };
  test.each([
    ['healthy', {}, {}, 'done Deployed'],
    ['rolling out', {}, health('Progressing'), 'progress RollingOut'],
    ['newly degraded', {}, health('Degraded'), 'failed Degraded'],
    ['as unhealthy as before', health('Progressing'), health('Progressing'), 'done Applied'],
    [
      'Synced, but a hook failed',
      {},
      { operationState: operationState('Failed', 5, OURS) },
      'failed SyncFailed',
    ],
    ['still different', {}, stillDiffers, 'progress Comparing'],
    ['as different as before', OUT_OF_SYNC, stillDiffers, 'done Applied'],
    ['a new leftover', {}, { ...OUT_OF_SYNC, resources: [leftover] }, 'blocked PruneNeeded'],
    ['an invalid spec', {}, { conditions: [{ type: 'InvalidSpecError' }] }, 'failed InvalidSpecError'],
  ])('%s', (_, status, result, expected) => {
    const player = play({ status, mode: 'always' }).synced(result);
    expect(verdict(player.step())).toBe(expected);
    expect(player.kept()).not.toContain('hunter2');
  });

  test('a leftover that was tolerated before is neither drift nor a fault', () => {
    const tolerated = { ...OUT_OF_SYNC, resources: [leftover] };
    const player = play({ status: tolerated }).refreshed({ resources: [leftover, { status: 'OutOfSync' }] });
    expect(verdict(player.step())).toBe('write Started a sync');
    player.see({ ...tolerated, operationState: operationState('Succeeded', 5, OURS) });
    expect(verdict(player.step())).toBe('done Deployed');
  });
});

describe('sync windows', () => {
  const handsOver = (options) => !play(options).refreshed().step().patch.operation;
  const everyApp = [{ applications: ['*'] }];

  test.each([
    [{ applications: ['web'] }, true],
    [{ applications: ['w*b'] }, true],
    [{ applications: ['we*eb', 'db-*', '*x*'] }, false],
    [{ applications: ['{web,db}'] }, true],
    [{ applications: ['db'], namespaces: ['sh*'] }, true],
    [{ applications: ['db'], namespaces: ['sh*'], andOperator: true }, false],
    [{ clusters: ['https://prod'] }, true],
    [{ clusters: ['https://test'] }, false],
    [{ clusters: ['a-name-that-may-be-its'] }, true],
    [{}, false],
  ])('%j may apply: %s', (window, applies) => {
    expect(handsOver({ projects: { default: [window] } })).toBe(applies);
  });

  test.each([
    [[], true],
    [['other'], true],
    [['none'], false],
  ])("another project's count with --argocd-global-projects %j: %s", (globalProjects, count) => {
    expect(handsOver({ projects: { default: [], other: everyApp }, globalProjects })).toBe(count);
  });

  test('a project that is not watched may have some', () => expect(handsOver({ projects: {} })).toBe(true));
});

describe('a gap is reported', () => {
  const plain = { source: { repoURL: 'r' } };
  test.each([
    ['for a plugin with no declared source', {}, 'NoSourcesDeclared'],
    [
      'for a plugin found by discovery',
      { spec: plain, status: { sourceType: 'Plugin' } },
      'NoSourcesDeclared',
    ],
    ['for a source hydrator', { spec: { sourceHydrator: {} } }, 'Hydrated'],
    ['not for a stock Application', { spec: plain }, undefined],
  ])('%s', (_, options, reason) => expect(play(options).describe().gap?.reason).toBe(reason));
});

describe('an ApplicationSet', () => {
  const [{ owners, related }] = argocd.create({ argocd: true, argocdGlobalProjects: [] });
  const set = (status = {}) => {
    const spec = { generators: [{ plugin: { configMapRef: { name: 'p' } } }] };
    return resource(owners[1], { metadata: { namespace: 'team', name: 'set' }, spec, status });
  };

  test.each([
    [['argocd'], 'argocd'],
    [['argocd', 'team'], 'team'],
    [[], 'team'],
  ])("with projects in %j finds a generator's ConfigMap in %s", (namespaces, expected) => {
    const projects = namespaces.map((namespace) =>
      resource(related[0], { metadata: { namespace, name: 'default' } }),
    );
    const view = { find: (kind, key) => projects.filter((project) => kind.indexKeys(project).includes(key)) };
    expect(owners[1].describe(set(), view).references).toMatchObject([
      { namespace: expected, declared: true },
    ]);
  });

  test('does not blame an old error on the request until it is overdue', () => {
    const failing = set({
      conditions: [{ type: 'ErrorOccurred', status: 'True', reason: 'Old', lastTransitionTime: at(0) }],
    });
    const { memo } = owners[1].step(failing, { token: 'token', memo: {} });
    const step = (overdue) =>
      verdict(owners[1].step(failing, { token: 'token', memo, written: true, overdue }));
    expect([step(false), step(true)]).toEqual(['progress Refreshing', 'failed Old']);
  });
});

test('--no-argocd gives no adapter', () => expect(argocd.create({ argocd: false })).toEqual([]));
