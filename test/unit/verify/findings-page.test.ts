import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FINDINGS } from '../../../src/verify/finding.ts';
import { ROOT } from '../../support/cluster/binaries.ts';

test('the page on findings has every reason', () => {
  const page = readFileSync(join(ROOT, 'docs/findings.md'), 'utf8');
  expect(Object.values(FINDINGS).filter((reason) => !page.includes(`\`${reason}\``))).toEqual([]);
});
