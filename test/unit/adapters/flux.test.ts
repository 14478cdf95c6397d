import { expect, test } from 'vitest';
import { flux } from '../../../adapters/flux/index.ts';
import { gistOf, reduced, requestWith, source, viewOf } from './resources.ts';

const [
  {
    owners: [RELEASE, KUSTOMIZATION],
  },
] = flux.create({ flux: true });
const REQUESTED = 'reconcile.fluxcd.io/requestedAt';
const FORCED = 'reconcile.fluxcd.io/forceAt';

const condition = (type: string, status: string, reason = '') => ({
  type,
  status,
  reason,
  message: 'hunter2',
});
const RUNS = {
  ready: [condition('Ready', 'True')],
  running: [condition('Reconciling', 'True'), condition('Ready', 'Unknown')],
  retrying: [condition('Reconciling', 'True'), condition('Ready', 'False', 'UpgradeFailed')],
  stalled: [condition('Stalled', 'True', 'RetriesExceeded'), condition('Ready', 'False', 'UpgradeFailed')],
  chartless: [condition('Ready', 'False', 'HelmChartNotReady')],
  dependent: [condition('Ready', 'False', 'DependencyNotReady')],
};

function object(
  type,
  { run = 'ready', requested, handled, revision = 1, generation = 1, version = 'v2', spec, status }: any = {},
) {
  const history = [{ version: revision, firstReconciled: `build ${revision}` }];
  return reduced(type, {
    apiVersion: `${type.group}/${version}`,
    metadata: {
      namespace: 'apps',
      name: 'web',
      generation,
      annotations: requested ? { [REQUESTED]: requested } : {},
    },
    spec,
    status: {
      observedGeneration: generation,
      conditions: RUNS[run],
      lastHandledReconcileAt: handled,
      history,
      ...status,
    },
  });
}

/** The step for an owner that was `noted` at the change, and is `now`. */
function stepOf(type, now, { noted = {}, memo = {}, ...request }: any = {}) {
  const view = viewOf([]);
  const note = type.note(object(type, noted), undefined, view);
  return type.step(object(type, now), requestWith({ memo: { ...note, ...memo }, ...request }), view);
}

const ANSWERED = { requested: 'token', handled: 'token' };
const SUSPENDED = { spec: { suspend: true } };
const FORCE = { settings: { 'flux-force': 'true' } };

test.each([
  ['is idle', {}, {}, 'write'],
  ['had failed before', { run: 'stalled' }, {}, 'write'],
  ['is between two retries', { run: 'retrying' }, {}, 'write'],
  ['is in mid-run', { run: 'running' }, {}, 'wait/RunUnderWay'],
  ['is suspended', SUSPENDED, {}, 'wait/Suspended'],
  ['is suspended, and has acknowledged the token', { ...SUSPENDED, ...ANSWERED }, {}, 'wait/Suspended'],
  ['was resumed and has upgraded', { generation: 2, revision: 2 }, { noted: SUSPENDED }, 'done/Deployed'],
  [
    'was resumed, and its status is behind',
    { generation: 2, status: { observedGeneration: 1 } },
    { noted: SUSPENDED },
    'progress',
  ],
  ['was resumed, and must be forced', { generation: 2 }, { noted: SUSPENDED, ...FORCE }, 'write'],
  ['has our token', { requested: 'token' }, {}, 'progress'],
  ['has handled it, and runs', { ...ANSWERED, run: 'running' }, {}, 'progress'],
  ['has handled it, with a new revision', { ...ANSWERED, revision: 2 }, {}, 'done/Deployed'],
  ['has handled it, with the same revision', ANSWERED, {}, 'done/Unchanged'],
  [
    'has handled it, and Git has removed the annotation',
    { handled: 'token', revision: 2 },
    {},
    'done/Deployed',
  ],
  ['has handled it, and retries', { ...ANSWERED, run: 'retrying' }, {}, 'failed/UpgradeFailed'],
  ['has handled it, and has given up', { ...ANSWERED, run: 'stalled' }, {}, 'failed/RetriesExceeded'],
  [
    'has handled it, and waits for another',
    { ...ANSWERED, run: 'dependent' },
    {},
    'progress/DependencyNotReady',
  ],
  ['waits for its chart, in Flux 2.2', { ...ANSWERED, run: 'chartless' }, {}, 'progress/HelmChartNotReady'],
  ['has a later token in place of ours', { requested: 'later' }, { written: true }, 'progress'],
  [
    'has another token, and ours may never have arrived',
    { requested: 'other', handled: 'other' },
    { started: true },
    'write',
  ],
  [
    'has the old token back from Git',
    { requested: 'old', handled: 'old' },
    { written: true, memo: { replaced: 'old' } },
    'write',
  ],
  ['has used up the token without the force', ANSWERED, FORCE, 'write'],
  [
    'has handled the force',
    { ...ANSWERED, status: { lastHandledForceAt: 'token' } },
    FORCE,
    'done/Unchanged',
  ],
])('a HelmRelease that %s', (_, now, request, expected) => {
  const step = stepOf(RELEASE, now, request);
  expect(gistOf(step)).toBe(expected);
  expect(JSON.stringify(step)).not.toContain('hunter2');
});

