import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { decodeRelease } from '../../../src/helm/release.ts';

const decode = (fields: string, info = {}) =>
  decodeRelease(
    btoa(
      gzipSync(`{"version":3,"info":${JSON.stringify({ status: 'deployed', ...info })},${fields}}`).toString(
        'base64',
      ),
    ),
  );
const MANY = 1_000_000;

test.each([
  ['empty maps in its values', `"config":{"a":[${'{},'.repeat(MANY)}{}]}`],
  ['hooks', `"hooks":[${'1,'.repeat(MANY)}1]`],
  ["nested lists in its chart's values", `"chart":{"values":${'['.repeat(MANY)}${']'.repeat(MANY)}}`],
  ['maps after a text that ends in a backslash', `"a":"\\\\","b":[${'{},'.repeat(MANY)}{}]`],
])('a release with a million %s is refused before it is parsed', (_, fields) => {
  expect(() => decode(fields)).toThrow('has more than 250,000 values, maps and lists');
});

test('what looks like them inside a text does not count', () => {
  const manifest = `"${'{},'.repeat(MANY)}`;
  expect(decode(`"manifest":${JSON.stringify(manifest)}`).manifests[0]).toHaveLength(manifest.length);
});

test.each([
  ['deployed', 'Upgrade complete', true, undefined],
  ['superseded', 'Rollback to 1', true, 1],
  ['superseded', 'Upgrade "web" failed: hunter2', false, undefined],
  ['pending-upgrade', 'Preparing upgrade', false, undefined],
])('a revision that is %s after "%s"', (status, description, succeeded, rollbackTo) => {
  const release = decode('"config":{}', { status, description });
  expect(release).toMatchObject({ succeeded, rollbackTo });
  expect(JSON.stringify(release)).not.toContain('hunter2');
});
