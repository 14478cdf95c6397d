import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REASONS } from '../../src/api/reasons.ts';
import { ROOT } from '../support/cluster/binaries.ts';

test('the troubleshooting page has a row for every reason of the controller and the commands', () => {
  const folder = join(ROOT, 'src/inspect');
  const code = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readFileSync(join(folder, file), 'utf8'));
  const ofCommands = [...code.join('\n').matchAll(/reason: '([A-Z]\w+)'/g)].map(([, reason]) => reason);
  const page = readFileSync(join(ROOT, 'docs/troubleshoot.md'), 'utf8');
  expect(ofCommands).toContain('AdapterOff');
  expect(
    [...Object.values(REASONS), ...ofCommands].filter((reason) => !page.includes(`| \`${reason}\``)),
  ).toEqual([]);
});
