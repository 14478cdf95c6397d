// What users have stored must open in every later release. Add to these values; never change them.
import { expect, it } from 'vitest';
import { Digester } from '../../../src/api/digest.ts';
import { recordName, statusSchema } from '../../../src/api/resync.ts';
import { readStatus } from '../../../src/api/stored-status.ts';

it('format 1 digests stay the same', () => {
  const digester = new Digester(Buffer.alloc(32, 7));
  const payload = { metadata: { resourceVersion: '1' }, data: { a: btoa('one'), b: btoa('two') } };
  const snapshot = digester.snapshot('', { kind: 'Secret', namespace: 'apps', name: 'values' }, payload);
  expect([digester.of(snapshot, { key: 'a' }), digester.of(snapshot, {})]).toEqual([
    '1.YB7C6n3L.QiyNDLTAdJAqOQp0e9Bv_OrP',
    '1.YB7C6n3L.0eEUmul2fiuiIl48V4TKfgV3',
  ]);
});

it('record names stay the same, and fit any owner', () => {
  const release = { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' };
  expect(recordName({ ...release, name: 'web' })).toBe('helmrelease-web-4ada0017');
  const long = ['a', 'b'].map((end) => recordName({ ...release, name: `${'x.'.repeat(120)}${end}` }));
  expect(long[0]).toMatch(/^[a-z][-a-z0-9]{0,61}[a-z0-9]$/);
  expect(long[0]).not.toBe(long[1]);
});

it('a v1alpha1 status opens whole', () => {
  const at = '2030-01-01T00:00:00.000Z';
  const source = { kind: 'ConfigMap', namespace: 'apps', name: 'values' };
  const status = {
    phase: 'Resyncing',
    reason: 'Triggered',
    message: 'ConfigMap apps/values changed.',
    ownerUID: 'c0ffee',
    keptDownstream: true,
    references: [
      { ...source, key: 'a', digest: 'absent', resourceVersion: '', requested: '1.k.d', missingSince: at },
      {
        ...source,
        binary: true,
        except: ['b'],
        digest: '1.k.e',
        resourceVersion: '7',
        created: true,
        ignored: true,
        discovered: true,
      },
    ],
    request: {
      ...{ token: 't', causes: [source], sourceVersion: '7', memo: { output: '3' } },
      ...{ since: at, burstAt: at, changedAt: at, startedAt: at, waitingSince: at },
      ...{ forced: true, manual: true, created: true, unnoted: true },
    },
    lastChange: { source: 'ConfigMap apps/values', at },
    lastTriggerAt: at,
    lastResync: { reason: 'Deployed', message: 'Done.', at },
    handledTrigger: 'x',
  };
  expect(statusSchema.parse(status)).toEqual(status);
  expect(readStatus(status, 0)).toEqual({ status: { ...status, stage: 'triggered' } });
});

it.each([
  ['Current', 'Deployed', undefined],
  ['Pending', 'Held', undefined],
  ['Resyncing', 'Retrying', 'patch-failed'],
  ['Resyncing', 'RollingOut', undefined],
  ['Blocked', 'SourceMissing', 'source-missing'],
  ['Blocked', 'SourceUnreadable', 'source-unreadable'],
  ['Blocked', 'TooManyReferences', 'unobserved'],
  ['Blocked', 'ManualSync', undefined],
  ['Failed', 'AdapterError', 'unobserved'],
  ['Failed', 'Refused', 'patch-failed'],
  ['Failed', 'ConfirmTimeout', undefined],
  ['Failed', 'UpgradeFailed', 'tool-failed'],
])('a status without a stage that says %s/%s is at %s', (phase, reason, stage) => {
  const at = '2030-01-01T00:00:00.000Z';
  const request = { token: 't', causes: [], since: at, burstAt: at, changedAt: at, startedAt: at };
  const status = { phase, reason, message: '', ownerUID: 'uid', references: [], request };
  expect(readStatus(status, 0)).toEqual({ status: { ...status, stage } });
});
