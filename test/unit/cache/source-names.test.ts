import { expect, test } from 'vitest';
import { SourceNames } from '../../../src/cache/source-names.ts';

test.each([
  [['db'], ['db', 'db-db', 'my-db']],
  [
    ['my', 'web'],
    ['my-db', 'web'],
  ],
  [['absent'], []],
  [[''], ['db', 'db-db', 'my-db', 'web']],
  [undefined, ['db', 'db-db', 'my-db', 'web']],
])('a filter with the literals %j is tried on %j', (literals, expected) => {
  const names = new SourceNames(() =>
    ['a/db', 'a/web', 'a/db-db', 'a/gone-db', 'b/db-2'].map((key) => [key, true]),
  );
  const filter = { id: 'any', accepts: () => true, literals };
  names.in('a', filter);
  names.update('a/my-db', true);
  names.update('a/gone-db', false);
  expect(names.in('a', filter)).toEqual(expected);
});
