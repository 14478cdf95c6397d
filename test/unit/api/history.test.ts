import fc from 'fast-check';
import { expect, test } from 'vitest';
import { closeEntry, formatEntry, openEntry, parseEntry } from '../../../src/api/history.ts';
import { withOutcome } from '../../../src/plan/changes/history-entries.ts';

const at = '2030-01-01T00:00:00.000Z';

test.each([
  [
    `${at} Secret/shop/db a,b,+3 100%25%20c%2B%2B Deployed 1.5 7`,
    { at, cause: 'Change', source: 'Secret shop/db', keys: ['a', 'b'], moreKeys: 3, manager: '100% c++' },
    { outcome: 'Deployed', seconds: 1.5, revision: '7' },
  ],
  [`${at} Trigger - - Superseded 0`, { at, cause: 'Trigger' }, { outcome: 'Superseded', seconds: 0 }],
] as [string, any, any][])('the stored form stays the same: %s', (line, entry, ending) => {
  expect(parseEntry(line)).toEqual({ ...entry, ...ending });
  expect(closeEntry(formatEntry(entry), ending)).toBe(line);
});

test('no text in a column is taken for another column', () => {
  const unit = fc.constantFrom(' ', ',', '-', '/', '%', '%20', '+', '1', '\n', 'é', 'a');
  const text = fc.string({ unit, minLength: 1 });
  fc.assert(
    fc.property(text, text, text, fc.array(text, { minLength: 1 }), (name, manager, revision, keys) => {
      const entry = { at, cause: 'Change' as const, source: `Secret shop/${name}`, keys, manager };
      const ending = { outcome: manager, seconds: 1, revision };
      const line = formatEntry(entry);
      expect(openEntry(line)).toEqual(entry);
      expect(openEntry(closeEntry(line, ending))).toBeUndefined();
      expect(parseEntry(closeEntry(line, ending))).toEqual({ ...entry, ...ending });
    }),
  );
});

test.each([
  '',
  at,
  'then Trigger - -',
  `${at} Whim - -`,
  `${at} Trigger -`,
  `${at} Trigger - - Deployed some`,
])('a damaged line is not read, and is left as it is: %j', (line) => {
  expect(parseEntry(line)).toBeUndefined();
  expect(withOutcome([line], 'Deployed', 0)).toEqual([line]);
});

test('a column from a newer release is passed over, and kept', () => {
  const line = `${at} Trigger - - Deployed 2 - someone`;
  expect(parseEntry(line)).toEqual({ at, cause: 'Trigger', outcome: 'Deployed', seconds: 2 });
  expect(withOutcome([line], 'Superseded', 0)).toEqual([line]);
});