test.each([
  ['by default', {}, {}, { [REQUESTED]: 'token' }],
  ['with flux-force', {}, FORCE, { [REQUESTED]: 'token', [FORCED]: 'token' }],
  ['with flux-force on the oldest API', { version: 'v2beta1' }, FORCE, { [REQUESTED]: 'token' }],
  ['to force again', ANSWERED, FORCE, { [REQUESTED]: 'token.7', [FORCED]: 'token.7' }],
])("a HelmRelease's trigger %s", (_, now, request, annotations) => {
  expect(stepOf(RELEASE, now, request).patch).toEqual({ metadata: { annotations } });
});

test.each([
  ['another build', { revision: 2 }, 'done/Applied'],
  ['another build, with spec.wait', { revision: 2, spec: { wait: true } }, 'done/Deployed'],
  ['the same build', {}, 'done/Unchanged'],
  ['no history, as in an older Flux', { status: { history: undefined } }, 'done/Applied'],
])('a Kustomization that has handled the request with %s', (_, now, expected) => {
  expect(gistOf(stepOf(KUSTOMIZATION, { ...ANSWERED, ...now }))).toBe(expected);
});

test.each([
  ['is idle', {}, false],
  ['has a new revision', { revision: 2 }, true],
  ['is in mid-run', { run: 'running' }, true],
  ['was suspended in mid-run', { run: 'running', ...SUSPENDED }, false],
])('whether a HelmRelease that %s may have read its sources', (_, now, expected) => {
  const memo = RELEASE.note(object(RELEASE), undefined, viewOf([]));
  expect(RELEASE.mayHaveRead!(object(RELEASE, now), memo)).toBe(expected);
});

const SOPS = { decryption: { secretRef: { name: 'values' } } };

test.each([
  ['valuesFrom', RELEASE, { spec: { valuesFrom: [source] } }, [{ key: 'values.yaml', format: 'yaml' }]],
  [
    'a valuesKey',
    RELEASE,
    { spec: { valuesFrom: [{ ...source, valuesKey: 'db', optional: true }] } },
    [{ key: 'db', format: 'yaml', optional: true }],
  ],
  [
    'a targetPath',
    RELEASE,
    { spec: { valuesFrom: [{ ...source, targetPath: 'db' }] } },
    [{ key: 'values.yaml' }],
  ],
  [
    'a kubeconfig while Ready',
    RELEASE,
    { spec: { kubeConfig: { secretRef: { name: 'values', key: 'value' } } } },
    [{ key: 'value', passive: true }],
  ],
  ['substituteFrom', KUSTOMIZATION, { spec: { postBuild: { substituteFrom: [source] } } }, [{}]],
  ['a decryption key while Ready', KUSTOMIZATION, { spec: SOPS }, [{ passive: true }]],
  ['a decryption key while failing', KUSTOMIZATION, { spec: SOPS, run: 'retrying' }, [{ passive: false }]],
  ['decryption without a Secret', KUSTOMIZATION, { spec: { decryption: {} } }, []],
])('the references of %s', (_, type, fields, parts) => {
  expect(type.describe(object(type, fields), viewOf([])).references).toEqual(
    parts.map((part) => ({ ...source, ...part })),
  );
});

const RETRY = 'token.retry';
const RETRIED = { memo: { retried: true, replaced: 'token' } };

test.each([
  ['is forced on a HelmRelease', RELEASE, {}, {}, { [REQUESTED]: RETRY, [FORCED]: RETRY }],
  ['is a plain request to a Kustomization', KUSTOMIZATION, {}, {}, { [REQUESTED]: RETRY }],
  ['is offered again if a crash kept it from the owner', KUSTOMIZATION, {}, RETRIED, { [REQUESTED]: RETRY }],
  ['is over once it is handled', RELEASE, { requested: RETRY, handled: RETRY }, RETRIED, undefined],
  [
    'is over if another token has replaced it',
    RELEASE,
    { requested: 'later', handled: 'later' },
    { ...RETRIED, written: true },
    undefined,
  ],
])('the retry after a failure %s', (_, type, now, request, annotations) => {
  const step = stepOf(type, { ...ANSWERED, run: 'stalled', ...now }, request);
  expect([step.action, step.retry?.patch.metadata.annotations]).toEqual(['failed', annotations]);
});
