import fc from 'fast-check';
import { expect, test } from 'vitest';
import { closeEntry, formatEntry, openEntry, parseEntry } from '../../../src/api/history.ts';
import { withChanges, withOutcome, withTrouble } from '../../../src/plan/changes/history-entries.ts';

const at = '2030-01-01T00:00:00.000Z';

test.each([
  [
    `${at} Secret/shop/db a,b,+3 100%25%20c%2B%2B Deployed 1.5 7`,
    { at, cause: 'Change', source: 'Secret shop/db', keys: ['a', 'b'], moreKeys: 3, manager: '100% c++' },
    { outcome: 'Deployed', seconds: 1.5, revision: '7' },
  ],
  [`${at} Trigger - - Superseded 0`, { at, cause: 'Trigger' }, { outcome: 'Superseded', seconds: 0 }],
  [
    `~${at} Secret/shop/db - - Deployed 0`,
    { at, noticed: true, cause: 'Change', source: 'Secret shop/db' },
    { outcome: 'Deployed', seconds: 0 },
  ],
  [
    `${at} Approval:Secret/shop/db - oidc:Ann%20Lee Deployed 0`,
    { at, cause: 'Approval', source: 'Secret shop/db', by: 'oidc:Ann Lee' },
    { outcome: 'Deployed', seconds: 0 },
  ],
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

const reference = { kind: 'Secret', namespace: 'shop', name: 'db' };
const NOW = Date.parse(at);

function rotated(history, now, edit = {}) {
  const changed = withChanges({ history } as any, [{ reference, ...edit } as any], undefined, now);
  return withOutcome(changed, 'Deployed', now);
}

test('routine successes push out neither a failure nor the change that led to it', () => {
  const trouble = { cause: 'Failure', source: 'Secret shop/db', outcome: 'Unhealthy' } as const;
  let history = withTrouble(
    withTrouble(rotated(rotated([], NOW), NOW + 1000), trouble, NOW + 2000),
    trouble,
    NOW + 3000,
  );
  for (let round = 10; round < 40; round++) history = rotated(history, NOW + round * 1000);
  expect(history!.slice(10).map(parseEntry)).toMatchObject([
    trouble,
    { cause: 'Change', at: '2030-01-01T00:00:01.000Z' },
  ]);
});

test('the history stays bounded when everything fails', () => {
  let history;
  for (let round = 0; round < 40; round++)
    history = withTrouble(rotated(history, NOW), { cause: 'Failure', outcome: 'Unhealthy' }, NOW);
  expect(history).toHaveLength(20);
});

test.each([
  ['is seen as it is written', NOW - 900, { at }],
  ['was written long before it is seen', NOW - 60_000, { at: '2029-12-31T23:59:00.000Z' }],
  ['leaves no time on its source', undefined, { at, noticed: true }],
])('the time of a change that %s', (_, writtenAt, expected) => {
  const { at, noticed } = parseEntry(rotated([], NOW, { writtenAt })![0])!;
  expect({ at, noticed }).toEqual(expected);
});
