import { expect, test } from 'vitest';
import { renderedBy } from '../../../src/helm/manifest.ts';
import { Unsure } from '../../../src/helm/values.ts';

const render = (manifest: string) => renderedBy({ namespace: 'shop', manifests: [manifest] });
const secret = (name: string, rest = '') =>
  `apiVersion: v1\nkind: Secret\nmetadata:\n  name: ${name}\n${rest}`;
const ITEM = '{apiVersion: v1, kind: Secret, metadata: {name: a}}';
const BLANK = '\n'.repeat(10_000_000);

test.each(
  [
    [
      'two documents',
      `---\n# Source: a\n${secret('a')}--- # Source: b\n${secret('b')}`,
      ['/Secret shop/a', '/Secret shop/b'],
      0,
    ],
    [
      'CRLF',
      `${secret('a')}---\n${secret('b', '  namespace: far\n')}`.replaceAll('\n', '\r\n'),
      ['/Secret shop/a', '/Secret far/b'],
      0,
    ],
    [
      'a Secret of another group',
      secret('a').replace('v1', 'example.com/v1'),
      ['example.com/Secret shop/a'],
      0,
    ],
    [
      'JSON',
      '{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"a"}}',
      ['apps/Deployment shop/a'],
      0,
    ],
    ['an indented document', secret('a').replace(/^(?=.)/gm, '  '), ['/Secret shop/a'], 0],
    [
      'a block of text that looks like an object',
      `data:\n  a: |\n    ---\n    kind: Pod\n${secret('a')}`,
      ['/Secret shop/a'],
      0,
    ],
    ['a List', `apiVersion: v1\nkind: List\nitems: [${ITEM}]`, ['/Secret shop/a'], 0],
    [
      'a List in a List',
      `apiVersion: v1\nkind: List\nitems: [{kind: List, items: [${ITEM}]}]`,
      ['/Secret shop/a'],
      0,
    ],
    [
      'a SecretList',
      'apiVersion: v1\nkind: SecretList\nitems: [{metadata: {name: a}}]',
      ['/Secret shop/a'],
      0,
    ],
    ['a kind that ends in List', secret('a').replace('Secret', 'AllowList'), ['/AllowList shop/a'], 0],
    ['only comments', '# Source: a\n\n---\n', [], 0],
    ['an object without a name', `apiVersion: v1\nkind: Secret\n---\n${secret('b')}`, ['/Secret shop/b'], 1],
    ['a document that is not YAML', secret('['), [], 1],
    ['too many documents', '---\n'.repeat(50_001), [], 1],
    ['ten million blank lines alone', `${BLANK}---\n${secret('a')}`, ['/Secret shop/a'], 0],
    ['ten million blank lines in the metadata', secret('a', `${BLANK}  namespace: far\n`), [], 1],
  ].map(([name, manifest, objects, unreadable]) => ({ name, manifest, objects, unreadable })),
)('a manifest with $name', ({ manifest, ...expected }) => {
  const { objects, unreadable } = render(manifest);
  expect(objects.map(({ group, kind, namespace, name }) => `${group}/${kind} ${namespace}/${name}`)).toEqual(
    expected.objects,
  );
  expect(unreadable).toBe(expected.unreadable);
});

test('a tab in a block of text is read as text, also with CRLF', () => {
  const text = secret('a', 'stringData:\n  Makefile: |\n    all:\n    \tmake\n').replaceAll('\n', '\r\n');
  expect(render(text).objects[0].parse().stringData).toEqual({ Makefile: 'all:\n\tmake\n' });
});

test('an object with ten million blank lines in its data is named, and its content is unsure', () => {
  const [object] = render(secret('a', `stringData:\n  a: |\n    x${BLANK}    y\n`)).objects;
  expect(() => object.parse()).toThrow(Unsure);
});
