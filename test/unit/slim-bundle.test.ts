import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { slimBundle } from '../../scripts/slim-bundle.js';

const bundle = (path: string) =>
  build({
    stdin: { contents: "export { a } from 'heavy';" },
    external: ['heavy'],
    plugins: [slimBundle([{ importer: /stdin/, path, contents: 'export const a = "slim";' }])],
    ...{ bundle: true, write: false, logLevel: 'silent' },
  });

test('a rule replaces its import, and fails the build once it matches none', async () => {
  expect((await bundle('heavy')).outputFiles![0].text).toContain('"slim"');
  await expect(bundle('renamed')).rejects.toThrow('the rule for renamed');
});
