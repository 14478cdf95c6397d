import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { resolveConfig } from '../../../src/config/resolve.ts';
import { removeFolder, temporaryFolder } from '../../support/program/processes.ts';

const folder = temporaryFolder('config');
afterAll(() => removeFolder(folder));

function read(content: string | Buffer): any {
  const config = join(folder, 'settings.yaml');
  writeFileSync(config, content);
  return resolveConfig({ config }, {});
}

const TEXT = 'hold: true # für alle\nnamespaces: [shop, pay]\n';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

test.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['UTF-8 with a mark', Buffer.from(`\uFEFF${TEXT}`)],
  ['UTF-16 LE with a mark', utf16(`\uFEFF${TEXT}`)],
  ['UTF-16 BE with a mark', utf16(`\uFEFF${TEXT}`).swap16()],
  ['CRLF', Buffer.from(TEXT.replaceAll('\n', '\r\n'))],
  ['CR', Buffer.from(TEXT.replaceAll('\n', '\r'))],
])('a file in %s is read', (_, bytes) => {
  expect(read(bytes)).toMatchObject({ hold: true, namespaces: ['shop', 'pay'] });
});

test.each([
  ['namespaces: [007, 1e3, 0x1f, true, null]', { namespaces: ['007', '1e3', '0x1f', 'true', 'null'] }],
  ['exclude-namespaces: 0100', { excludeNamespaces: ['0100'] }],
  ['context: 1.10\nleaseName: 1e3', { context: '1.10', leaseName: '1e3' }],
  ['namespaces: &all [007]\nexcludeNamespaces: *all', { excludeNamespaces: ['007'] }],
  ['<<: { namespaces: [007] }', { namespaces: ['007'] }],
  [
    'rate: 1e3\nburst: 0x10\ndebounce: 0\ncontext: null',
    { rate: 1000, burst: 16, debounce: 0, context: undefined },
  ],
  ['customAdapters: [{ optional: true, count: 7 }]', { customAdapters: [{ optional: true, count: 7 }] }],
])('names are read as written, and numbers as numbers: %j', (text, expected) => {
  expect(read(text)).toMatchObject(expected);
});

const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join('\n');

test.each([
  ['an alias inside its own anchor', 'hold: true\ndebounce: &a [*a]', /"debounce".*itself.*line 2/],
  ['such an alias deep in a structure', 'customAdapters: &a [{ b: [*a] }]', /"customAdapters".*itself/],
  ['a key that is there twice', 'hold: true\nrate: 1\nhold: false', /"hold".*twice.*line 3/],
  ['90,000 keys', lines(90_000, (n) => `k${n}: 1`), /more than 200,000/],
  ['a great many aliases', `a: &a 1\nb:\n${lines(2000, () => '  - *a')}`, /more than 1,000 aliases/],
  ['deep nesting', `hold: ${'['.repeat(50_000)}`, /nested more than 100/],
  ['UTF-16 without a mark', utf16('hold: true'), /save it as UTF-8/],
  ['Latin-1', Buffer.from('context: für', 'latin1'), /save it as UTF-8/],
  ['a no-break space after a key', 'rate: 1\nhold:\u00a0true\nburst: 1', /line 2 has a no-break space/],
  ['one after the only key', 'hold:\u00a0true', /line 1 has a no-break space/],
  ['a slip of the finger', 'debounse: 1s', /did you mean "debounce"/],
  ['swapped letters', 'min_intreval: 1s', /did you mean "minInterval"/],
  ['a key like no other', 'zzz: 1', /the keys are the flags/],
])('%s is refused, with the file and the cause', (_, content, cause) => {
  expect(() => read(content)).toThrow(cause);
  expect(() => read(content)).toThrow('settings.yaml');
});

test('a structure in a flag has the same limits', () => {
  expect(() => resolveConfig({ customAdapters: '&a [*a]' }, {})).toThrow(/--custom-adapters/);
});
