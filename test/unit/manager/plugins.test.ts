import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadPlugins } from '../../../src/manager/plugins.ts';
import { cleanUp, temporaryFolder } from '../../support/program/processes.ts';

afterAll(cleanUp);

const KIND = "const kind = { group: '', kind: 'Pod', reduce() {}, describe() {}, note() {}, step() {} };";

function plugin(code: string) {
  const path = join(temporaryFolder('plugin'), 'plugin.mjs');
  writeFileSync(path, `${KIND}\n${code}`);
  return path;
}

test('loads one adapter or several from each file, and keeps their own objects', async () => {
  const adapters = await loadPlugins([
    plugin("export default { name: 'a', owners: [kind] }"),
    plugin("export default ['b', 'c'].map((name) => ({ name, owners: [kind] }))"),
  ]);
  expect(adapters.map(({ name }) => name)).toEqual(['a', 'b', 'c']);
  expect(adapters[1].owners[0]).toBe(adapters[2].owners[0]);
});

test.for([
  ['export const adapter = {}', 'the default export must be an Adapter object'],
  ['export default []', 'the default export must not be empty'],
  ["export default { name: 'My Adapter', owners: [kind] }", 'name must be a name of lower-case'],
  ["export default { name: 'a', producers: [kind] }", 'producers[0].produce must be a function'],
  [
    "export default { name: 'a', copiers: [{ tool: 'a', marks: [] }] }",
    'copiers[0].originalOf must be a function',
  ],
  ["export default { name: 'a', owners: [] }", 'owners must not be empty'],
  ["export default { name: 'a', owners: [{ ...kind, step: 1 }] }", 'owners[0].step must be a function'],
  [
    "export default { name: 'a', owners: [{ ...kind, note: undefined }] }",
    'owners[0].note must be a function',
  ],
  [
    "export default { name: 'a', owners: [{ ...kind, async step() {} }] }",
    'owners[0].step must not be async',
  ],
  [
    "export default [{ name: 'a', owners: [{ ...kind, group: 'apps/v1' }] }]",
    '[0].owners[0].group must be an API',
  ],
  [
    "export default { name: 'a', owners: [kind], related: [{ group: '', kind: 'Node' }] }",
    'related[0].reduce',
  ],
  ["throw new Error('first\\nsecond')", 'cannot be loaded: first'],
])('refuses `%s` in one line', async ([code, message]) => {
  const file = plugin(code);
  const error = await loadPlugins([file]).catch((thrown) => thrown);
  expect(error.message.split('\n')).toEqual([expect.stringContaining(`plugin ${file}: ${message}`)]);
});

test('names a file that does not exist', async () => {
  await expect(loadPlugins(['nowhere.mjs'])).rejects.toThrow('plugin nowhere.mjs: no such file');
});

test('a plugin may offer only producers or copiers', async () => {
  const file = plugin("export default { name: 'a', producers: [{ ...kind, produce() {} }] }");
  expect(await loadPlugins([file])).toMatchObject([{ owners: [], producers: [{}] }]);
});
