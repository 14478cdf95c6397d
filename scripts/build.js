// Bundles the program and the adapter contract into dist/, or into the folder given as argument.
import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import typescript from 'typescript';
import { licensesOf, packagesOf, sbomOf } from './bundled-packages.js';
import { lazyBuiltins } from './lazy-builtins.js';
import { slimBundle } from './slim-bundle.js';

const root = resolve(import.meta.dirname, '..');
const outdir = resolve(process.argv[2] ?? join(root, 'dist'));
const common = { absWorkingDir: root, bundle: true, platform: 'node', target: 'node20.19', format: 'esm' };

const { metafile } = await build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outfile: join(outdir, 'gitops-resync.js'),
  // Node keeps the program's text in memory for as long as it runs.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  // Node reads it only under --enable-source-maps.
  sourcemap: true,
  metafile: true,
  plugins: [slimBundle(), lazyBuiltins()],
  banner: {
    js: [
      '#!/usr/bin/env node',
      // Node's built-ins are loaded with require().
      "import { createRequire as createBundleRequire } from 'node:module';",
      'const require = createBundleRequire(import.meta.url);',
    ].join('\n'),
  },
});
chmodSync(join(outdir, 'gitops-resync.js'), 0o755);
const packages = packagesOf(root, Object.keys(metafile.inputs));
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
writeFileSync(join(outdir, 'THIRD-PARTY-LICENSES'), licensesOf(packages));
writeFileSync(join(outdir, 'sbom.cdx.json'), sbomOf(manifest, packages));

await build({ ...common, entryPoints: ['src/adapter.ts'], outfile: join(outdir, 'adapter.js') });

// The contract imports nothing else, so its types need no pass over the rest of the program.
const topics = readdirSync(join(root, 'src/contract')).map((name) =>
  readFileSync(join(root, 'src/contract', name), 'utf8').replace(/^import [^;]*;\n/gm, ''),
);
const { outputText, diagnostics } = typescript.transpileDeclaration(topics.join('\n'), {
  fileName: 'adapter.ts',
  reportDiagnostics: true,
});
for (const { messageText } of diagnostics) {
  throw new Error(`src/contract: ${typescript.flattenDiagnosticMessageText(messageText, ' ')}`);
}
writeFileSync(join(outdir, 'adapter.d.ts'), outputText);
