// The programs that scripts/install-test-tools.sh installs.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../cluster/binaries.ts';

export function testTool(name: string) {
  const current = `node-${process.versions.node.split('.')[0]}`;
  return name === current ? process.execPath : join(ROOT, '.cache/tools', name);
}

/** For `describe.skipIf`. Says what is missing; in CI that is an error. */
export function lacksTool(name: string) {
  if (existsSync(testTool(name))) return false;
  const advice = `${name} not found: run scripts/install-test-tools.sh`;
  if (process.env.CI) throw new Error(advice);
  console.warn(`Skipping tests. ${advice}`);
  return true;
}
