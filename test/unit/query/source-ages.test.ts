import { expect, test } from 'vitest';
import { formatChange } from '../../../src/api/timeline.ts';
import { ageOfContent, dataWrittenAt } from '../../../src/query/source-ages.ts';

const day = (n: number) => Date.UTC(2030, 0, n);
const iso = (n: number) => new Date(day(n)).toISOString();
const stored = (fields: object) => [{ resourceVersion: '7', ...fields }] as any;
const changed = (at: number, notBefore?: number) =>
  stored({
    changes: [
      formatChange({ at: day(at), notBefore: notBefore && day(notBefore), from: new Map([['a', 'b']]) }),
    ],
  });

test.each([
  ['never written again', 1, [], [1, undefined, 'creation']],
  ['written since', 5, [], [5, 'atLeast', 'last write']],
  ['without field managers', undefined, [], [1, 'atMost', 'creation']],
  ['changed under watch, and labelled later', 9, changed(3, 3), [3, undefined, 'record']],
  ['changed while the controller was down', undefined, changed(4, 2), [4, 'atLeast', 'record']],
  [
    'unchanged since its baseline, and labelled later',
    9,
    stored({ since: iso(2) }),
    [2, 'atLeast', 'record'],
  ],
  [
    'written after its record',
    9,
    stored({ since: iso(2), resourceVersion: '6' }),
    [9, 'atLeast', 'last write'],
  ],
])('a source that was %s', (_, written, recorded, [since, bound, knownBy]) => {
  const times = { resourceVersion: '7', createdAt: day(1), writtenAt: written && day(written) };
  expect(ageOfContent(times, recorded)).toEqual({ since: day(since as number), bound, knownBy });
});

test('a manager that owns no data does not date the content', () => {
  const managedFields = [
    { time: iso(2), fieldsV1: { 'f:data': {} } },
    { time: iso(8), fieldsV1: { 'f:metadata': {} } },
  ];
  expect(dataWrittenAt({ managedFields })).toBe(day(2));
});
