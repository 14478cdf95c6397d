import { expect, test } from 'vitest';
import { selects } from '../../../src/adapter.ts';
import { parseSelector } from '../../../src/cli/selector.ts';

const LABELS = { team: 'web', 'example.com/tier': 'a', empty: '' };

test.for([
  ['team=web', true],
  ['team == web, example.com/tier!=b', true],
  ['team!=web', false],
  ['other!=web', true],
  ['team in (pay, web),!other', true],
  ['team notin (pay,web)', false],
  ['empty=', true],
  ['team=', false],
  ['other', false],
  ['', true],
] as const)('"%s" selects: %s', ([text, selected]) => {
  expect(selects(parseSelector(text), LABELS)).toBe(selected);
});

test.for(['team in web', 'team=a b', 'team,', '=web'])('"%s" is refused', (text) => {
  expect(() => parseSelector(text)).toThrow('Write a label selector');
});
