// The write-ahead protocol: what the record and the memory hold before a patch, and after each way that it can end.
import { describe, expect, test } from 'vitest';
import { timestamp } from '../../../src/api/resync.ts';
import {
  afterPatch,
  beforePatch,
  type PatchResult,
  whileDelayed,
} from '../../../src/plan/delivery/trigger.ts';

const NOW = Date.parse('2030-01-01T00:01:00Z');
const EARLIER = '2030-01-01T00:00:00.000Z';
const owner: any = { type: { group: 'g', kind: 'App' }, namespace: 'apps', name: 'web' };
const changed = { kind: 'Secret', namespace: 'apps', name: 'values' };

function trigger({ status: fields, request: more, write }: any = {}): any {
  const request = { token: 't', causes: [changed], since: EARLIER, memo: 'noted', ...more };
  const references = [{ ...changed, digest: 'new', resourceVersion: '5', requested: 'old' }];
  const status = {
    phase: 'Pending',
    reason: 'Debouncing',
    message: '',
    references,
    request,
    lastTriggerAt: EARLIER,
    ...fields,
  };
  const context = { owner, record: { resourceVersion: '1', status }, memory: { written: 't' }, now: NOW };
  return deepFreeze({
    context,
    status,
    request,
    write: { target: owner, summary: 'Asked', memo: 'sent', ...write },
  });
}

function deepFreeze(value: any) {
  if (typeof value === 'object' && value) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

function after(result: PatchResult, fields?: object, elapsed = 0): any {
  const wanted = trigger(fields);
  const { status, memory } = beforePatch(wanted, NOW).action;
  const record: any = { resourceVersion: '2', status };
  return afterPatch(wanted, { owner, record, memory, now: NOW + elapsed }, status, result);
}

describe('before a patch', () => {
  test('the record gets the request as started, with the new memo, and compares with the new content', () => {
    expect(beforePatch(trigger(), NOW).action.status).toMatchObject({
      ...{ phase: 'Resyncing', reason: 'Triggered', lastTriggerAt: timestamp(NOW) },
      request: { token: 't', memo: 'sent', startedAt: timestamp(NOW), waitingSince: timestamp(NOW) },
      references: [{ digest: 'new', requested: undefined }],
    });
  });

  test('nothing counts as written, and the draft stays as it was in case the save gets no answer', () => {
    const { memory, action } = beforePatch(trigger(), NOW);
    expect(memory).toEqual({ draft: { status: trigger().status, basedOn: '1' } });
    expect(action.memory.written).toBeUndefined();
  });

  test('a follow-up does not count for the interval', () => {
    expect(beforePatch(trigger({ write: { followUp: true } }), NOW).action.status.lastTriggerAt).toBe(
      EARLIER,
    );
  });

  test('a failure of the last patch stays on show, whatever its reason says', () => {
    const status = { phase: 'Failed', reason: 'Any', stage: 'patch-failed' };
    expect(beforePatch(trigger({ status }), NOW).action.status).toMatchObject(status);
  });
});

describe('after a patch', () => {
  const takenBack = {
    request: { memo: 'noted' },
    references: [{ requested: 'old' }],
    lastTriggerAt: EARLIER,
  };
  const carriedOn = {
    request: { memo: 'sent', startedAt: timestamp(NOW) },
    references: [{ requested: undefined }],
    lastTriggerAt: EARLIER,
  };

  test.each([
    ['rejected for good', { type: 'rejected', passing: false }, 0, 'Failed', 'Refused', takenBack, undefined],
    [
      'rejected for now',
      { type: 'rejected', passing: true },
      0,
      'Resyncing',
      'Retrying',
      takenBack,
      undefined,
    ],
    ['unanswered', { type: 'unanswered' }, 0, 'Resyncing', 'Retrying', carriedOn, 't'],
    ['unanswered for half a minute', { type: 'unanswered' }, 30_001, 'Failed', 'Refused', carriedOn, 't'],
  ])('that is %s', (_, result: any, elapsed, phase, reason, status, unanswered) => {
    const { memory, action } = after({ ...result, error: 'no' }, {}, elapsed);
    expect(action).toMatchObject({
      type: 'save',
      record: { resourceVersion: '2' },
      status: { phase, reason, ...status },
    });
    expect([memory.written, memory.unanswered]).toEqual([undefined, unanswered]);
    expect(action.reports.some(({ type }) => type === 'refused')).toBe(phase === 'Failed');
  });

  test('that conflicts, the request is taken back and the target is read', () => {
    expect(after({ type: 'conflict' })).toMatchObject({
      memory: { draft: { status: takenBack, basedOn: '2' } },
      action: { type: 'read', name: 'web' },
    });
  });

  test.each([
    [false, {}],
    [true, 'replan'],
  ])('that is accepted (a follow-up: %s), it counts as written', (followUp, next) => {
    const { memory, action } = after({ type: 'accepted' }, { write: { followUp } });
    expect([memory.written, memory.draft, action]).toEqual(['t', undefined, { type: 'defer', next }]);
  });
});

test.each([
  ['a long wait is written', {}, { type: 'save', status: { phase: 'Pending', reason: 'MinInterval' } }],
  ['a short one is not', { request: { since: timestamp(NOW) } }, { type: 'defer' }],
  [
    'a retry shows the failure',
    { write: { retrying: { reason: 'JobFailed', message: '' } } },
    { type: 'save', status: { phase: 'Failed', reason: 'JobFailed' } },
  ],
])('while a trigger waits for its turn, %s', (_, fields, action) => {
  const delay = { reason: 'MinInterval', waitingFor: 'time', until: NOW + 500 };
  expect(whileDelayed(trigger(fields), delay, NOW).action).toMatchObject({
    ...action,
    next: { requeueAt: NOW + 500 },
  });
});
