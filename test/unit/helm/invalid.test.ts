import { expect, test } from 'vitest';
import { invalidLine } from '../../../src/helm/invalid.ts';

const lineOf = (text: string) => invalidLine(Buffer.from(text), 'yaml', 1000);

test.for([
  ['a tab as indentation', 'a:\n\tb: 1\n', 2],
  ['a quote that is never closed', 'a: 1\nb: "open\n', 2],
  ['a second colon', 'a: 1\nb: c: d\n', 2],
  ['a bad escape', 'a: "\\q"\n', 1],
  ['a bare password', 'hunter2\n', 1],
  ['a list', '# values\n- a\n', 2],
] as const)('%s is refused with its line', ([, text, line]) => {
  expect(lineOf(text)).toBe(line);
  expect(lineOf(text.replaceAll('\n', '\r\n'))).toBe(line);
});

test.for([
  ['a map', 'a: 1\n'],
  ['only a comment', '# nothing\n'],
  ['null', 'null\n'],
  ['a repeated key', 'a: 1\na: 2\n'],
  ['a quote that goes on in the first column', 'a: "one\ntwo"\n'],
  ['a bracket that is closed in the first column', 'a: [1,\n2]\n'],
  ['too many tokens to tell', `${'a: 1\n'.repeat(1000)}\tb`],
])('%s is not refused', ([, text]) => {
  expect(lineOf(text)).toBeUndefined();
});
