import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatEntry, openEntry, parseEntry } from '../../../src/api/history.ts';
import { withOutcome } from '../../../src/plan/history.ts';

const at = '2030-01-01T00:00:00.000Z';

test('the stored form stays the same', () => {
  const line = `at=${at} cause=Change source=Secret+shop/db keys=a keys=b manager=100%25+c%2B%2B outcome=Deployed seconds=1.5 revision=7`;
  const entry = {
    ...{ at, cause: 'Change', source: 'Secret shop/db', keys: ['a', 'b'], manager: '100% c++' },
    ...{ outcome: 'Deployed', seconds: 1.5, revision: '7' },
  } as const;
  expect(parseEntry(line)).toEqual(entry);
  expect(formatEntry(parseEntry(line)!)).toBe(line);
});

test('no text in a field is taken for another field', () => {
  const text = fc.string({ unit: fc.constantFrom(' outcome=', ' ', '=', '%', '%20', '+', '\n', 'é', 'a') });
  fc.assert(
    fc.property(text, fc.array(text, { minLength: 1 }), (manager, keys) => {
      const entry = { at, cause: 'Change' as const, keys, manager };
      expect(openEntry(formatEntry(entry))).toEqual(entry);
    }),
  );
});

test.each(['', 'cause=Change', 'at=then cause=Change', `at=${at} cause=Change seconds=some`])(
  'a damaged line is not read, and is left as it is: %j',
  (line) => {
    expect(parseEntry(line)).toBeUndefined();
    expect(withOutcome([line], 'Deployed', 0)).toEqual([line]);
  },
);

test('a field from a newer release outlasts the outcome', () => {
  expect(withOutcome([`at=${at} cause=Trigger by=someone`], 'Deployed', Date.parse(at) + 2000)).toEqual([
    `at=${at} cause=Trigger by=someone outcome=Deployed seconds=2`,
  ]);
});
