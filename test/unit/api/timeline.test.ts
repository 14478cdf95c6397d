import { expect, test } from 'vitest';
import { changesIn, formatChange } from '../../../src/api/timeline.ts';

const at = Date.parse('2030-01-01T00:00:10Z');
const from = new Map([['password', 'Nd1ll7vP']]);

test.each([
  ['2030-01-01T00:00:10Z - password=Nd1ll7vP', { at, from }],
  ['2030-01-01T00:00:10Z = password=Nd1ll7vP', { at, notBefore: at, from }],
  [
    '2030-01-01T00:00:10.500Z 2030-01-01T00:00:09Z password=Nd1ll7vP',
    { at: at + 500, notBefore: at - 1000, from },
  ],
])('the stored form of a change stays the same: %s', (line, change) => {
  expect(formatChange(change)).toBe(line);
  expect(changesIn({ changes: [line] } as any)).toEqual([change]);
});
