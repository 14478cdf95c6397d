// Bundles the program and the adapter contract into dist/, or into the folder given as argument.
import { chmodSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { slimBundle } from './slim-bundle.js';

const root = resolve(import.meta.dirname, '..');
const outdir = resolve(process.argv[2] ?? join(root, 'dist'));
const common = { absWorkingDir: root, bundle: true, platform: 'node', target: 'node20.19', format: 'esm' };

await build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outfile: join(outdir, 'gitops-resync.js'),
  // Node keeps the program's text in memory for as long as it runs.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  plugins: [slimBundle],
  banner: {
    js: [
      '#!/usr/bin/env node',
      // Bundled CommonJS libraries load Node's built-ins with require().
      "import { createRequire as createBundleRequire } from 'node:module';",
      'const require = createBundleRequire(import.meta.url);',
    ].join('\n'),
  },
});
chmodSync(join(outdir, 'gitops-resync.js'), 0o755);

await build({ ...common, entryPoints: ['src/adapter.ts'], outfile: join(outdir, 'adapter.js') });
