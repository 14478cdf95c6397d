import { describe, expect, test } from 'vitest';
import { gistOf, source } from '../resources.ts';
import { chart, failing, MASKED, numbered, stepOf, workspace } from './workspace.ts';

const STRATEGY = 'gitops-resync.io/fleet-strategy';

const NEW_ID = { deploymentID: 'two' };
const APPLIED = { appliedDeploymentID: 'two', release: 'web:2' };

describe('strategy owner', () => {
  test.each([
    ['is deployed', {}, {}, 'write'],
    ['is paused', { spec: { paused: true } }, {}, 'wait/Paused'],
    ['has a paused GitRepo', { top: { spec: { paused: true } } }, {}, 'wait/Paused'],
    ['is off schedule', { spec: { offSchedule: true } }, {}, 'wait/OffSchedule'],
    ['waits for its options', { spec: { waitingForValues: true } }, {}, 'wait/WaitingForValues'],
    ['is behind a held rollout', { spec: { stagedDeploymentID: 'two' } }, {}, 'wait/RolloutHeld'],
    ['has no Bundle', { bundle: null }, {}, 'blocked/ParentNotFound'],
    ['has no GitRepo', { top: null }, {}, 'blocked/ParentNotFound'],
    ['is masked by its target', MASKED, {}, 'blocked/TargetMasked'],
    ['seems masked in the cache', MASKED, { isLive: () => false }, 'read'],
    ['has as many bystanders as are allowed', { bystanders: 2 }, {}, 'write'],
    ['has one more', { bystanders: 3 }, {}, 'blocked/TooManyBystanders'],
    [
      'has one more, and asks for this strategy',
      { bystanders: 3 },
      { settings: { 'fleet-strategy': 'owner' } },
      'write',
    ],
    ['has a pinned chart', chart({ version: 'v1.2.3-rc.1' }), {}, 'write'],
    ['has a chart archive', chart({ repo: '', chart: 'https://charts.invalid/a.tgz' }), {}, 'write'],
    ['has a range of chart versions', chart({ version: '^1.2.3' }), {}, 'blocked/ChartNotPinned'],
    [
      'has a Job on a new commit',
      { top: { status: { commit: 'b' } }, bundle: { labels: { 'repo-name': 'top', commit: 'a' } } },
      {},
      'wait/JobRunning',
    ],
    [
      'has had such a Job for too long',
      { top: { status: { commit: 'b' } }, bundle: { labels: { 'repo-name': 'top', commit: 'a' } } },
      { overdue: true },
      'write',
    ],
    ['has our raise on its way', { top: numbered(1) }, { memo: { bumped: true } }, 'progress'],
    ["has somebody else's raise on its way", { top: numbered(1) }, {}, 'progress/Redeploying'],
    ['is being redeployed', { spec: NEW_ID }, { memo: { bumped: true } }, 'progress'],
    ['has been redeployed', { spec: NEW_ID, status: APPLIED }, {}, 'done/Deployed'],
    [
      'has another ID, and the same release',
      { spec: NEW_ID, status: { appliedDeploymentID: 'two' } },
      {},
      'write',
    ],
    ['is not ready again', { spec: NEW_ID, status: { ...APPLIED, ready: false } }, {}, 'progress/NotReady'],
    [
      'shows the readiness of the revision before',
      { spec: NEW_ID, options: { forceSyncGeneration: 1 }, status: APPLIED },
      {},
      'progress/NotReady',
    ],
    [
      'could not be monitored',
      { spec: NEW_ID, status: { ...APPLIED, ...failing('Monitored', 'hunter2') } },
      {},
      'progress/NotReady',
    ],
    [
      'was not ready before either',
      { spec: NEW_ID, status: { ...APPLIED, ready: false } },
      { memo: { wasReady: false } },
      'done/Deployed',
    ],
    [
      'has a memo of the first release',
      { spec: NEW_ID, status: { ...APPLIED, ready: false } },
      { memo: { wasReady: undefined } },
      'done/Deployed',
    ],
    ['has had its raise taken back', {}, { memo: { awaited: 1 } }, 'failed/Reverted'],
    ['may never have got our raise', {}, { memo: { raising: 1 } }, 'write'],
    [
      'could not be installed',
      { spec: NEW_ID, status: { ...APPLIED, ...failing('Installed', 'hunter2') } },
      {},
      'failed/InstallFailed',
    ],
    [
      'could not be rendered',
      { spec: NEW_ID, status: failing('Deployed', 'template: hunter2') },
      {},
      'failed/DeployFailed',
    ],
    [
      'still shows an older failure',
      { spec: NEW_ID, status: failing('Deployed', 'hunter2') },
      { memo: { failedAt: 'now' } },
      'progress/StillRetrying',
    ],
    [
      'lacks its Content for a moment',
      { spec: NEW_ID, status: failing('Deployed', 'contents.fleet.cattle.io "s-1" not found') },
      {},
      'progress/Redeploying',
    ],
    [
      'waits for another Bundle',
      { spec: NEW_ID, status: failing('Deployed', 'dependent bundle(s) are not ready') },
      {},
      'wait/DependencyNotReady',
    ],
  ])('a BundleDeployment that %s', (_, now, request, expected) => {
    const step = stepOf(now, request);
    expect(gistOf(step)).toBe(expected);
    expect(JSON.stringify(step)).not.toContain('hunter2');
  });

  test.each([
    [
      'a GitRepo',
      { top: numbered(41), bundle: numbered(41), options: { forceSyncGeneration: 41 } },
      {},
      'GitRepo',
      42,
      undefined,
    ],
    [
      'a GitRepo, past a number raised on the Bundle',
      { options: { forceSyncGeneration: 7 } },
      {},
      'GitRepo',
      8,
      undefined,
    ],
    [
      'a GitRepo whose Job failed',
      { top: numbered(1, { status: { gitJobStatus: 'Failed' } }) },
      {},
      'GitRepo',
      2,
      'JobFailed',
    ],
    ['a GitRepo whose Job was lost', { top: numbered(1) }, { overdue: true }, 'GitRepo', 2, 'JobLost'],
    ['a HelmOp', chart({ version: '1.0.0' }), {}, 'HelmOp', 1, undefined],
    ['a Bundle that nothing owns', { parent: null }, {}, 'Bundle', 1, undefined],
  ])('raises the number of %s', (_, now, request, kind, forceSyncGeneration, retrying) => {
    const step = stepOf(now, request);
    expect([step.target.type.kind, step.patch, step.retrying?.reason]).toEqual([
      kind,
      { spec: { forceSyncGeneration } },
      retrying,
    ]);
  });
});

