import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { applyLayer } from '../../../src/helm/compose.ts';
import { differences } from '../../../src/helm/diff.ts';
import { renderedBy } from '../../../src/helm/manifest.ts';
import { MOST_TOKENS, parseValues } from '../../../src/helm/parse.ts';
import { decodeRelease } from '../../../src/helm/release.ts';
import { canonical, Unsure } from '../../../src/helm/values.ts';

const parse = (text: string, format: 'yaml' | 'yaml-stream' = 'yaml') =>
  parseValues(Buffer.from(text), format, MOST_TOKENS.controller);

test.each([
  ['yes', true],
  ['Off', false],
  ['0755', 493],
  ['0o17', 15],
  ['0X1F', 31],
  ['1_000', 1000],
  ['089', 89],
  ['22:22', '22:22'],
  ['2001-12-14', '2001-12-14'],
  ['e3', 'e3'],
  ['12e3456', '12e3456'],
  ['"yes"', 'yes'],
  ['~', null],
])('Go reads %s as %j', (text, value) => {
  expect(parse(`key: ${text}`)).toEqual({ key: value });
});

test.each([
  ['a repeated key', 'a: 1\na: 2', { a: 2 }],
  ['a key that is a boolean', 'on: 1', { true: 1 }],
  ['a merge after a key', 'base: &b {a: 1}\nuse: {a: 2, <<: *b}', { base: { a: 1 }, use: { a: 1 } }],
  ['a second document', 'a: 1\n---\nb: 2', { a: 1 }],
  ['only a comment', '# nothing', {}],
  ['a Makefile in a block of text', 'a: |\n  all:\n  \tmake\nb: 1\n', { a: 'all:\n\tmake\n', b: 1 }],
  ['the same with CRLF', 'a: |\r\n  all:\r\n  \tmake\r\nb: 1\r', { a: 'all:\n\tmake\n', b: 1 }],
  ['a tab in a folded block', 'a: >\n  x\n  \ty\n  z\n', { a: 'x\n\ty\nz\n' }],
  ['a block that starts with a tab', 'a: |2\n  \tx\n', { a: '\tx\n' }],
  ['a block that ends with a tab', 'a: |\n  x\n  \t\nb: 1\n', { a: 'x\n\t\n', b: 1 }],
])('values with %s', (_, text, values) => {
  expect(parse(text)).toEqual(values);
});

test('a comment ends the first document for Fleet, and not for Flux', () => {
  const text = '# a comment\n---\na: 1\n';
  expect([parse(text, 'yaml-stream'), parse(text)]).toEqual([{}, { a: 1 }]);
});

const laughs = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join(
  '\n',
);

test.each([
  ['a syntax error', 'hunter2: [hunter2'],
  ['a list at the top', '- hunter2'],
  ['a tab where Go looks for the indentation', 'a: |\n  \thunter2\n'],
  ['a tab in place of the indentation', 'a: |\n  hunter2\n\t\n  b\n'],
  ['infinity', 'hunter2: .inf'],
  ['an escape that Go refuses', 'a: "hunter2\\/"'],
  ['deep nesting', `hunter2: ${'['.repeat(5000)}${']'.repeat(5000)}`],
  ['aliases that multiply', `a0: &a0 hunter2\n${laughs}`],
  ['an alias of itself', 'a: &hunter2 [*hunter2]'],
  ['too many lines in a block of text', `a: |\n  hunter2${'\n'.repeat(50_000)}  b\n`],
  ['too many bytes in a quoted text', `hunter2: "${'\\n'.repeat(2 ** 21)}"\n`],
  ['too many words', 'hunter2: 1\n'.repeat(20_000)],
])('we are unsure of %s, and quote none of it', (_, text) => {
  expect(() => parse(text)).toThrow(Unsure);
  expect(() => parse(text)).not.toThrow(/hunter2/);
});

test.each([
  ['a comment, another order and other indentation', '# new\nb:\n      c: 2\na: 1', true],
  ['Windows line ends', 'a: 1\r\nb:\r\n  c: 2\r\n', true],
  ['a number in quotes', 'a: "1"\nb: {c: 2}', false],
  ['one more null', 'a: 1\nb: {c: 2, d: null}', false],
])('%s is the same text as another, or is not', (_, text, same) => {
  expect(canonical(parse(text)) === canonical(parse('a: 1\nb:\n  c: 2'))).toBe(same);
});

test.each([
  ['db.port', '5432', false, { db: { port: 5432 } }],
  ['db.port', '"5432"', false, { db: { port: '5432' } }],
  ['a[1]', 'x\n', false, { a: [null, 'x\n'] }],
  ['a', '{x,y},', true, { a: '{x,y},' }],
])('targetPath %s with %j, literal %s', (targetPath, content, literal, values) => {
  expect(applyLayer(undefined, { bytes: Buffer.from(content), targetPath, literal }, 100)).toEqual(values);
});

test('differences are paths, and hold no value', () => {
  expect(
    differences(
      { db: { password: 'old', gone: 1 }, same: [1] },
      { db: { password: 'new' }, 'a.b': null, same: [1] },
    ),
  ).toEqual([
    { path: '"a.b"', type: 'added' },
    { path: 'db.gone', type: 'removed' },
    { path: 'db.password', type: 'changed' },
  ]);
});

const stored = (json: string) => btoa(gzipSync(json).toString('base64'));

test.each([
  ['is not JSON', 'hunter2'],
  [
    'unpacks to 40 MiB',
    `{"version":1,"info":{"status":"deployed"},"manifest":"${'x'.repeat(40 * 2 ** 20)}"}`,
  ],
])('a release that %s is refused', (_, json) => {
  expect(() => decodeRelease(stored(json))).toThrow(
    /^is not in Helm's format, or unpacks to more than 32 MiB$/,
  );
});

test('what a release renders includes hooks and the items of lists, in its namespace by default', () => {
  const manifest = [
    'kind: Secret\nmetadata:\n  name: plain',
    'kind: Service\nmetadata:\n  name: other',
    'kind: List\nitems:\n- {kind: Secret, metadata: {name: item, namespace: far}}',
    'kind: Secret\nmetadata:\n  name: [',
  ].join('\n---\n');
  const hooks = [{ manifest: '{"kind":"Secret","metadata":{"name":"hook"}}' }];
  const release = decodeRelease(
    stored(JSON.stringify({ version: 1, namespace: 'shop', info: { status: 'deployed' }, manifest, hooks })),
  );
  const { objects, unreadable } = renderedBy(release);
  expect(
    objects.filter(({ kind }) => kind === 'Secret').map(({ namespace, name }) => `${namespace}/${name}`),
  ).toEqual(['shop/plain', 'far/item', 'shop/hook']);
  expect(unreadable).toBe(1);
});
