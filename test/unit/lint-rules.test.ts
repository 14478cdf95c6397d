import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/cluster/binaries.ts';

// The project's own configuration, less the rules that need the file to exist.
const eslint = new ESLint({ cwd: ROOT, overrideConfig: typescript.configs.disableTypeChecked });

async function complaints(filePath: string, code: string, rule = 'local/import-directions') {
  const [{ messages, fatalErrorCount }] = await eslint.lintText(code, { filePath });
  expect(fatalErrorCount).toBe(0);
  return messages.filter(({ ruleId }) => ruleId === rule);
}

describe('the lint rule for import directions', () => {
  test.each([
    ['adapters/fleet/a.ts', "import '../../src/api/resync.ts';"],
    ['adapters/fleet/a.ts', "import type { A } from '../../src/kube/client.ts';"],
    ['adapters/fleet/a.ts', "export * from '../../src/telemetry/log.ts';"],
    ['adapters/fleet/a.ts', "await import('../flux/../../src/cli/main.ts');"],
    ['adapters/fleet/a.ts', "export type A = import('../../src/kube/client.ts').A;"],
    ['adapters/fleet/a.ts', "import '../index.ts';"],
    ['src/kube/a.ts', "import '../api/resync.ts';"],
    ['src/kube/a.ts', "export { a } from '../api/digest.ts';"],
    ['src/kube/a.ts', "import '../cli/main.ts';"],
    ['src/cache/a.ts', "import { plan } from '../plan/plan.ts';"],
    ['src/plan/a.ts', "import '../kube/client.ts';"],
    ['src/plan/a.ts', "import type { A } from '../cache/cache.ts';"],
    ['src/query/a.ts', "import '../controller/controller.ts';"],
    ['adapters/fleet/a.ts', "import '../../src/runtime/clock.ts';"],
    ['src/controller/a.ts', "import '../../adapters/index.ts';"],
    ['src/cli/a.ts', "import '../../adapters/fleet/index.ts';"],
    ['src/cli/a.ts', "import '../support/cluster/api.ts';"],
    ['src/telemetry/a.ts', "import '../kube/client.ts';"],
    ['src/controller/a.ts', "import '../query/a.ts';"],
    ['src/query/a.ts', "import '../audit/audit.ts';"],
    ['src/audit/a.ts', "import '../query/status.ts';"],
    ['src/inspect/a.ts', "import '../query/status.ts';"],
    ['src/query/a.ts', "import '../render/text.ts';"],
    ['src/ops/a.ts', "import '../cli/output.ts';"],
    ['src/adapter.ts', "import './kube/client.ts';"],
  ])('refuses in %s: %s', async (file, code) => {
    expect(await complaints(file, code)).toHaveLength(1);
  });

  test.each([
    ['adapters/fleet/a.ts', "import '../../src/adapter.ts'; import './b.ts'; import 'zod';"],
    ['src/telemetry/a.ts', "import '../runtime/errors.ts';"],
    ['src/cache/a.ts', "import type { A } from '../plan/plan.ts';"],
    ['src/query/a.ts', "import '../plan/tracking.ts';"],
    ['adapters/index.ts', "import './fleet/index.ts';"],
    ['src/kube/a.ts', "import { parseDuration } from '../adapter.ts';"],
    ['src/controller/a.ts', "import '../kube/client.ts'; import '../api/digest.ts';"],
    ['src/cli/a.ts', "import '../../adapters/index.ts';"],
  ])('accepts in %s: %s', async (file, code) => {
    expect(await complaints(file, code)).toEqual([]);
  });
});

describe('the lint rules that keep the program simulable', () => {
  test.each([
    ['src/cache/a.ts', 'Date.now();', true],
    ['src/cache/a.ts', 'new Date();', true],
    ['src/cache/a.ts', 'new Date(5);', false],
    ['src/kube/a.ts', 'performance.now();', true],
    ['src/kube/a.ts', 'setTimeout(a, 1);', true],
    ['src/kube/a.ts', 'response.setTimeout(1);', false],
    ['src/kube/a.ts', "import * as timers from 'node:timers/promises';", true],
    ['src/plan/a.ts', 'randomUUID();', true],
    ['adapters/flux/a.ts', 'Math.random();', true],
    ['src/cli/a.ts', 'Date.now();', false],
    ['src/plan/a.ts', 'async function a() {}', true],
    ['src/cache/a.ts', 'async function a() {}', false],
    ['src/cli/a.ts', 'new HttpClient();', true],
    ['src/cli/actions/completion.ts', 'new HttpClient();', false],
  ])('in %s, %s is refused: %s', async (file, code, refused) => {
    expect(await complaints(file, code, 'no-restricted-syntax')).toHaveLength(Number(refused));
  });
});