describe('strategy deployment', () => {
  const CLEARED = { appliedDeploymentID: undefined };
  const sent = (reset: string, more = {}) => ({ memo: { reset }, ...more });

  test.each([
    ['is deployed', {}, {}, 'write', { appliedDeploymentID: null, syncGeneration: null }],
    [
      'has no syncGeneration to unset',
      { status: { syncGeneration: undefined } },
      {},
      'write',
      { syncGeneration: -1 },
    ],
    [
      'may never have got our write',
      {},
      sent('sending'),
      'write',
      { appliedDeploymentID: null, syncGeneration: null },
    ],
    [
      'backs off from a failure',
      { status: { ...CLEARED, ...failing('Deployed', 'timeout') } },
      {},
      'write',
      { syncGeneration: null },
    ],
    [
      'was woken from that already',
      { status: { ...CLEARED, ...failing('Deployed', 'timeout') } },
      { memo: { nudged: true } },
      'failed/DeployFailed',
      undefined,
    ],
    ['shows our write', { status: CLEARED }, sent('sending'), 'progress', undefined],
    ['is being redeployed by it', { status: CLEARED }, sent('sent'), 'progress', undefined],
    ['has ignored it', { status: CLEARED }, sent('sent', { overdue: true }), 'failed/NotTakenUp', undefined],
    ['has been redeployed by it', { status: { release: 'web:2' } }, sent('sent'), 'done/Deployed', undefined],
    ['is in the middle of an earlier deploy', { status: CLEARED }, {}, 'wait/DeployUnderWay', undefined],
    ['is paused', { spec: { paused: true } }, {}, 'wait/Paused', undefined],
    ['is behind a held rollout', { spec: { stagedDeploymentID: 'two' } }, {}, 'wait/RolloutHeld', undefined],
  ])('a BundleDeployment that %s', (_, now, request, expected, status) => {
    const step = stepOf({ ...now, flags: { fleetStrategy: 'deployment' } }, request);
    expect([gistOf(step), step.patch?.status, step.subresource]).toEqual([
      expected,
      status,
      status && 'status',
    ]);
  });
});

