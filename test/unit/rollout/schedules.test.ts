import { expect, test } from 'vitest';
import { startsOf } from '../../../src/rollout/windows.ts';

// It counts from Friday, 1 January 2027.
test.each([
  ['0/15 * * * *', '01-01T00:15 01-01T00:30 01-01T00:45 01-01T01:00'],
  ['5,40/15 1/12 * * *', '01-01T01:05 01-01T01:40 01-01T01:55 01-01T13:05'],
  ['0 0 20/10 * *', '01-20T00:00 01-30T00:00 02-20T00:00 03-20T00:00'],
  ['0 0 1 FEB/5 *', '02-01T00:00 07-01T00:00 12-01T00:00 02-01T00:00'],
  ['0 0 * * 1/2', '01-04T00:00 01-06T00:00 01-08T00:00 01-11T00:00'],
  ['0 0 * * SUN/3', '01-02T00:00 01-03T00:00 01-06T00:00 01-09T00:00'],
  ['0 0 ? * MON', '01-04T00:00 01-11T00:00 01-18T00:00 01-25T00:00'],
  ['0 0 */1 * MON', '01-04T00:00 01-11T00:00 01-18T00:00 01-25T00:00'],
  ['10-30/20 0 * * *', '01-01T00:10 01-01T00:30 01-02T00:10 01-02T00:30'],
])('%s starts when it does in Kubernetes', (schedule, expected) => {
  const next = startsOf({ schedule, timeZone: 'UTC' });
  let time = Date.parse('2027-01-01T00:00:00Z');
  const starts = Array.from({ length: 4 }, () => new Date((time = next(time))).toISOString().slice(5, 16));
  expect(starts.join(' ')).toBe(expected);
});
