import { describe, expect, test } from 'vitest';
import { hasFloatingChart } from '../../../../adapters/fleet/charts.ts';
import { limitOf } from '../../../../adapters/fleet/partitions.ts';
import { gistOf, requestWith } from '../resources.ts';
import { chart, MASKED, stepOf, workspace } from './workspace.ts';

const AUTO = { flags: { fleetStrategy: 'auto' } };
const MEMO = { id: 'one', release: 'web:1' };
const WAITING = { request: { memo: MEMO, dueAt: 0 } };
const EDGE = { clusters: { edge: {} } };

const peers = (fields: object) => ({ peer: () => ({ held: false, settings: {}, missing: [], ...fields }) });
const repo = (spec: object, status = {}) => ({ top: { spec, status } });
const partitioned = (...partitions: object[]) => ({ bundle: { spec: { rolloutStrategy: { partitions } } } });
const managed = (manager: string, operation: string) => ({
  top: { managedFields: [{ manager, operation, fieldsV1: { 'f:spec': { 'f:forceSyncGeneration': {} } } }] },
});

describe('the way that strategy auto takes, and foretells', () => {
  test.each([
    ['it is the only BundleDeployment', {}, {}, 'Raise'],
    ['its sibling waits too', EDGE, WAITING, 'Raise'],
    [
      "its sibling's own raise never arrived",
      EDGE,
      { request: { memo: { ...MEMO, bumped: true } } },
      'Raise',
    ],
    ['its sibling has no change', EDGE, {}, 'SiblingUnchanged'],
    [
      'its sibling has been redeployed since',
      { clusters: { edge: { status: { release: 'web:2' } } } },
      WAITING,
      'SiblingUnchanged',
    ],
    ['its sibling is held', EDGE, { ...WAITING, held: true }, 'SiblingHeld'],
    ['its sibling is blocked', EDGE, { request: { memo: MEMO } }, 'SiblingNotDue'],
    [
      'its sibling is due after --max-delay',
      EDGE,
      { request: { memo: MEMO, dueAt: 60_000 } },
      'SiblingNotDue',
    ],
    ['its sibling is paused', { clusters: { edge: { spec: { paused: true } } } }, WAITING, 'SiblingNotDue'],
    [
      'its sibling goes by itself',
      EDGE,
      { ...WAITING, settings: { 'fleet-strategy': 'deployment' } },
      'SiblingNotDue',
    ],
    [
      'a cluster is out of view',
      { bundle: { status: { summary: { desiredReady: 2 } } } },
      {},
      'SiblingUnknown',
    ],
    ['polling is off', repo({ disablePolling: true }), {}, 'MayDeployCommit'],
    [
      'polling is off, at a fixed commit',
      repo({ disablePolling: true, revision: 'a'.repeat(40) }),
      {},
      'Raise',
    ],
    ['polling is off, at a tag', repo({ disablePolling: true, revision: 'v1' }), {}, 'MayDeployCommit'],
    ['polling is rare', repo({ pollingInterval: '1h0m0s' }), {}, 'MayDeployCommit'],
    ['polling is frequent', repo({ pollingInterval: '1m0s' }), {}, 'Raise'],
    ['polling has found a commit', repo({}, { commit: 'a', pollingCommit: 'b' }), {}, 'MayDeployCommit'],
    ['the last Job failed', repo({}, { gitJobStatus: 'Failed' }), {}, 'MayDeployCommit'],
    [
      "a Bundle's chart floats",
      { bundle: { spec: { helm: { repo: 'r', version: '1.x' } } } },
      {},
      'ChartNotPinned',
    ],
    ["a HelmOp's chart floats", chart({ version: '1.x' }), {}, 'ChartNotPinned'],
    ["a HelmOp's chart is pinned", chart({ version: '1.0.0' }), {}, 'Raise'],
    ['its target masks the number', MASKED, {}, 'TargetMasked'],
    ['the number is applied', managed('anyone', 'Apply'), {}, 'NumberManaged'],
    ['the number is set by Helm 3', managed('fleetagent', 'Update'), {}, 'NumberManaged'],
    ['the number was patched in', managed('kubectl-patch', 'Update'), {}, 'Raise'],
    ['its cluster is in no partition', partitioned({ clusterName: 'edge' }), {}, 'NotInPartition'],
    [
      'no selector of a partition fits its cluster',
      partitioned({ clusterSelector: { matchLabels: { a: 'b' } } }),
      {},
      'NotInPartition',
    ],
    [
      'only a cluster in no partition has no change',
      { ...EDGE, ...partitioned({ clusterName: 'local' }) },
      {},
      'Raise',
    ],
    ['its GitRepo is out of view', { top: null }, {}, 'ParentNotFound'],
  ])('when %s', (_, fields, peer, reason) => {
    const { type, owner, view } = workspace({ ...AUTO, ...fields });
    expect(type.forecast!(owner, requestWith(peers(peer)), view).reason).toBe(reason);
    const step = stepOf({ ...AUTO, ...fields }, peers(peer));
    expect([step.action, step.subresource]).toEqual(['write', reason === 'Raise' ? undefined : 'status']);
  });
});

