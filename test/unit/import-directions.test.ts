import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/cluster/binaries.ts';

// The project's own configuration, less the rules that need the file to exist.
const eslint = new ESLint({ cwd: ROOT, overrideConfig: typescript.configs.disableTypeChecked });

async function complaints(filePath: string, code: string) {
  const [{ messages, fatalErrorCount }] = await eslint.lintText(code, { filePath });
  expect(fatalErrorCount).toBe(0);
  return messages.filter(({ ruleId }) => ruleId === 'local/import-directions');
}

describe('the lint rule for import directions', () => {
  test.each([
    ['adapters/fleet/a.ts', "import '../../src/api/resync.ts';"],
    ['adapters/fleet/a.ts', "import type { A } from '../../src/kube/client.ts';"],
    ['adapters/fleet/a.ts', "export * from '../../src/telemetry/log.ts';"],
    ['adapters/fleet/a.ts', "await import('../flux/../../src/cli/main.ts');"],
    ['adapters/fleet/a.ts', "export type A = import('../../src/kube/client.ts').A;"],
    ['adapters/fleet/a.ts', "import '../index.ts';"],
    ['src/kube/a.ts', "import '../engine/record.ts';"],
    ['src/kube/a.ts', "export { a } from '../sources/digest.ts';"],
    ['src/kube/a.ts', "import '../cli/main.ts';"],
    ['src/sources/a.ts', "import '../engine/record.ts';"],
    ['src/engine/a.ts', "import '../../adapters/index.ts';"],
    ['src/cli/a.ts', "import '../../adapters/fleet/index.ts';"],
    ['src/cli/a.ts', "import '../support/cluster/api.ts';"],
    ['src/telemetry/a.ts', "import '../kube/client.ts';"],
    ['src/engine/a.ts', "import '../inspect/a.ts';"],
    ['src/adapter.ts', "import './kube/client.ts';"],
  ])('refuses in %s: %s', async (file, code) => {
    expect(await complaints(file, code)).toHaveLength(1);
  });

  test.each([
    ['adapters/fleet/a.ts', "import '../../src/adapter.ts'; import './b.ts'; import 'zod';"],
    ['src/telemetry/a.ts', "import '../kube/errors.ts';"],
    ['src/inspect/a.ts', "import '../engine/record.ts';"],
    ['adapters/index.ts', "import './fleet/index.ts';"],
    ['src/kube/a.ts', "import { parseDuration } from '../adapter.ts';"],
    ['src/engine/a.ts', "import '../kube/client.ts'; import '../sources/digest.ts';"],
    ['src/cli/a.ts', "import '../../adapters/index.ts';"],
  ])('accepts in %s: %s', async (file, code) => {
    expect(await complaints(file, code)).toEqual([]);
  });
});
