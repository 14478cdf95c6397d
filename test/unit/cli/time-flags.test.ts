import { expect, test } from 'vitest';
import { parseAge, parseSinceOrDate } from '../../../src/cli/time-flags.ts';

const HOUR = 3_600_000;

test.each([
  ['90d', 2160],
  ['1w1d12h', 204],
  ['1.5d', 36],
  [' 30m ', 0.5],
  ['0', 0],
])('the age %j is %d hours', (text, hours) => expect(parseAge(text)).toBe(hours * HOUR));

test.each(['', '90', 'd', '-1d', '3 days', '1y'])('the age %j is refused', (text) =>
  expect(() => parseAge(text)).toThrow('such as 90d'),
);

test.each([
  ['2h', '2030-01-31T10:00:00Z'],
  ['2030-01-02', '2030-01-02T00:00:00Z'],
  ['2030-01-02T03:04:05+01:00', '2030-01-02T02:04:05Z'],
])('--since %s is %s', (text, time) =>
  expect(parseSinceOrDate(text, Date.parse('2030-01-31T12:00:00Z'))).toBe(Date.parse(time)),
);

test.each(['2030-01-02T03:04', '01/02/2030', '2030-13-01', 'yesterday'])('--since %s is refused', (text) =>
  expect(() => parseSinceOrDate(text, 0)).toThrow('with its zone'),
);