describe('the description', () => {
  const unplaced = { helm: { valuesFrom: [{ configMapKeyRef: { name: 'values', key: 'own' } }] } };
  const copied = { namespace: 'shop', downstreamResources: [{ kind: 'secret', name: 'values' }] };
  const edge = { labels: { cluster: 'edge' }, flags: { fleetDownstream: true } };

  test.each([
    [
      'takes the namespace of a reference',
      {},
      { references: [{ ...source, key: 'values.yaml' }], target: { name: 'top' } },
    ],
    [
      'else that of the release',
      { options: { ...unplaced, namespace: 'a', defaultNamespace: 'b' } },
      { references: [{ kind: 'ConfigMap', namespace: 'a', key: 'own' }] },
    ],
    [
      'else its default one',
      { options: { ...unplaced, defaultNamespace: 'b' } },
      { references: [{ namespace: 'b' }] },
    ],
    ['else "default"', { options: unplaced }, { references: [{ namespace: 'default' }] }],
    [
      'leaves a copy to Fleet',
      { options: copied, marks: { 'fleet.cattle.io/bundledeployment': 'web' } },
      { references: [{ namespace: 'shop', passive: true }] },
    ],
    ['follows the original where Fleet makes no copies', { options: copied }, { references: [source] }],
    [
      "puts the Bundle's annotations over the GitRepo's",
      {
        top: { annotations: { [STRATEGY]: 'owner', 'gitops-resync.io/hold': 'true' } },
        bundle: { annotations: { [STRATEGY]: 'deployment' } },
      },
      { annotations: { hold: 'true', 'fleet-strategy': 'deployment' }, target: undefined },
    ],
    [
      'is unwatched in another cluster',
      { labels: edge.labels },
      { unwatched: { reason: 'ClusterNotWatched' } },
    ],
    [
      'is unwatched in one without a kubeconfig',
      { ...edge, cluster: {} },
      { unwatched: { reason: 'ClusterNotWatched' } },
    ],
    [
      "names a cluster's kubeconfig",
      { ...edge, cluster: { kubeConfigSecret: 'access' } },
      { cluster: { name: 'ws/edge', kubeconfig: { namespace: 'ws', name: 'access' }, refusal: undefined } },
    ],
    [
      'refuses one that Fleet would',
      { ...edge, cluster: { kubeConfigSecret: 'access', kubeConfigSecretNamespace: 'bank' } },
      { cluster: { refusal: expect.stringContaining('bank') } },
    ],
  ])('%s', (_, fields, expected) => {
    const { type, owner, view } = workspace(fields);
    expect(type.describe(owner, view)).toMatchObject(expected);
  });
});

test.each([
  ['is as it was', {}, false],
  ['has another ID', { spec: NEW_ID, status: APPLIED }, true],
  ['has another release', { status: { release: 'web:2' } }, true],
  ['is in mid-deploy', { status: { appliedDeploymentID: undefined } }, true],
  ['is unapplied, and paused', { spec: { paused: true }, status: { appliedDeploymentID: undefined } }, false],
])('whether a BundleDeployment that %s may have read its sources', (_, now, expected) => {
  const { type, owner } = workspace(now);
  expect(type.mayHaveRead!(owner, { id: 'one', release: 'web:1' })).toBe(expected);
});
