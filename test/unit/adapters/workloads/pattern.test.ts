import fc from 'fast-check';
import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { patternOf, requiredLiteral } from '../../../../adapters/workloads/pattern.ts';

test.each([
  ['team-.*', 'team-'],
  ['.*-12-(db|cache)', '-12-'],
  ['tls-[a-z]{2,}x?-cert', '-cert'],
  ['ab*c', 'a'],
  ['apple|crab', ''],
  ['(?i)APPLE-1', ''],
  ['\\x61pple', ''],
])('every match of %s holds "%s"', (entry, literal) => {
  expect(requiredLiteral(entry)).toBe(literal);
});

test('a pattern accepts what RE2 alone would', () => {
  const pieces = [
    ...'aab-1.*+?|()[]^$',
    '\\.',
    '\\d',
    '\\]',
    '{0}',
    '{1,2}',
    '[ab]',
    '[^a]',
    '(a|b)',
    '(?i)',
    '[[:alpha:]]',
  ];
  const text = (units: string[], maxLength: number) =>
    fc.string({ unit: fc.constantFrom(...units), maxLength });
  let matches = 0;
  const property = fc.property(
    text(pieces, 6),
    fc.array(text([...'ab-1'], 3), { minLength: 30 }),
    (entry, names) => {
      const pattern = patternOf(entry);
      if (!pattern) return;
      const alone = RE2JS.compile(`^${entry}$`);
      const accepted = names.filter((name) => alone.test(name));
      matches += accepted.length;
      expect(names.filter(pattern.test), entry).toEqual(accepted);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 5000 });
  expect(matches).toBeGreaterThan(5000);
});