test('a single redeploy that never arrived is not repeated once a raise is on its way', () => {
  const memo = { alone: true, reset: 'sending' };
  expect(stepOf({ ...AUTO, ...repo({ forceSyncGeneration: 1 }) }, { memo }).action).toBe('progress');
});

describe('a cluster in no partition', () => {
  const LEFT_OUT = partitioned({ clusterName: 'edge' });

  test("does not wait for a sibling's raise", () => {
    const step = stepOf({ ...AUTO, ...LEFT_OUT, ...repo({ forceSyncGeneration: 1 }) });
    expect([step.action, step.subresource]).toEqual(['write', 'status']);
  });

  test('is blocked under strategy owner', () => {
    expect(gistOf(stepOf(LEFT_OUT))).toBe('blocked/NotInPartition');
  });
});

describe('a single redeploy within a rolloutStrategy', () => {
  const DOWN = { status: { ready: false } };
  const named = (...names: string[]) => names.map((clusterName) => ({ clusterName }));
  const CANARY = { partitions: [{ clusterName: 'a', maxUnavailable: 0 }, ...named('local')] };

  test.each([
    ['no limit', {}, { a: DOWN, b: DOWN }, {}, 'write'],
    ['room', { maxUnavailable: 2 }, { a: DOWN, b: {} }, {}, 'write'],
    [
      'no room',
      { maxUnavailable: 2 },
      { a: DOWN, b: { status: { appliedDeploymentID: '' } } },
      {},
      'wait/RolloutLimit',
    ],
    ['a limit of 0', { maxUnavailable: 0 }, { a: {} }, {}, 'write'],
    [
      'a full partition',
      { partitions: [{ clusterSelector: {}, maxUnavailable: 1 }] },
      { a: DOWN },
      {},
      'wait/RolloutLimit',
    ],
    ['a finished canary', CANARY, { a: {} }, {}, 'write'],
    ['an unready canary', CANARY, { a: DOWN }, {}, 'wait/RolloutLimit'],
    ['a held canary', CANARY, { a: {} }, { request: { memo: MEMO } }, 'wait/RolloutLimit'],
    ['one partition that may fail', { ...CANARY, maxUnavailablePartitions: 1 }, { a: DOWN }, {}, 'write'],
    ['an unready later partition', { partitions: CANARY.partitions.toReversed() }, { a: DOWN }, {}, 'write'],
    [
      'an earlier partition that is about to go',
      { partitions: named('a', 'local') },
      { a: {} },
      WAITING,
      'wait/RolloutLimit',
    ],
  ])('with %s', (_, rolloutStrategy, clusters, peer, expected) => {
    const fields = {
      ...AUTO,
      ...repo({ disablePolling: true }),
      bundle: { spec: { rolloutStrategy } },
      clusters,
    };
    expect(gistOf(stepOf(fields, peers(peer)))).toBe(expected);
  });

  test('needs no room if it is unavailable already', () => {
    const bundle = { spec: { rolloutStrategy: { maxUnavailable: 1 } } };
    expect(gistOf(stepOf({ ...AUTO, ...DOWN, bundle, clusters: { a: DOWN } }))).toBe('write');
  });
});

test.each([
  [10, undefined, 10],
  [10, 3, 3],
  [10, 30, 10],
  [10, 0, 0],
  [10, '25%', 2],
  [3, '10%', 1],
  [10, '0%', 1],
  [10, '4', 4],
])('of %i clusters, a limit of %s is %i, as in Fleet', (count, limit, expected) => {
  expect(limitOf(count, limit)).toBe(expected);
});

test.each([
  [{}, false],
  [{ helm: { chart: './charts/web' } }, false],
  [{ helm: { repo: 'https://charts.invalid', chart: 'web', version: '1.2.3' } }, false],
  [{ helm: { repo: 'https://charts.invalid', chart: 'web' } }, true],
  [{ helm: { chart: 'oci://registry.invalid/web', version: '~1.2' } }, true],
  [{ helm: { chart: 'https://charts.invalid/web-1.2.3.tgz' } }, false],
  [{ helm: { chart: 'git::https://git.invalid/charts//web?ref=main' } }, true],
  [{ helm: { repo: 'r', version: '1.2.3' }, targets: [{ helm: { version: '2.x' } }] }, true],
  [{ resources: [{ name: 'web/charts/redis-1.0.0.tgz' }] }, true],
  [{ resources: [{ name: 'charts/redis-1.0.0.tgz' }], helm: { disableDependencyUpdate: true } }, false],
  [{ resources: [{ name: '.chart/0f/web/charts/redis-1.0.0.tgz' }] }, false],
  [{ contentsId: 'in-a-registry' }, true],
])('whether the charts of %j could move', (spec, expected) => {
  expect(hasFloatingChart(spec)).toBe(expected);
});
