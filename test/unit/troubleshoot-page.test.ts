import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cluster/binaries.ts';

test('the troubleshooting page has a row for every reason of the engine and the commands', () => {
  const code = ['src/engine', 'src/plan', 'src/cache/clusters', 'src/inspect']
    .flatMap((folder) => readdirSync(join(ROOT, folder)).map((file) => join(ROOT, folder, file)))
    .map((file) => readFileSync(file, 'utf8'))
    .join('\n');
  const reasons = [...code.matchAll(/(?:reason: |pending\(|\.warn\(|TRIGGERED = )'([A-Z]\w+)'/g)].map(
    ([, reason]) => reason,
  );
  const page = readFileSync(join(ROOT, 'docs/troubleshoot.md'), 'utf8');
  expect(reasons).toEqual(expect.arrayContaining(['SourceMissing', 'RateLimited', 'Flapping', 'AdapterOff']));
  expect(reasons.filter((reason) => !page.includes(`| \`${reason}\``))).toEqual([]);
});
