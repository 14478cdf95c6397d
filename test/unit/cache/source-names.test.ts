import { expect, test } from 'vitest';
import { SourceNames } from '../../../src/cache/source-names.ts';

test("a filter's answer follows the names that come and go in its namespace", () => {
  const names = new SourceNames(() =>
    ['a/db', 'a/web', 'a/db-db', 'a/gone-db', 'b/db-2'].map((key) => [key, true]),
  );
  const filter = { id: 'db', accepts: (name) => name.includes('db') };
  expect(names.in('a', filter)).toEqual(['db', 'db-db', 'gone-db']);
  names.update('a/my-db', true);
  names.update('a/gone-db', false);
  expect(names.in('a', filter)).toEqual(['db', 'db-db', 'my-db']);
});
